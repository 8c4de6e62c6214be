package resample

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/taper"
)

// For all but the simplest ratios soxr works in stages, and between them drops
// what a filter has spread to before time 0. If a clip starts abruptly, that
// moves its first frames by up to some dB, so the same is taken off here.
type startLoss []droppedSample

type droppedSample struct {
	// weights make the sample from the inputs, and shares say how much of it each
	// output would have had.
	weights, shares []float32
}

// A stage is a filter and the spacing of its results, both in input samples.
type stage struct {
	impulse
	step float64
}

// soxrStages returns the stages for a ratio. Like the sharp filter, the others
// are fits to soxr's measured response.
func (r *Resampler) soxrStages() (list []stage) {
	ratio := float64(r.from) / float64(r.to)
	add := func(cutoff, halfWidth, beta, unit, step float64) {
		list = append(list, stage{taperedSinc(cutoff/unit, halfWidth*unit, taper.Kaiser(beta)), step})
	}
	sharp := func(step float64) { list = append(list, stage{r.impulse, step}) }
	octaves, rest, sharpFirst := stages(r.ratio)
	_, simple := specialFits[r.ratio]
	simple = simple && max(r.from, r.to) < 100

	if ratio < 1 {
		last := ratio
		if ratio < 0.25 && r.to != 5 {
			last = 4 * ratio
		}
		if simple {
			sharp(last)
		} else {
			sharp(0.5)
			add(0.909, 7.5, 14.06, 0.5, last)
		}
		if last != ratio {
			add(1-0.043*last, 4.6/(1-0.957*last)+0.5, 14.06, last, ratio)
		}
		return list
	}
	for octave := range octaves - 1 {
		add(0.5, 17.2, 13.2, math.Ldexp(1, octave), math.Ldexp(2, octave))
	}
	switch step := ratio / (2 * rest); {
	case simple:
		sharp(ratio)
	case !sharpFirst:
		add(0.903, 7.65, 14.06, ratio/2, ratio/2)
		sharp(ratio)
	case rest > 1.2:
		sharp(step)
		add(0.894, 6, 14.06, step, ratio)
	default:
		sharp(step)
		add(0.909, 7.5, 14.06, step, ratio)
	}
	return list
}

func (r *Resampler) newStartLoss() (loss startLoss) {
	// The tables grow with the ratio, and beyond this nothing was measured.
	const largestRatio = 32
	if r.filter != Kaiser || max(r.from, r.to) > largestRatio*min(r.from, r.to) {
		return nil
	}
	list := r.soxrStages()
	for i, st := range list[:len(list)-1] {
		// The other filters so far are flat where the narrowest passes anything.
		before := slices.MinFunc(list[:i+1], func(a, b stage) int { return cmp.Compare(a.cutoff, b.cutoff) })
		for t := -st.step; -t < min(before.halfWidth, list[i+1].halfWidth); t -= st.step {
			weights := stage{before.impulse, 1}.apply([]float32{1}, t, 1)
			shares, start, step := []float32{1}, t, st.step
			for _, later := range list[i+1:] {
				shares, start, step = later.apply(shares, start, step), 0, later.step
			}
			loss = append(loss, droppedSample{weights, shares})
		}
	}
	return loss
}

// apply returns the results from time 0 on, for samples that lie step apart from start.
func (s stage) apply(samples []float32, start, step float64) []float32 {
	end := start + float64(len(samples)-1)*step + s.halfWidth
	results := make([]float32, int(end/s.step)+1)
	for m := range results {
		for j, x := range samples {
			results[m] += x * float32(step*s.at(float64(m)*s.step-start-float64(j)*step))
		}
	}
	return results
}

// outputs returns how many outputs are corrected.
func (l startLoss) outputs() (n int64) {
	for _, d := range l {
		n = max(n, int64(len(d.shares)))
	}
	return n
}

// subtract corrects dst, which holds outputs from first on.
func (l startLoss) subtract(set kernel.Set, s *Scratch, dst []float32, first int64, src signal) {
	for _, d := range l {
		if first >= int64(len(d.shares)) {
			continue
		}
		sample := blas32.Dot(vector(d.weights), vector(src.View(&s.in, 0, int64(len(d.weights)))))
		out := dst[:min(len(dst), len(d.shares)-int(first))]
		set.Mix(out, out, d.shares[first:], -sample)
	}
}

func vector(values []float32) blas32.Vector {
	return blas32.Vector{N: len(values), Inc: 1, Data: values}
}
