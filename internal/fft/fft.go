// Package fft lays out a transform of any size as butterflies of a kernel
// program.
//
// The values lie in a grid with an axis for each pass, and each butterfly works
// in place along one axis. All reordering is left to whatever fills the grid and
// reads the bins, where it is free. The passes run depth first, to stay in cache.
package fft

import (
	"math"
	"math/cmplx"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A Real is one transform of real values in a program.
//
// Its first pass is a real butterfly. That leaves a complex sequence for each
// of its outputs up to the middle one; symmetry gives the others.
type Real struct {
	// Inputs are the rows to fill before Transform.
	Inputs []kernel.Row

	planner *planner
	first   kernel.Row
	passes  []pass
	finish  kernel.Finish
}

// A Bin says where one frequency of a transform ends up.
type Bin struct {
	kernel.Cell
	// Sign is -1 if the cell holds the conjugate, and otherwise 1.
	Sign float32
}

// NewReal reserves the rows for a transform of size n.
func NewReal(b *kernel.Builder, n int, finish kernel.Finish) *Real {
	p := newPlanner(b)
	radix := p.chooseReal(n, finish.Keep).radix
	r := &Real{planner: p, finish: finish, passes: p.passes(n, radix, finish.Keep)}
	r.first = b.Reserve(int(r.passes[0].stride/b.RowSize()) * (radix/2 + 1) * 2)
	r.Inputs = places(r.passes)
	for i := range r.Inputs {
		r.Inputs[i] += r.first
	}
	return r
}

// Transform appends the transform of the weighted inputs, and returns bins 0 to
// n/2. Unless they are to stay complex, their Im rows are freed.
func (r *Real) Transform(weights []float32) []Bin {
	top, rest := r.passes[0], r.passes[1:]
	group, within := make([]float32, top.radix), places(rest)
	for j, place := range within {
		for i := range group {
			group[i] = weights[top.input(j, i)]
		}
		r.planner.RealDFT(r.first+place, top.stride, group)
	}

	bins := make([]Bin, top.n/2+1)
	for q := range top.radix/2 + 1 {
		re := r.first + 2*kernel.Row(q)*top.stride
		r.planner.transform(kernel.Cell{Re: re, Im: re + top.stride}, rest, top.shift(0, q), r.finish, func(i int, cell kernel.Cell) {
			k, sign := top.output(q, i), float32(1)
			if 2*k > top.n {
				k, sign = top.n-k, -1
			}
			bins[k] = Bin{cell, sign}
			if r.finish.Keep != kernel.Complex {
				r.planner.Free(cell.Im)
			}
		})
	}
	return bins
}

// transform appends the DFT of x[j]·exp(-2πi·j·shift), for a grid that starts
// at first, and tells found where each output is.
func (p *planner) transform(first kernel.Cell, passes []pass, shift float64, finish kernel.Finish, found func(k int, cell kernel.Cell)) {
	last := pass{radix: 1}
	if len(passes) > 0 {
		last = passes[len(passes)-1]
	}
	if finish.Keep != kernel.Complex && (len(passes) == 0 || p.Set().ComplexCost(last.radix, false, finish.Keep) == 0) {
		var cells []kernel.Cell
		p.transform(first, passes, shift, kernel.Finish{}, func(k int, cell kernel.Cell) {
			cells = append(cells, cell)
			found(k, cell)
		})
		for _, cell := range cells {
			p.ComplexDFT(cell, 0, 1, nil, finish)
		}
		return
	}
	if len(passes) == 0 {
		found(0, first)
		return
	}

	top, rest := passes[0], passes[1:]
	twiddles := top.twiddles(shift)
	if len(rest) == 0 {
		p.butterfly(first, top, twiddles, finish)
		finish = kernel.Finish{}
	} else {
		eachPlace(rest, 0, func(place kernel.Row) { p.butterfly(first.Plus(place), top, twiddles, kernel.Finish{}) })
	}
	for q := range top.radix {
		p.transform(first.Plus(kernel.Row(q)*top.stride), rest, top.shift(shift, q), finish, func(i int, cell kernel.Cell) {
			found(top.output(q, i), cell)
		})
	}
}

func (p *planner) butterfly(first kernel.Cell, s pass, twiddles []complex128, finish kernel.Finish) {
	if IsSmooth(s.radix) {
		p.ComplexDFT(first, s.stride, s.radix, twiddles, finish)
	} else {
		p.rader(s.radix).butterfly(p, first, s.stride, twiddles)
	}
}

// turn returns exp(-2πi·x).
func turn(x float64) complex128 { return cmplx.Rect(1, -2*math.Pi*x) }
