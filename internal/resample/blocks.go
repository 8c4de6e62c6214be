package resample

import (
	"math"
	"math/cmplx"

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
	rows := b.Load(b.NewRows(r.layout.inputs+2*r.reach), r.layout.inputs)
	filters := make([][]kernel.Term, r.layout.outputs)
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
	n, m := r.layout.periods*int(r.from), r.layout.periods*int(r.to)
	forward := fft.NewReal(b, n, kernel.Finish{}, false)
	var terms []kernel.Term
	for _, row := range b.Load(forward.Rows(r.layout.inputs+2*r.reach), r.layout.inputs) {
		terms = append(terms, kernel.Term{Row: row, Weight: 1})
	}
	bins := forward.Transform(terms)

	gains := r.response(n, min(n, m))
	filters, lowest := make([][]kernel.Term, 2*len(gains)-1), 1-len(gains)
	for i := range filters {
		// The phase moves the signal past the left margin.
		k := lowest + i
		filters[i] = hartley(bins, n, (k+n)%n, cmplx.Rect(gains[max(k, -k)], 2*math.Pi*float64(k*r.reach)/float64(n)))
	}
	terms = make([]kernel.Term, m)
	for i, row := range b.Filter(filters) {
		terms[(lowest+i+m)%m] = kernel.Term{Row: row, Weight: 1}
	}
	bins = fft.NewReal(b, m, kernel.Finish{}, false).Transform(terms)

	filters = make([][]kernel.Term, r.layout.outputs)
	for i := range filters {
		filters[i] = hartley(bins, m, i, 1)
	}
	return b.Store(b.Filter(filters))
}

// hartley returns Re - Im of factor times bin k of a transform of size n.
func hartley(bins []fft.Bin, n, k int, factor complex128) []kernel.Term {
	bin := bins[min(k, n-k)]
	if 2*k > n {
		bin.Sign = -bin.Sign
	}
	return bin.Part(factor * (1 + 1i))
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
