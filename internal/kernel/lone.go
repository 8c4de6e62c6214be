package kernel

import "slices"

// The steps of the code for a lone frame, which has parts of that frame in its
// lanes. Unlike other code, it can be bound only to the set that it was built
// for, and is run on one frame at a time. The results are lane 0 of the rows
// that are stored.

// A loneFrame says how such a program gets its input.
type loneFrame struct {
	window []float32
	first  Row
	padded int
}

// LoadLone starts the code. It returns the start of the frame times window,
// with zeros after it up to n values. The program keeps window.
func (b *Builder) LoadLone(window []float32, n int) Row {
	b.code.lone = loneFrame{window, b.Reserve(n/b.set.Lanes() + 2), n}
	return b.code.lone.first
}

// A lone frame's row may start at any lane, which its top bits hold.
const oneLane Row = 1 << 28

// Lane returns the row that starts i lanes into r, which starts at lane 0.
func (b *Builder) Lane(r Row, i int) Row {
	return r + Row(i/b.set.Lanes()) + Row(i%b.set.Lanes())*oneLane
}

// Transpose returns the first of n adjacent rows. Lane j of the i-th is value i
// from first+j·stride on.
func (b *Builder) Transpose(first, stride Row, n int) Row {
	lanes := b.set.Lanes()
	squares := (n + lanes - 1) / lanes
	rows := b.Reserve(squares * lanes)
	b.begin(Step{Op: opTranspose, Count: squares, Stride: int(stride), Gap: int(first)})
	for i := range Row(squares) {
		b.rows(i, rows+i*Row(lanes))
		b.words(0) // no repeats
	}
	return rows
}

// Twiddle multiplies lane j of the cell i+1 strides after first by
// twiddles[j][i]. A lane with no twiddles is left as it is.
func (b *Builder) Twiddle(first Cell, stride Row, twiddles [][]complex128) {
	count := len(slices.MaxFunc(twiddles, func(x, y []complex128) int { return len(x) - len(y) }))
	b.begin(Step{Op: opTwiddle, Count: count, Stride: int(stride), Gap: first.gap()})
	b.rows(first.Re + stride)
	for i := range count {
		re, im := slices.Repeat([]float32{1}, b.Set().Lanes()), make([]float32, b.Set().Lanes())
		for j, lane := range twiddles {
			if lane != nil {
				re[j], im[j] = float32(real(lane[i])), float32(imag(lane[i]))
			}
		}
		b.floats(re...)
		b.floats(im...)
	}
}

func (p *Program) loadLone(s *Scratch, src []float32) {
	frame := s.Lanes(p.lone.first, p.lone.padded)
	flatKernels[p.set].products(first(frame), span(src, p.inputs), p.inputs, first(p.lone.window))
	clear(frame[p.inputs:])
}
