package resample

import (
	"math"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/plan"
)

// For most ratios soxr applies its sharp filter at a rate of its own, and then
// interpolates with a short one. Between the two it drops what the first has
// spread to before time 0. If a clip starts abruptly, that moves its first frame
// by up to some dB, so the same is taken off here.
type startLoss struct {
	// dropped[j] weights the inputs to give intermediate sample -1-j, and
	// spread[j] says how much of that each output would have had.
	dropped, spread [][]float32
}

func (r *Resampler) newStartLoss() (loss startLoss) {
	from, to := int(r.from), int(r.to)
	octaves, rest, sharpFirst := stages(from, to)
	// Beyond two octaves down, other stages come first and lose more.
	if _, special := specialFits[[2]int{from, to}]; r.filter != Kaiser || special || !sharpFirst || octaves > 2 && from > to {
		return loss
	}
	// The short filter is a fit too, with its times in intermediate samples.
	short, step := impulse{0.909, 7.5, plan.Kaiser(14.06)}, 0.5
	if from > to {
		step = float64(from) / float64(to) / (2 * rest)
		if rest > 1.2 {
			short.cutoff, short.halfWidth = 0.894, 6
		}
	}
	perOutput := float64(from) / float64(to) / step
	for j := 1.0; j < short.halfWidth; j++ {
		dropped, spread := make([]float32, r.reach), make([]float32, int(math.Ceil((short.halfWidth-1)/perOutput)))
		for i := range dropped {
			dropped[i] = float32(r.impulse.at(float64(i) + j*step))
		}
		for i := range spread {
			spread[i] = float32(short.at(float64(i)*perOutput + j))
		}
		loss.dropped, loss.spread = append(loss.dropped, dropped), append(loss.spread, spread)
	}
	return loss
}

// subtract corrects dst, which holds outputs from first on.
func (l startLoss) subtract(set kernel.Set, s *Scratch, dst []float32, first int64, src Source) {
	if l.spread == nil || first >= int64(len(l.spread[0])) || len(dst) == 0 {
		return
	}
	in := src.View(&s.in, 0, int64(len(l.dropped[0])))
	dst = dst[:min(len(dst), len(l.spread[0])-int(first))]
	for j, weights := range l.dropped {
		var sample float32
		for i, w := range weights {
			sample += w * in[i]
		}
		set.Mix(dst, dst, l.spread[j][first:], -sample)
	}
}
