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
	const cutoff, beta = 0.95686, 13
	return impulse{cutoff * lower, kaiserPeriods(from, to) / lower, plan.Kaiser(beta)}
}

// kaiserPeriods returns the half-width in periods of the lower rate. soxr's
// varies a little with the stages that it picks for a ratio.
func kaiserPeriods(from, to int) float64 {
	switch [2]int{max(from, to), min(from, to)} {
	case [2]int{2, 1}:
		return 97.1
	case [2]int{3, 1}:
		return 96.7
	case [2]int{441, 160}:
		return 98.8
	default:
		return 98
	}
}

func (h impulse) at(t float64) float64 {
	if math.Abs(t) >= h.halfWidth {
		return 0
	}
	return h.cutoff * plan.Sinc(h.cutoff*t) * h.taper(t/h.halfWidth)
}
