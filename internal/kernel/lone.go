package kernel

import "slices"

// The steps of a program for a lone frame, which has parts of that frame in its
// lanes. Such a program is run on one frame at a time. A Row there may start at
// any lane, and the results are lane 0 of the rows that are stored.

// LoadLone starts the program. It returns the start of the frame times window,
// with zeros after it up to n values. The program keeps window.
func (b *Builder) LoadLone(window []float32, n int) Row {
	lanes, p := b.Set().Lanes(), &b.program
	p.inputs, p.window, p.padded = len(window), window, n
	return b.Reserve(n/lanes + 2)
}

// Lane returns the row that starts i lanes into r.
func (r Row) Lane(i int) Row { return r + Row(i*floatBytes) }

// Transpose returns the first of n adjacent rows. Lane j of the i-th is value i
// from first+j·stride on.
func (b *Builder) Transpose(first, stride Row, n int) Row {
	rows := b.NewRows(n)
	st := b.loadSquares(rows, roundUp(n, b.Set().Lanes()))
	st.kind, st.gap, st.stride = transposes, int(first), int(stride)
	b.program.steps = append(b.program.steps, st)
	return rows[0]
}

// Twiddle multiplies lane j of the cell i+1 strides after first by
// twiddles[j][i]. A lane with no twiddles is left as it is.
func (b *Builder) Twiddle(first Cell, stride Row, twiddles [][]complex128) {
	count := len(slices.MaxFunc(twiddles, func(x, y []complex128) int { return len(x) - len(y) }))
	b.begin(step{run: &fftKernels[b.Set()].twiddle, count: count, stride: int(stride), gap: first.gap()})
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

// loadLone fills the start of the rows, where LoadLone reserved room.
func (p *Program) loadLone(rows, src []float32) {
	frame := rows[MaxLanes:][:p.padded]
	flatKernels[p.set].products(first(frame), span(src, p.inputs), p.inputs, first(p.window))
	clear(frame[p.inputs:])
}
