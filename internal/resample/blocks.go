package resample

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/melspec-go/melspec/internal/fft"
	"github.com/melspec-go/melspec/internal/kernel"
)

// A layout cuts the signal into blocks of whole periods of the ratio, so that
// one program fits them all. A block also reads reach inputs on each side. The
// zero layout means that the period is too long.
type layout struct {
	inputs, outputs int
	periods         int // in a transform, margins included
}

func (r *Resampler) newLayout(hop, periods int) layout {
	return layout{hop * int(r.from), hop * int(r.to), periods}
}

func (r *Resampler) fillBlocks(s *Scratch, dst []float32, first int64, src Source) {
	program, size := r.blocks(), r.layout.outputs
	for len(dst) > 0 {
		block, skip := first/int64(size), int(first%int64(size))
		count := min(r.set.Lanes(), (skip+len(dst)+size-1)/size)
		lo := block*int64(r.layout.inputs) - int64(r.reach)
		in := src.View(&s.in, lo, lo+int64((count-1)*r.layout.inputs+program.Inputs()))
		done := count * size
		if skip == 0 && done <= len(dst) {
			program.Run(&s.Scratch, dst[:done], in, r.layout.inputs)
		} else {
			out := kernel.Grow(&s.out, done)
			program.Run(&s.Scratch, out, in, r.layout.inputs)
			done = copy(dst, out[skip:])
		}
		dst, first = dst[done:], first+int64(done)
	}
}

// polyphaseLayout makes blocks long enough for the margins to be a small part.
func (r *Resampler) polyphaseLayout() layout {
	const shortest, mostWeights = 96, 1 << 17
	lower := int(min(r.from, r.to))
	l := r.newLayout((shortest+lower-1)/lower, 0)
	if int64(l.outputs)*2*int64(r.reach) > mostWeights {
		return layout{}
	}
	return l
}

// polyphaseProgram gives each output of a block its own short filter.
func (r *Resampler) polyphaseProgram() *kernel.Program {
	b := kernel.NewBuilder(r.set)
	rows := b.Load(b.NewRows(r.layout.inputs + 2*r.reach))
	filters := make([][]kernel.Term, r.layout.outputs)
	for i := range filters {
		centre := float64(r.reach) + float64(int64(i)*r.from)/float64(r.to)
		for j := int(centre) + 1 - r.reach; j <= int(centre)+r.reach; j++ {
			if w := r.impulse.at(float64(j) - centre); w != 0 {
				filters[i] = append(filters[i], kernel.Term{Row: rows[j], Weight: float32(w)})
			}
		}
	}
	return b.Store(b.Filter(b.NewRows(len(filters)), filters))
}

// spectralLayout picks the pair of transform sizes with the least work for
// each output, among those small enough for the cache and for short clips.
func (r *Resampler) spectralLayout() layout {
	const preferred, largest = 4096, 1 << 15
	from, to := int(r.from), int(r.to)
	margins := (2*r.reach + from - 1) / from
	best, least := layout{}, math.Inf(1)
	if !fft.IsSmooth(from) || !fft.IsSmooth(to) {
		return best
	}
	for periods := 2 * margins; periods*max(from, to) <= largest; periods++ {
		if best.periods > 0 && (periods*max(from, to) > preferred || periods*min(from, to) > preferred/3) {
			break
		}
		if periods > 16 && periods%16 != 0 || !fft.IsSmooth(periods) {
			continue
		}
		if cost := (fft.Cost(r.set, periods*from) + fft.Cost(r.set, periods*to)) / float64(periods-margins); cost < least {
			best, least = r.newLayout(periods-margins, periods), cost
		}
	}
	return best
}

// spectralProgram transforms a block, filters its spectrum, and transforms back
// at the other size. It goes through the Hartley transform, Re - Im of the
// Fourier transform, which is real and its own inverse.
func (r *Resampler) spectralProgram() *kernel.Program {
	b := kernel.NewBuilder(r.set)
	forward := fft.NewReal(b, r.layout.periods*int(r.from), kernel.Finish{})
	inverse := fft.NewReal(b, r.layout.periods*int(r.to), kernel.Finish{})
	n, m := len(forward.Inputs), len(inverse.Inputs)

	// The left margin wraps around, so that output 0 lies at index 0.
	rows, used := slices.Concat(forward.Inputs[n-r.reach:], forward.Inputs[:n-r.reach]), r.layout.inputs+2*r.reach
	b.Load(rows[:used])
	b.Clear(rows[used:])
	bins := forward.Transform(slices.Repeat([]float32{1}, n))

	gains, weights := r.response(n, min(n, m)), make([]float32, m)
	var filters [][]kernel.Term
	rows = nil
	for k := 1 - len(gains); k < len(gains); k++ {
		filters, rows = append(filters, hartley(bins, n, (k+n)%n)), append(rows, inverse.Inputs[(k+m)%m])
		weights[(k+m)%m] = gains[max(k, -k)]
	}
	b.Filter(rows, filters)
	b.Clear(inverse.Inputs[len(gains) : m+1-len(gains)])
	b.Free(forward.Inputs...)
	bins = inverse.Transform(weights)

	filters = make([][]kernel.Term, r.layout.outputs)
	for i := range filters {
		filters[i] = hartley(bins, m, i)
	}
	return b.Store(b.Filter(b.NewRows(len(filters)), filters))
}

// hartley returns value k of the Hartley transform of size n.
func hartley(bins []fft.Bin, n, k int) []kernel.Term {
	sign := float32(-1)
	if 2*k > n {
		k, sign = n-k, 1
	}
	return []kernel.Term{{Row: bins[k].Re, Weight: 1}, {Row: bins[k].Im, Weight: sign * bins[k].Sign}}
}

// response returns the gain, over n, of each bin that lies below the Nyquist
// frequency of the smaller transform. Above that the filter is under -120 dB.
func (r *Resampler) response(n, smaller int) []float32 {
	samples := make([]float64, 2*smaller)
	step := float64(n) / float64(len(samples))
	for i := range samples {
		samples[i] = r.impulse.at(float64(min(i, len(samples)-i)) * step)
	}
	gains := make([]float32, (smaller+1)/2)
	for k, z := range fourier.NewFFT(len(samples)).Coefficients(nil, samples)[:len(gains)] {
		gains[k] = float32(real(z) / float64(len(samples)))
	}
	return gains
}
