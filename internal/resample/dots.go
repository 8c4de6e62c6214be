package resample

import (
	"sync"

	"github.com/melspec-go/melspec/internal/kernel"
)

// dots computes each output as one dot product. Its table has a row of weights
// for each place between two inputs where an output can lie.
type dots struct {
	span
	set     kernel.Set
	taps    int
	weights func() []float32
}

func newDots(set kernel.Set, r ratio, h impulse) *dots {
	d := &dots{span: span{r, h.reach()}, set: set, taps: (2*h.reach() + kernel.MaxLanes - 1) / kernel.MaxLanes * kernel.MaxLanes}
	d.weights = sync.OnceValue(func() []float32 {
		weights := kernel.Aligned(int(r.to) * d.taps)
		for i := range weights {
			weights[i] = float32(h.at(float64(i%d.taps+1-d.reach) - float64(i/d.taps)/float64(r.to)))
		}
		return weights
	})
	return d
}

func (d *dots) fill(s *Scratch, dst []float32, first int64, src signal) {
	const batch = 256
	// From one output to the next is so many inputs and so many rows more.
	inputs, rows := int(d.from/d.to), int(d.from%d.to)
	for len(dst) > 0 {
		out := dst[:min(batch, len(dst))]
		input, row := 0, int(first*d.from%d.to)
		s.dots = s.dots[:0]
		for range out {
			s.dots = append(s.dots, kernel.DotAt(input, row*d.taps))
			if input, row = input+inputs, row+rows; row >= int(d.to) {
				input, row = input+1, row-int(d.to)
			}
		}
		lo := d.firstTap(first)
		in := src.View(&s.in, lo, lo+int64(input+d.taps))
		copy(out, d.set.Dots(kernel.Grow(&s.out, len(out)*kernel.MaxLanes), in, d.weights(), s.dots, d.taps))
		dst, first = dst[len(out):], first+int64(len(out))
	}
}
