package resample

import (
	"cmp"
	"math"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/melspec-go/melspec/internal/fft"
	"github.com/melspec-go/melspec/internal/kernel"
)

// blocks cuts the signal into blocks of whole periods of the ratio, so that one
// program fits them all, and runs it with a block in each lane. A block also
// reads reach inputs on each side.
type blocks struct {
	ratio
	set             kernel.Set
	inputs, outputs int
	reach           int
	program         func() *kernel.Program
}

func newBlocks(set kernel.Set, r ratio, periods, reach int, build func(*blocks) *kernel.Program) *blocks {
	l := &blocks{ratio: r, set: set, inputs: periods * int(r.from), outputs: periods * int(r.to), reach: reach}
	l.program = sync.OnceValue(func() *kernel.Program { return build(l) })
	return l
}

// run returns how many outputs there are when every lane has a block.
func (l *blocks) run() int64 { return int64(l.outputs * l.set.Lanes()) }

// settled counts only whole runs, so that no lanes are wasted.
func (l *blocks) settled(n int64) int64 {
	return floorDiv(n-int64(l.reach), int64(l.inputs*l.set.Lanes())) * l.run()
}

func (l *blocks) keep(first int64) int64 {
	return floorDiv(first, int64(l.outputs))*int64(l.inputs) - int64(l.reach)
}

func (l *blocks) fill(s *Scratch, dst []float32, first int64, src signal) {
	program, size := l.program(), l.outputs
	for len(dst) > 0 {
		block := floorDiv(first, int64(size))
		skip, lo := int(first-block*int64(size)), block*int64(l.inputs)-int64(l.reach)
		count := min(l.set.Lanes(), (skip+len(dst)+size-1)/size)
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

// polyphaseBlocks makes blocks long enough for the margins to be a small part.
// It returns nil if their tables would be too large.
func polyphaseBlocks(set kernel.Set, r ratio, h impulse) *blocks {
	const shortest, mostWeights = 96, 1 << 17
	lower := int(min(r.from, r.to))
	l := newBlocks(set, r, (shortest+lower-1)/lower, h.reach(), func(l *blocks) *kernel.Program { return l.polyphaseProgram(h) })
	if l.outputs*2*l.reach > mostWeights {
		return nil
	}
	return l
}

// polyphaseProgram gives each output of a block its own short filter.
func (l *blocks) polyphaseProgram(h impulse) *kernel.Program {
	b := kernel.NewBuilder(l.set)
	rows := b.Load(b.NewRows(l.inputs+2*l.reach), l.inputs)
	filters := make([]kernel.FIR, l.outputs)
	for i := range filters {
		centre := float64(l.reach) + float64(int64(i)*l.from)/float64(l.to)
		lo, hi := int(centre-h.halfWidth)+1, int(centre+h.halfWidth) // lo > 0, as FIRs needs
		filters[i].First = rows[lo]
		for j := lo; j <= hi; j++ {
			filters[i].Weights = append(filters[i].Weights, float32(h.at(float64(j)-centre)))
		}
	}
	return b.Store(b.FIRs(filters))
}

// spectralBlocks returns blocks for short jobs, and ones whose transforms are as
// long as the cache allows. They are nil if the period does not suit an FFT. The
// filter is h times gain, which takes a frequency in cycles per input.
func spectralBlocks(set kernel.Set, r ratio, h impulse, gain func(float64) float64) (short, long *blocks) {
	const largest = 1 << 15
	from, to := int(r.from), int(r.to)
	if !fft.IsSmooth(from) || !fft.IsSmooth(to) {
		return nil, nil
	}
	margins := (2*h.reach() + from - 1) / from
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
			if cost := (fft.Cost(set, periods*from) + fft.Cost(set, periods*to)) / float64(periods-margins); cost < least {
				best, least = periods, cost
			}
		}
		if best > 0 {
			long = newBlocks(set, r, best-margins, h.reach(), func(l *blocks) *kernel.Program {
				n, m := best*from, best*to
				return l.spectralProgram(n, m, h.response(n, min(n, m), gain))
			})
			short = cmp.Or(short, long)
		}
		periods = max(best, 2*margins-1)
	}
	return short, long
}

// spectralProgram transforms a block at size n, multiplies its bins by gains, and
// transforms back at size m.
func (l *blocks) spectralProgram(n, m int, gains []float64) *kernel.Program {
	b := kernel.NewBuilder(l.set)
	forward := fft.NewReal(b, n, kernel.Finish{}, false)
	var terms []kernel.Term
	for _, row := range b.Load(forward.Rows(l.inputs+2*l.reach), l.inputs) {
		terms = append(terms, kernel.Term{Row: row, Weight: 1})
	}
	bins := forward.Transform(terms)

	filters, lowest := make([][]kernel.Term, 2*len(gains)-1), 1-len(gains)
	for i := range filters {
		// The phase moves the signal past the left margin.
		k := lowest + i
		filters[i] = fft.Hartley(bins, n, (k+n)%n, cmplx.Rect(gains[max(k, -k)], 2*math.Pi*float64(k*l.reach)/float64(n)))
	}
	bins = fft.Inverse(b, b.Filter(filters), lowest, m)

	filters = make([][]kernel.Term, l.outputs)
	for i := range filters {
		filters[i] = fft.Hartley(bins, m, i, 1)
	}
	return b.Store(b.Filter(filters))
}

// response returns the gain of h, times extra and over n, for each bin of a transform
// of size n that lies below the Nyquist frequency of the smaller transform. Above
// that the filter is under -120 dB.
func (h impulse) response(n, smaller int, extra func(float64) float64) []float64 {
	samples := make([]float64, 2*smaller)
	step := float64(n) / float64(len(samples))
	for i := range samples {
		samples[i] = h.at(float64(min(i, len(samples)-i)) * step)
	}
	gains := make([]float64, (smaller+1)/2)
	for k, z := range fourier.NewFFT(len(samples)).Coefficients(nil, samples)[:len(gains)] {
		gains[k] = real(z) / float64(len(samples)) * extra(float64(k)/float64(n))
	}
	return gains
}
