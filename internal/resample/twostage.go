package resample

import (
	"math"

	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/taper"
)

// The Kaiser filter has some 200 taps, too many to interpolate for each output.
// So the signal passes through a middle rate, 1.5 times the lower one. Between
// the lower rate and that, the ratio is simple and the sharp filter runs in
// blocks. Between that and the higher rate, the signal has room to spare, and a
// smooth bump of 8 middle samples interpolates it. The bump dulls high
// frequencies, which the sharp filter makes up for. Non-uniform FFTs do the same.

// The bump is a Kaiser taper. Its β is the one that lets the least through where
// frequencies would fold onto the signal's own.
const bumpHalfWidth, bumpBeta = 4, 16.5

var bump = taper.Kaiser(bumpBeta)

// bumpGain returns the bump's Fourier transform, at f cycles in a middle sample.
func bumpGain(f float64) float64 {
	angle := 2 * math.Pi * bumpHalfWidth * f
	z := math.Sqrt(bumpBeta*bumpBeta - angle*angle)
	return 2 * bumpHalfWidth * bump(1) * math.Sinh(z) / z
}

// bumpImpulse returns the bump, if a middle sample is so many inputs long.
func bumpImpulse(inputs float64) impulse {
	halfWidth := bumpHalfWidth * inputs
	return impulse{0.5 / inputs, halfWidth, func(t float64) float64 { return bump(t/halfWidth) / inputs }}
}

type sharpKey struct {
	set kernel.Set
	ratio
	fit kaiserFit
}

var recentSharp cache.Cache[sharpKey, [2]*blocks]

func buildSharp(k sharpKey) [2]*blocks {
	inputsPerMiddle := float64(k.from) / 3
	short, long := spectralBlocks(k.set, k.ratio, k.fit.impulse(k.ratio), func(f float64) float64 { return 1 / bumpGain(f*inputsPerMiddle) })
	return [2]*blocks{short, long}
}

// twoStages returns the methods for short and long jobs, and the least long job.
func twoStages(set kernel.Set, r ratio) (short, long method, longJob int64) {
	fit := fitKaiser(r)
	fit.periods = math.Round(2*fit.periods) / 2 // so that many ratios share a sharp stage
	if r.from > r.to {
		sharp := recentSharp.Get(sharpKey{set, ratio{3, 2}, fit}, buildSharp)
		toMiddle := newRatio(2*r.from, 3*r.to)
		smooth := newInterpolated(set, toMiddle, bumpImpulse(float64(toMiddle.from)/float64(toMiddle.to)))
		return &downStages{smooth, sharp[0]}, &downStages{smooth, sharp[1]}, sharp[0].run() + 1
	}
	sharp := recentSharp.Get(sharpKey{set, ratio{2, 3}, fit}, buildSharp)
	smooth := newInterpolated(set, newRatio(3*r.from, 2*r.to), bumpImpulse(1))
	return &upStages{sharp[0], smooth}, &upStages{sharp[1], smooth}, smooth.before(sharp[0].run())
}

// downStages interpolates to the middle rate, and then applies the sharp filter.
type downStages struct {
	smooth *interpolated
	sharp  *blocks
}

func (m *downStages) settled(n int64) int64  { return m.sharp.settled(m.smooth.settled(n)) }
func (m *downStages) keep(first int64) int64 { return m.smooth.keep(m.sharp.keep(first)) }

func (m *downStages) fill(s *Scratch, dst []float32, first int64, src signal) {
	middle := &s.interpolated
	middle.smooth, middle.scratch, middle.src = m.smooth, &s.Scratch, src
	m.sharp.fill(s, dst, first, middle)
	middle.src = nil
}

// An interpolatedSignal computes the middle signal as it is viewed.
type interpolatedSignal struct {
	smooth  *interpolated
	scratch *kernel.Scratch
	src     signal
	in      []float32
}

func (m *interpolatedSignal) View(buffer *[]float32, lo, hi int64) []float32 {
	out := kernel.Grow(buffer, int(hi-lo))
	m.smooth.fillUsing(m.scratch, &m.in, out, lo, m.src)
	return out
}

// upStages applies the sharp filter, and then interpolates from the middle rate.
type upStages struct {
	sharp  *blocks
	smooth *interpolated
}

func (m *upStages) settled(n int64) int64  { return m.smooth.settled(m.sharp.settled(n)) }
func (m *upStages) keep(first int64) int64 { return m.sharp.keep(m.smooth.keep(first)) }

func (m *upStages) fill(s *Scratch, dst []float32, first int64, src signal) {
	middle, size := &s.sharpened, int64(m.sharp.outputs)
	start := floorDiv(m.smooth.keep(first), size) * size
	*middle = sharpenedSignal{m.sharp, s, src, middle.buffer, start, start, m.smooth.firstTap(first+int64(len(dst))) + 2*bumpHalfWidth}
	m.smooth.fill(s, dst, first, middle)
	middle.src = nil
}

// A sharpenedSignal computes the middle signal a whole run of blocks at a time,
// for views that are short and move forward.
type sharpenedSignal struct {
	sharp   *blocks
	scratch *Scratch
	src     signal
	// buffer holds samples start to end-1. None from last on are needed.
	buffer           []float32
	start, end, last int64
}

func (m *sharpenedSignal) View(_ *[]float32, lo, hi int64) []float32 {
	for m.end < hi {
		from := min(lo, m.end)
		kept, fresh := m.buffer[from-m.start:m.end-m.start], min(m.sharp.run(), max(m.last, hi)-m.end)
		all := kernel.Grow(&m.buffer, len(kept)+int(fresh))
		m.sharp.fill(m.scratch, all[copy(all, kept):], m.end, m.src)
		m.start, m.end = from, m.end+fresh
	}
	return m.buffer[lo-m.start : hi-m.start]
}
