package lhotse

import (
	"context"
	"math"

	"github.com/melspec-go/melspec/internal/rawfloat"
)

// mix returns the sum of p's tracks in the memory of dst. Its depth is the
// number of mixes that it is inside.
func (r *AudioReader) mix(ctx context.Context, dst []float32, p *audioPlan, depth int) ([]float32, error) {
	dst = rawfloat.Resize(dst, int(p.length))
	clear(dst)
	var reference float64
	var covered int64
	for _, t := range p.tracks {
		samples, energy, err := r.loadTrack(ctx, t, depth)
		if err != nil {
			return nil, t.blame(err)
		}
		if t.isReference {
			reference = energy
		}
		if t.audible {
			first := min(numSamples(t.Offset, p.rate), p.length)
			addScaled(dst[first:], samples, math.Sqrt(t.energyGain(energy, reference)))
			covered = max(covered, first+t.audio.length)
		}
	}
	// Offsets and lengths are rounded apart, which can leave the last sample uncovered.
	if covered = max(covered, p.paddedTo); covered > 0 && covered < p.length {
		dst = appendReflection(dst[:covered], int(p.length-covered))
	}
	return dst, nil
}

// loadTrack returns a track's first channel and, if the mix needs it, the mean
// square of all its channels.
func (r *AudioReader) loadTrack(ctx context.Context, t trackPlan, depth int) (samples []float32, energy float64, err error) {
	channels := max(len(t.audio.channels), 1)
	for channel := channels - 1; channel >= 0; channel-- { // the first is left in samples
		if t.audio.channels == nil {
			samples, err = r.mix(ctx, r.tracks[depth], t.audio, depth+1)
		} else if err = r.openChannel(ctx, t.audio, channel); err == nil {
			samples, err = readStage(r.tracks[depth], &r.fit, t.audio.length)
		}
		if r.closeFile(); err != nil {
			return nil, 0, err
		}
		if r.tracks[depth] = samples; t.isReference || t.scaled {
			energy += sumOfSquares(samples)
		}
	}
	return samples, energy / float64(channels) / float64(max(len(samples), 1)), nil
}

func sumOfSquares(samples []float32) (sum float64) {
	for _, x := range samples {
		sum += float64(x) * float64(x)
	}
	return sum
}

// addScaled adds as much of src as fits.
func addScaled(dst, src []float32, gain float64) {
	src, scale := src[:min(len(src), len(dst))], float32(gain)
	for i := range dst[:len(src)] {
		dst[i] += float32(scale * src[i]) // not fused, so that every CPU rounds alike
	}
}
