package resample

import (
	"math"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/melspec-go/melspec/internal/fft"
	"github.com/melspec-go/melspec/internal/kernel"
)

// A layout cuts the signal into blocks of whole periods of the ratio, so that
// one program fits them all. A block also reads reach inputs on each side.
type layout struct {
	inputs, outputs int
	program         func() *kernel.Program
}

func (r *Resampler) newLayout(periods int, build func(inputs, outputs int) *kernel.Program) layout {
	l := layout{inputs: periods * int(r.from), outputs: periods * int(r.to)}
	l.program = sync.OnceValue(func() *kernel.Program { return build(l.inputs, l.outputs) })
	return l
}

func (r *Resampler) fillBlocks(l layout, s *Scratch, dst []float32, first int64, src Source) {
	program, size := l.program(), l.outputs
	for len(dst) > 0 {
		block, skip := first/int64(size), int(first%int64(size))
		count := min(r.set.Lanes(), (skip+len(dst)+size-1)/size)
		lo := block*int64(l.inputs) - int64(r.reach)
		in := src.View(&s.in, lo, lo+int64((count-1)*l.inputs+program.Inputs()))
		done := count * size
		if skip == 0 && done <= len(dst) {
			program.Run(&s.Scratch, dst[:done], in, l.inputs)
		} else {
			out := kernel.Grow(&s.out, done)
			program.Run(&s.Scratch, out, in, l.inputs)
			done = copy(dst, out[skip:])
		}
		dst, first = dst[done:], first+int64(done)
	}
}

// polyphaseLayouts makes blocks long enough for the margins to be a small part.
// There are none if the period is too long.
func (r *Resampler) polyphaseLayouts() []layout {
	const shortest, mostWeights = 96, 1 << 17
	lower := int(min(r.from, r.to))
	l := r.newLayout((shortest+lower-1)/lower, r.polyphaseProgram)
	if int64(l.outputs)*2*int64(r.reach) > mostWeights {
		return nil
	}
	return []layout{l}
}

// polyphaseProgram gives each output of a block its own short filter.
func (r *Resampler) polyphaseProgram(inputs, outputs int) *kernel.Program {
	b := kernel.NewBuilder(r.set)
	rows := b.Load(b.NewRows(inputs+2*r.reach), inputs)
	filters := make([][]kernel.Term, outputs)
	for i := range filters {
		centre := float64(r.reach) + float64(int64(i)*r.from)/float64(r.to)
		for j := int(centre) + 1 - r.reach; j <= int(centre)+r.reach; j++ {
			if w := r.impulse.at(float64(j) - centre); w != 0 {
				filters[i] = append(filters[i], kernel.Term{Row: rows[j], Weight: float32(w)})
			}
		}
	}
	return b.Store(b.Filter(filters))
}

// spectralLayouts returns a layout for short jobs, and one whose transforms are
// as long as the cache allows. There are none if the period does not suit an FFT.
func (r *Resampler) spectralLayouts() (layouts []layout) {
	const largest = 1 << 15
	from, to := int(r.from), int(r.to)
	if !fft.IsSmooth(from) || !fft.IsSmooth(to) {
		return nil
	}
	margins := (2*r.reach + from - 1) / from
	periods := margins
	for _, preferred := range []int{1200, 4096} {
		// Within the limit, take the sizes with the least work for each output.
		best, least := 0, math.Inf(1)
		for periods++; periods*max(from, to) <= largest; periods++ {
			if best > 0 && periods*max(from, to, 3*min(from, to)) > preferred {
				break
			}
			if periods > 16 && periods%16 != 0 || !fft.IsSmooth(periods) {
				continue
			}
			if cost := (fft.Cost(r.set, periods*from) + fft.Cost(r.set, periods*to)) / float64(periods-margins); cost < least {
				best, least = periods, cost
			}
		}
		if best > 0 {
			layouts = append(layouts, r.newLayout(best-margins, func(inputs, outputs int) *kernel.Program {
				return r.spectralProgram(inputs, outputs, best*from, best*to)
			}))
		}
		periods = max(best, 2*margins-1)
	}
	return layouts
}

// spectralProgram transforms a block at size n, filters its spectrum, and
// transforms back at size m.
func (r *Resampler) spectralProgram(inputs, outputs, n, m int) *kernel.Program {
	b := kernel.NewBuilder(r.set)
	forward := fft.NewReal(b, n, kernel.Finish{}, false)
	var terms []kernel.Term
	for _, row := range b.Load(forward.Rows(inputs+2*r.reach), inputs) {
		terms = append(terms, kernel.Term{Row: row, Weight: 1})
	}
	bins := forward.Transform(terms)

	gains := r.response(n, min(n, m))
	filters, lowest := make([][]kernel.Term, 2*len(gains)-1), 1-len(gains)
	for i := range filters {
		// The phase moves the signal past the left margin.
		k := lowest + i
		filters[i] = fft.Hartley(bins, n, (k+n)%n, cmplx.Rect(gains[max(k, -k)], 2*math.Pi*float64(k*r.reach)/float64(n)))
	}
	bins = fft.Inverse(b, b.Filter(filters), lowest, m)

	filters = make([][]kernel.Term, outputs)
	for i := range filters {
		filters[i] = fft.Hartley(bins, m, i, 1)
	}
	return b.Store(b.Filter(filters))
}

// response returns the gain, over n, of each bin that lies below the Nyquist
// frequency of the smaller transform. Above that the filter is under -120 dB.
func (r *Resampler) response(n, smaller int) []float64 {
	samples := make([]float64, 2*smaller)
	step := float64(n) / float64(len(samples))
	for i := range samples {
		samples[i] = r.impulse.at(float64(min(i, len(samples)-i)) * step)
	}
	gains := make([]float64, (smaller+1)/2)
	for k, z := range fourier.NewFFT(len(samples)).Coefficients(nil, samples)[:len(gains)] {
		gains[k] = real(z) / float64(len(samples))
	}
	return gains
}
