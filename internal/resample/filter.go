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
