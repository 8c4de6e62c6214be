package resample

import (
	"math"

	"github.com/melspec-go/melspec/internal/plan"
)

// A Filter is a sinc under a taper.
type Filter int

const (
	// Hann is the default of torchaudio.transforms.Resample.
	Hann Filter = iota
	// Kaiser was fitted to the output of soxr 1.1 at its HQ setting.
	Kaiser
)

// An impulse is a filter's response. Its times are in input samples.
type impulse struct {
	cutoff    float64 // as a share of the input's Nyquist frequency
	halfWidth float64
	taper     func(float64) float64 // on [-1, 1]
}

func (f Filter) impulse(from, to int) impulse {
	lower := float64(min(from, to)) / float64(from)
	if f == Hann {
		const rollOff, zeroCrossings = 0.99, 6
		return impulse{rollOff * lower, zeroCrossings / (rollOff * lower), func(x float64) float64 { return 0.5 + 0.5*math.Cos(math.Pi*x) }}
	}
	fit := fitKaiser(from, to)
	return impulse{fit.cutoff * lower, fit.periods / lower, plan.Kaiser(fit.beta)}
}

// A kaiserFit is the least-squares fit to soxr's impulse response, with the
// half-width in periods of the lower rate.
type kaiserFit struct{ cutoff, periods, beta float64 }

// For simple ratios soxr's response is such a filter, to within -110 dB.
var exactFits = map[[2]int]kaiserFit{
	{2, 1}: {0.956872, 97.25, 13.04}, {1, 2}: {0.956872, 97.25, 13.04},
	{3, 1}: {0.956872, 96.83, 13.04}, {1, 3}: {0.956872, 96.83, 13.04},
	{3, 2}: {0.956872, 97.00, 13.08}, {2, 3}: {0.956872, 96.83, 13.04},
	{4, 3}: {0.956872, 96.63, 13.04}, {3, 4}: {0.956872, 97.13, 13.04},
	{4, 1}: {0.956872, 102.25, 13.71}, {1, 4}: {0.956872, 97.13, 13.04},
	{6, 1}: {0.956872, 101.50, 13.71}, {1, 6}: {0.956872, 101.50, 13.71},
	{8, 1}: {0.956872, 105.25, 14.10}, {12, 1}: {0.956872, 104.84, 14.10}, {24, 1}: {0.956872, 106.83, 14.38},
}

// fitKaiser fits other ratios to about -70 dB. soxr takes those in stages, and
// its response is the sharper the more stages there are.
func fitKaiser(from, to int) kaiserFit {
	if fit, ok := exactFits[[2]int{from, to}]; ok {
		return fit
	}
	fit := kaiserFit{cutoff: 0.95686, periods: 99.1, beta: 13}
	switch {
	case from > 8*to:
		fit.periods = 102.5
	case from > 4*to || to > 4*from:
		fit.periods = 101.5
	}
	return fit
}

func (h impulse) at(t float64) float64 {
	if math.Abs(t) >= h.halfWidth {
		return 0
	}
	return h.cutoff * plan.Sinc(h.cutoff*t) * h.taper(t/h.halfWidth)
}
