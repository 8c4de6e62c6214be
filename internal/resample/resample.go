// Package resample changes the sample rate of a mono signal.
//
// A filter can be run in two ways that agree to within rounding. Blocks, one in
// each SIMD lane, are the faster for anything but a short stretch. Dot products
// serve for short stretches, and for ratios that have no short period.
package resample

import (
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

// Settled returns how many outputs are known once n inputs have arrived.
func (r *Resampler) Settled(n int64) int64 {
	return Length(max(n-int64(r.reach), 0), int(r.from), int(r.to))
}

// Reach returns how many inputs on each side an output depends on.
func (r *Resampler) Reach() int { return r.reach }

// Position returns the input at or just before output i.
func (r *Resampler) Position(i int64) int64 { return i * r.from / r.to }

// Fill computes outputs from first on. The method depends only on job, the
// number of outputs that the caller wants in all, so that a job gives the same
// bits however it is divided.
func (r *Resampler) Fill(s *Scratch, dst []float32, first int64, src Source, job int64) {
	// A run of blocks costs the same however few lanes are used, and about as
	// much as dot products for an eighth of its outputs.
	switch lanes := r.set.Lanes(); {
	case r.layouts == nil || job < int64(r.layouts[0].outputs*lanes/8):
		r.fillDots(s, dst, first, src)
	case job <= int64(r.layouts[0].outputs*lanes):
		r.fillBlocks(r.layouts[0], s, dst, first, src)
	default:
		r.fillBlocks(r.layouts[len(r.layouts)-1], s, dst, first, src)
	}
	r.start().subtract(r.set, s, dst, first, src)
}

// Finish corrects dst, which holds outputs from first on, for a signal that
// ends after n inputs. soxr rounds its length to the nearest, and librosa pads
// that to the ceiling with a zero.
func (r *Resampler) Finish(dst []float32, first, n int64) {
	// Exact halves go whichever way its floating point takes them.
	rounded := int64(float64(n)/(float64(r.from)/float64(r.to)) + 0.5)
	if r.filter == Kaiser && rounded < first+int64(len(dst)) {
		clear(dst[max(rounded-first, 0):])
	}
}
