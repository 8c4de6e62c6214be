// Package resample changes the sample rate of a mono signal.
//
// A filter can be run in several ways, which agree to about 1e-6. Where the
// ratio of the rates has a short period, as between any common rates, the signal
// is cut into blocks with one in each SIMD lane (blocks.go), and a short stretch
// takes a dot product for each output (dots.go). For other ratios the weights
// are interpolated as they are needed (interpolated.go), after splitting the long
// Kaiser filter into a short one and a fixed one (twostage.go).
package resample

import (
	"cmp"
	"sync"

	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/kernel"
)

// A Resampler is immutable. Output i lies at input i·from/to.
//
// A job is the number of outputs that a caller wants in all. It alone decides
// the method, so a job gives the same bits however it is divided among calls. A
// job of 0 is live: outputs come as early as they can, and equal those of other
// jobs only to within rounding.
type Resampler struct {
	ratio
	set     kernel.Set
	filter  Filter
	impulse impulse
	// The methods for jobs below shortJob, below longJob, and from there on.
	tiny, short, long method
	shortJob, longJob int64
	start             func() startLoss
}

// A method is one way to run a filter. Its outputs may lie before the signal.
type method interface {
	// fill computes outputs from first on.
	fill(s *Scratch, dst []float32, first int64, src signal)
	// settled returns how many outputs have their final bits after n inputs.
	settled(n int64) int64
	// keep returns the first input that outputs from first on depend on.
	keep(first int64) int64
}

// A Source is the input of a Resampler.
type Source interface {
	signal
	// End returns the length of the signal, if that is known yet.
	End() (n int64, known bool)
}

// A signal is zero where it has no samples.
type signal interface {
	// View returns samples lo to hi-1, in *buffer if they must be put together.
	View(buffer *[]float32, lo, hi int64) []float32
}

// Scratch is working memory. The zero value is ready to use.
type Scratch struct {
	kernel.Scratch
	in, out []float32
	dots    []kernel.Dot
	// Signals are kept here so that they need no allocation.
	mirror       mirror
	interpolated interpolatedSignal
	sharpened    sharpenedSignal
}

type key struct {
	set    kernel.Set
	filter Filter
	ratio
}

// Random speed factors each have a new ratio, and must not push out the common
// ones, which take much longer to build.
var recentCommon, recentOthers cache.Cache[key, *Resampler]

// For returns the Resampler for two different rates. Its tables are built when
// first needed.
func For(set kernel.Set, filter Filter, from, to int) *Resampler {
	k := key{set, filter, newRatio(int64(from), int64(to))}
	if k.isCommon() {
		return recentCommon.Get(k, build)
	}
	return recentOthers.Get(k, build)
}

// quickPeriods are the longest for which building blocks pays within one clip.
var quickPeriods = map[Filter]int64{Hann: 400, FFmpeg: 128}

func build(k key) *Resampler {
	r := &Resampler{ratio: k.ratio, set: k.set, filter: k.filter, impulse: k.filter.impulse(k.ratio)}
	r.start = sync.OnceValue(r.newStartLoss)
	var short, long *blocks
	switch {
	case !r.isCommon() && max(r.from, r.to) > quickPeriods[r.filter]:
	case r.filter == Kaiser:
		short, long = spectralBlocks(r.set, r.ratio, r.impulse, func(float64) float64 { return 1 })
	default:
		short = polyphaseBlocks(r.set, r.ratio, r.impulse)
		long = short
	}
	switch {
	case short != nil:
		r.tiny, r.short, r.long = newDots(r.set, r.ratio, r.impulse), short, long
		// A run of blocks costs the same however few lanes are used, and about as
		// much as dot products for an eighth of its outputs.
		r.shortJob, r.longJob = max(short.run()/8, 1), short.run()+1
	case r.filter == Kaiser:
		r.short, r.long, r.longJob = twoStages(r.set, r.ratio)
	default:
		r.long = newInterpolated(r.set, r.ratio, r.impulse)
	}
	return r
}

func (r *Resampler) methodFor(job int64) method {
	switch {
	case job < r.shortJob:
		return r.tiny
	case job < r.longJob:
		return r.short
	default:
		return r.long
	}
}

// LongJob returns a size from which on all jobs give the same bits.
func (r *Resampler) LongJob() int64 { return max(r.longJob, 1) }

// Reach returns how many inputs on each side the filter covers.
func (r *Resampler) Reach() int { return r.impulse.reach() }

// Settled returns how many outputs of a job are known once n inputs have arrived.
func (r *Resampler) Settled(n, job int64) int64 {
	if job == 0 {
		return max(r.before(n-int64(r.Reach())), 0)
	}
	return max(r.methodFor(job).settled(n), 0)
}

// Keep returns the first input that a job still needs for outputs from first on.
func (r *Resampler) Keep(first, job int64) int64 {
	switch {
	case first < r.start().outputs():
		return 0
	case job == 0:
		return max(r.Position(first)-int64(r.Reach()), 0)
	default:
		return max(r.methodFor(job).keep(first), 0)
	}
}

// Fill computes the outputs of a job from first on.
func (r *Resampler) Fill(s *Scratch, dst []float32, first int64, src Source, job int64) {
	if len(dst) == 0 {
		return
	}
	if r.filter == FFmpeg {
		s.mirror.Source, s.mirror.reach = src, int64(r.Reach())
		src = &s.mirror
	}
	r.methodFor(cmp.Or(job, int64(len(dst)))).fill(s, dst, first, src)
	s.mirror.Source = nil
	if r.filter == Kaiser {
		r.start().subtract(r.set, s, dst, first, src)
		if n, known := src.End(); known {
			r.zeroLast(dst, first, n)
		}
	}
}
