package resample

import "github.com/melspec-go/melspec/internal/kernel"

// A phaseTable holds the filter sampled at even steps between two inputs.
type phaseTable struct {
	weights []float32 // phases+1 rows of taps
	taps    int
	phases  int64
}

// newPhaseTable has a row for every position that an output can take, or, if
// those are too many, enough rows that interpolating is good to 1e-6.
func (r *Resampler) newPhaseTable() *phaseTable {
	const perPeriod = 1024
	t := &phaseTable{
		taps:   (2*r.reach + kernel.MaxLanes - 1) / kernel.MaxLanes * kernel.MaxLanes,
		phases: min(r.to, perPeriod*min(r.from, r.to)/r.from+1),
	}
	t.weights = kernel.Aligned(int(t.phases+1) * t.taps)
	for i := range t.weights {
		t.weights[i] = float32(r.impulse.at(float64(i%t.taps+1-r.reach) - float64(i/t.taps)/float64(t.phases)))
	}
	return t
}

func (r *Resampler) fillDots(s *Scratch, dst []float32, first int64, src Source) {
	const batch = 256
	t := r.phases()
	exact := t.phases == r.to
	// Positions are counted in parts of a row, r.to to the row.
	whole, step := int(r.from/r.to), r.from%r.to*t.phases
	rows, parts := step/r.to, step%r.to
	for len(dst) > 0 {
		out := dst[:min(batch, len(dst))]
		start := first * r.from % r.to * t.phases
		at, row, part := 0, start/r.to, start%r.to
		s.dots, s.shares = s.dots[:0], s.shares[:0]
		for range out {
			s.dots = append(s.dots, kernel.DotAt(at, int(row)*t.taps))
			if !exact {
				s.dots = append(s.dots, kernel.DotAt(at, int(row+1)*t.taps))
				s.shares = append(s.shares, float32(part)/float32(r.to))
			}
			at, row, part = at+whole, row+rows, part+parts
			if part >= r.to {
				row, part = row+1, part-r.to
			}
			if row >= t.phases {
				at, row = at+1, row-t.phases
			}
		}
		lo := r.Position(first) + 1 - int64(r.reach)
		in := src.View(&s.in, lo, lo+int64(at+t.taps))
		sums := r.set.Dots(kernel.Grow(&s.out, len(s.dots)*kernel.MaxLanes), in, t.weights, s.dots, t.taps)
		if exact {
			copy(out, sums)
		}
		for i, share := range s.shares {
			out[i] = sums[2*i] + share*(sums[2*i+1]-sums[2*i])
		}
		dst, first = dst[len(out):], first+int64(len(out))
	}
}
