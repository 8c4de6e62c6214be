package resample

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A startLoss is what soxr loses at the start of a clip. Each of its stages spreads
// the first inputs to before time 0, and those samples are not passed on to the
// next. If a clip starts abruptly, that moves its first frames by up to some dB,
// so the same is taken off here.
type startLoss []droppedSample

// A droppedSample is one result of a stage, from before time 0.
type droppedSample struct {
	weights []float32 // that make it from the first inputs
	shares  []float32 // of it that the first outputs would have had
}

func (r *Resampler) newStartLoss() (loss startLoss) {
	// The tables grow with the ratio, and beyond this nothing was measured.
	const largestRatio = 32
	if r.filter != Kaiser || max(r.from, r.to) > largestRatio*min(r.from, r.to) {
		return nil
	}
	stages := stagesUp
	if r.from > r.to {
		stages = stagesDown
	}
	list := stages(r.ratio, r.impulse)
	for i, st := range list[:len(list)-1] {
		// The stages so far act as the one with the lowest cutoff does, since the others are flat in its band.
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
