// Package resample changes the sample rate of a mono signal.
//
// A filter can be run in two ways that agree to within rounding. Blocks, one in
// each SIMD lane, are the faster for anything but a short stretch. Dot products
// serve for short stretches, and for ratios that have no short period.
package resample

import (
	"cmp"
	"math"
	"sync"

	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/fft"
	"github.com/melspec-go/melspec/internal/kernel"
)

// A Resampler is immutable. Output i lies at input i·from/to.
type Resampler struct {
	set      kernel.Set
	filter   Filter
	from, to int64 // in lowest terms
	impulse  impulse
	reach    int      // no output depends on inputs farther away than this
	layouts  []layout // the shortest first
	phases   func() *phaseTable
	start    func() startLoss
}

// A Source is a signal that is zero where it has no samples.
type Source interface {
	// View returns samples lo to hi-1, in *buffer if they must be put together.
	View(buffer *[]float32, lo, hi int64) []float32
}

// Scratch is working memory. The zero value is ready to use.
type Scratch struct {
	kernel.Scratch
	in, out []float32
	dots    []kernel.Dot
	shares  []float32
	mirror  mirror
}

type key struct {
	set      kernel.Set
	filter   Filter
	from, to int
}

var recent cache.Cache[key, *Resampler]

// For returns the Resampler for two different rates. Its tables are built when
// first needed.
func For(set kernel.Set, filter Filter, from, to int) *Resampler {
	common := fft.GCD(from, to)
	return recent.Get(key{set, filter, from / common, to / common}, build)
}

func build(k key) *Resampler {
	r := &Resampler{set: k.set, filter: k.filter, from: int64(k.from), to: int64(k.to)}
	r.impulse = k.filter.impulse(k.from, k.to)
	r.reach = int(math.Ceil(r.impulse.halfWidth))
	if k.filter == Kaiser {
		r.layouts = r.spectralLayouts()
	} else {
		r.layouts = r.polyphaseLayouts()
	}
	r.phases, r.start = sync.OnceValue(r.newPhaseTable), sync.OnceValue(r.newStartLoss)
	return r
}

// Length returns how many samples n inputs give.
func Length(n int64, from, to int) int64 { return (n*int64(to) + int64(from) - 1) / int64(from) }

// Settled returns how many outputs are known once n inputs have arrived. For a
// job of 0 that is as many as can be, to within rounding. For any other, they
// have their final bits, and come in the amounts that Fill is fastest on.
func (r *Resampler) Settled(n int64, job ...int64) int64 {
	n -= int64(r.reach)
	if len(job) > 0 {
		if l := r.layoutFor(job[0]); l != nil {
			lanes := int64(r.set.Lanes())
			return max(n, 0) / (lanes * int64(l.inputs)) * lanes * int64(l.outputs)
		}
	}
	return r.before(n)
}

// Keep returns the first input that a job still needs for outputs from first on.
func (r *Resampler) Keep(first, job int64) int64 {
	if first < r.start().outputs() {
		return 0
	}
	if l := r.layoutFor(job); l != nil {
		first -= first % int64(l.outputs)
	}
	return max(r.Position(first)-int64(r.reach), 0)
}

// LongJob returns a size from which on all jobs give the same bits.
func (r *Resampler) LongJob() int64 {
	if r.layouts == nil {
		return 1
	}
	return int64(r.layouts[0].outputs*r.set.Lanes()) + 1
}

// layoutFor returns the blocks that suit a job, or nil for dot products.
func (r *Resampler) layoutFor(job int64) *layout {
	// A run of blocks costs the same however few lanes are used, and about as
	// much as dot products for an eighth of its outputs.
	switch {
	case r.layouts == nil || job < max(r.LongJob()/8, 1):
		return nil
	case job < r.LongJob():
		return &r.layouts[0]
	default:
		return &r.layouts[len(r.layouts)-1]
	}
}

// Reach returns how many inputs on each side an output depends on.
func (r *Resampler) Reach() int { return r.reach }

// Position returns the input at or just before output i.
func (r *Resampler) Position(i int64) int64 { return i * r.from / r.to }

// Fill computes outputs from first on. The method depends only on job, the
// number of outputs that the caller wants in all, so that a job gives the same
// bits however it is divided. A job of 0 is just dst.
func (r *Resampler) Fill(s *Scratch, dst []float32, first int64, src Source, job int64) {
	if r.filter == FFmpeg {
		s.mirror.Source, s.mirror.reach = src, int64(r.reach)
		src = &s.mirror
	}
	if l := r.layoutFor(cmp.Or(job, int64(len(dst)))); l != nil {
		r.fillBlocks(*l, s, dst, first, src)
	} else {
		r.fillDots(s, dst, first, src)
	}
	s.mirror.Source = nil
	if r.filter == Kaiser {
		r.start().subtract(r.set, s, dst, first, src)
		if n, known := end(src); known {
			r.zeroLast(dst, first, n)
		}
	}
}

// Finish is for a Source that has no End.
func (r *Resampler) Finish(dst []float32, first, n int64) {
	if r.filter == Kaiser {
		r.zeroLast(dst, first, n)
	}
}
