package resample

import (
	"math"
	"sync"

	"github.com/melspec-go/melspec/internal/kernel"
)

// interpolated computes each output as one dot product, with weights that come
// from cubics in the output's position. Its tables are small for any ratio.
type interpolated struct {
	span
	// Positions are exact at every batch-th output, and the rest are measured from
	// there, so that no output depends on where a call starts.
	batch  int64
	cubics func() *kernel.Cubics
}

func newInterpolated(set kernel.Set, r ratio, h impulse) *interpolated {
	const (
		mostInputs = 1 << 16 // of a batch, so that they fit the cache
		// With this many cubics from one zero of a sinc to the next, the error is under 5e-7.
		piecesPerLobe = 16
	)
	m := &interpolated{span: span{r, h.reach()}, batch: min(mostInputs*r.to/r.from+1, kernel.MaxSteps)}
	m.cubics = sync.OnceValue(func() *kernel.Cubics {
		weight := func(tap int, position float64) float64 { return h.at(float64(tap+1-m.reach) - position) }
		return set.NewCubics(2*m.reach, int(math.Ceil(piecesPerLobe*h.cutoff)), weight, int(m.batch), r.from, r.to)
	})
	return m
}

// keep allows for one more input than the taps. A view starts at the whole part of
// a batch's position plus that of an output's within it, and their fractions may
// add up to another input.
func (m *interpolated) keep(first int64) int64 { return m.firstTap(first) - 1 }

func (m *interpolated) fill(s *Scratch, dst []float32, first int64, src signal) {
	m.fillUsing(&s.Scratch, &s.in, dst, first, src)
}

func (m *interpolated) fillUsing(s *kernel.Scratch, buffer *[]float32, dst []float32, first int64, src signal) {
	cubics := m.cubics()
	exact := floorDiv(first, m.batch) * m.batch
	for skip := int(first - exact); len(dst) > 0; skip, exact = 0, exact+m.batch {
		out := dst[:min(len(dst), int(m.batch)-skip)]
		whole := m.Position(exact)
		origin := whole + 1 - int64(m.reach)
		lo, hi := cubics.Span(skip, len(out))
		in := src.View(buffer, origin+int64(lo), origin+int64(hi))
		cubics.Apply(s, out, in, skip, float32(exact*m.from-whole*m.to)/float32(m.to))
		dst = dst[len(out):]
	}
}
