package resample

import (
	"math"

	"github.com/melspec-go/melspec/internal/taper"
)

// A Filter is a sinc under a taper.
type Filter int

const (
	// Hann is the default of torchaudio.transforms.Resample.
	Hann Filter = iota
	// Kaiser was fitted to the output of soxr 1.1 at its HQ setting.
	Kaiser
	// FFmpeg is the default of libswresample.
	FFmpeg
)

// An impulse is a filter's response. Its times are in input samples.
type impulse struct {
	cutoff    float64 // as a share of the input's Nyquist frequency
	halfWidth float64
	shape     func(t float64) float64 // within halfWidth
}

// taperedSinc returns a low-pass filter. The taper is a function on [-1, 1].
func taperedSinc(cutoff, halfWidth float64, window func(float64) float64) impulse {
	return impulse{cutoff, halfWidth, func(t float64) float64 { return cutoff * taper.Sinc(cutoff*t) * window(t/halfWidth) }}
}

// at returns the weight of an input that lies t after the output.
func (h impulse) at(t float64) float64 {
	if t <= -h.halfWidth || t > h.halfWidth {
		return 0
	}
	return h.shape(t)
}

// reach returns how many inputs on each side of an output can have a weight.
func (h impulse) reach() int { return int(math.Ceil(h.halfWidth)) }

func (f Filter) impulse(r ratio) impulse {
	switch f {
	case Hann:
		const rollOff, zeroCrossings = 0.99, 6
		cutoff := rollOff * r.lower()
		return taperedSinc(cutoff, zeroCrossings/cutoff, func(x float64) float64 { return 0.5 + 0.5*math.Cos(math.Pi*x) })
	case FFmpeg:
		return ffmpegImpulse(r)
	default:
		return fitKaiser(r).impulse(r)
	}
}

func ffmpegImpulse(r ratio) impulse {
	const rollOff, zeroCrossings, beta = 0.97, 32, 9
	cutoff := min(float64(r.to)*rollOff/float64(r.from), 1)
	h := taperedSinc(cutoff, math.Ceil(math.Ceil(zeroCrossings/cutoff)/2), taper.Kaiser(beta))
	// ffmpeg scales the filter so that an output that lies on an input has a gain of 1.
	sum := 0.0
	for t := 1 - h.halfWidth; t <= h.halfWidth; t++ {
		sum += h.at(t)
	}
	return impulse{cutoff, h.halfWidth, func(t float64) float64 { return h.shape(t) / sum }}
}

// A kaiserFit is the least-squares fit to soxr's measured response, with the
// half-width in periods of the lower rate. For simple ratios it is exact to
// -110 dB. For others soxr also droops by up to 0.02 dB, which is left out.
type kaiserFit struct{ periods, beta float64 }

func (fit kaiserFit) impulse(r ratio) impulse {
	const cutoff = 0.956872
	return taperedSinc(cutoff*r.lower(), fit.periods/r.lower(), taper.Kaiser(fit.beta))
}

// These ratios do not follow the pattern in fitKaiser.
var specialFits = map[ratio]kaiserFit{
	{2, 1}: {97.25, 13.04}, {3, 1}: {96.84, 13.04}, {3, 2}: {96.84, 13.04}, {4, 3}: {96.62, 13.04},
	{1, 2}: {97.25, 13.04}, {1, 3}: {96.83, 13.04}, {2, 3}: {96.83, 13.04}, {3, 4}: {97.13, 13.04},
	{1, 4}: {97.13, 13.04}, {1, 5}: {96.50, 13.04}, {1, 6}: {101.50, 13.71}, {1, 8}: {102.25, 13.71},
	{1, 12}: {101.50, 13.71}, {3, 16}: {102.13, 13.71}, {147, 640}: {108.19, 14.51},
	{4, 1}: {102.25, 13.71}, {6, 1}: {101.49, 13.71}, {8, 1}: {105.25, 14.11}, {12, 1}: {104.84, 14.10},
	{16, 1}: {107.25, 14.38}, {24, 1}: {106.85, 14.39},
}

// fitKaiser follows two things that the fits show. soxr's filter is the longer
// the more octaves it crosses, and it spans a whole number of samples at the
// rate that is left after them.
func fitKaiser(r ratio) kaiserFit {
	if fit, ok := specialFits[r]; ok {
		return fit
	}
	byOctaves := []kaiserFit{{101.18, 13.71}, {101.18, 13.71}, {106.1, 14.38}, {109.1, 14.78}, {111.05, 15.06}}
	octaves, rest, sharpFirst := stages(r)
	if r.from < r.to || !sharpFirst {
		octaves, rest = min(octaves, 2), 1
	}
	fit := byOctaves[min(octaves, len(byOctaves)-1)]
	fit.periods = (math.Ceil(fit.periods*rest) + 0.25) / rest
	return fit
}

// stages splits a ratio into whole octaves and the rest, and says whether soxr
// applies its sharp filter before it interpolates.
func stages(r ratio) (octaves int, rest float64, sharpFirst bool) {
	ratio := float64(max(r.from, r.to)) / float64(min(r.from, r.to))
	octaves = math.Ilogb(ratio)
	rest = math.Ldexp(ratio, -octaves)
	return octaves, rest, r.from < r.to || octaves > 0 || rest <= 1.5
}
