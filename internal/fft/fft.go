// Package fft lays out a transform of any size as butterflies of a kernel
// program. They work in place and depth first, to stay in cache, and leave the
// outputs out of order, which is free for whatever reads them through a table.
package fft

import (
	"math"
	"math/cmplx"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A Real is one transform of real values in a program.
//
// The values lie in a grid of radix lines. A real butterfly down each column
// turns pairs of lines into complex sequences, one for each of its outputs up to
// the middle one; symmetry gives the others. Each is then transformed along its
// length. If the two sizes are coprime, no twiddles are needed between them
// (Good–Thomas); if not, each sequence has a shift in frequency (Cooley–Tukey).
type Real struct {
	*planner
	radix, columns int
	first, line    kernel.Row
	finish         kernel.Finish
}

// A Bin says where one frequency of a transform ends up.
type Bin struct {
	kernel.Cell
	// Sign is -1 if the cell holds the conjugate, and otherwise 1.
	Sign float32
}

// Part returns the real part of factor times the bin, as a sum of rows.
func (b Bin) Part(factor complex128) []kernel.Term {
	return []kernel.Term{{Row: b.Re, Weight: float32(real(factor))}, {Row: b.Im, Weight: -b.Sign * float32(imag(factor))}}
}

// NewReal reserves the grid for a transform of size n. If adjacent is false,
// it may leave a gap after each run of a multiple of kernel.MaxLanes rows.
func NewReal(b *kernel.Builder, n int, finish kernel.Finish, adjacent bool) *Real {
	r := planReal(b, n, finish)
	r.line = kernel.Row(r.columns)
	// Lines a large power of two apart would compete for a few sets of the cache.
	if lanes := b.Set().Lanes(); !adjacent && lanes > 1 && r.columns*lanes%512 == 0 {
		r.line += kernel.Row(kernel.MaxLanes / lanes)
	}
	r.first = b.Reserve((r.radix + 2) * int(r.line))
	return r
}

func planReal(b *kernel.Builder, n int, finish kernel.Finish) *Real {
	p := newPlanner(b)
	radix := p.chooseReal(n, finish.Keep).radix
	return &Real{planner: p, radix: radix, columns: n / radix, finish: finish}
}

// Rows returns the places of the first n inputs.
func (r *Real) Rows(n int) []kernel.Row {
	rows := make([]kernel.Row, n)
	for i := range rows {
		rows[i] = r.first + kernel.Row(i/r.columns)*r.line + kernel.Row(i%r.columns)
	}
	return rows
}

// Transform appends the transform of in, padded with zeros, and returns bins 0
// to n/2. Each input must be in its own place or outside the grid.
func (r *Real) Transform(in []kernel.Term) []Bin {
	coprime, group := r.coprime(), make([]kernel.Term, r.radix)
	for column := range r.columns {
		clear(group)
		for i := column; i < len(in); i += r.columns {
			if coprime {
				group[i%r.radix] = in[i]
			} else {
				group[i/r.columns] = in[i]
			}
		}
		r.RealDFT(r.first+kernel.Row(column), r.line, group)
	}

	bins := make([]Bin, r.radix*r.columns/2+1)
	for q := range r.radix/2 + 1 {
		if 2*q%r.radix == 0 && coprime && largestFactor(r.columns) == r.columns && !IsSmooth(r.columns) {
			r.place(bins, q, r.realPrime(r.sequence(q).Re, r.columns, r.finish), 0)
		} else {
			r.place(bins, q, r.transform(r.sequence(q), []float64{r.shift(q)}, r.sequences(), r.finish), 0)
		}
	}
	return bins
}

func (r *Real) coprime() bool      { return GCD(r.radix, r.columns) == 1 }
func (r *Real) sequences() problem { return problem{r.columns, !r.coprime(), r.finish.Keep} }

func (r *Real) sequence(q int) kernel.Cell {
	re := r.first + 2*kernel.Row(q)*r.line
	return kernel.Cell{Re: re, Im: re + r.line}
}

func (r *Real) shift(q int) float64 {
	if r.coprime() {
		return 0
	}
	return float64(q) / float64(r.radix*r.columns)
}

// place notes the bins that sequence q gave, at an offset from cells.
func (r *Real) place(bins []Bin, q int, cells []kernel.Cell, offset kernel.Row) {
	n := r.radix * r.columns
	if r.coprime() {
		q *= r.columns
	}
	for i, cell := range cells {
		if k := (q + r.radix*i) % n; 2*k <= n {
			bins[k] = Bin{cell.Plus(offset), 1}
		} else {
			bins[n-k] = Bin{cell.Plus(offset), -1}
		}
	}
}

// transform appends the DFT of x[j]·exp(-2πi·j·shift), for the adjacent cells
// from first on, and returns where each output is. There is one shift, or, if
// p.byLane, one for each lane.
func (p *planner) transform(first kernel.Cell, shifts []float64, plan problem, finish kernel.Finish) []kernel.Cell {
	cells := make([]kernel.Cell, plan.n)
	p.split(cells, 1, first, shifts, plan, finish)
	return cells
}

// split does the first pass of a transform, then the rest, and notes output k
// in cells[k*step].
func (p *planner) split(cells []kernel.Cell, step int, first kernel.Cell, shifts []float64, plan problem, finish kernel.Finish) {
	radix := p.choose(plan).radix
	if radix == 0 {
		p.split(cells, step, first, shifts, problem{plan.n, plan.shifted, kernel.Complex}, kernel.Finish{})
		for i := range kernel.Row(plan.n) {
			p.ComplexDFT(first.Plus(i), 0, 1, nil, finish)
		}
		return
	}
	rest := plan.n / radix
	stride, factors := kernel.Row(rest), make([][]complex128, len(shifts))
	for j, shift := range shifts {
		factors[j] = twiddles(radix, float64(rest)*shift)
	}
	if rest == 1 {
		p.butterfly(first, stride, radix, factors, finish)
		for k := range radix {
			cells[k*step] = first.Plus(kernel.Row(k) * stride)
		}
		return
	}
	for j := range kernel.Row(rest) {
		p.butterfly(first.Plus(j), stride, radix, factors, kernel.Finish{})
	}
	further := make([]float64, len(shifts))
	for q := range radix {
		for j, shift := range shifts {
			further[j] = shift + float64(q)/float64(plan.n)
		}
		p.split(cells[q*step:], step*radix, first.Plus(kernel.Row(q)*stride), further, problem{rest, true, plan.keep}, finish)
	}
}

func (p *planner) butterfly(first kernel.Cell, stride kernel.Row, radix int, twiddles [][]complex128, finish kernel.Finish) {
	switch {
	case radix == 1:
	case p.byLane:
		p.Twiddle(first, stride, twiddles)
		p.ComplexDFT(first, stride, radix, nil, finish)
	case IsSmooth(radix):
		p.ComplexDFT(first, stride, radix, twiddles[0], finish)
	default:
		p.rader(radix).butterfly(p, first, stride, twiddles[0])
	}
}

// twiddles returns the factors for inputs 1 and up, or nil if they are all 1.
func twiddles(radix int, shift float64) []complex128 {
	if shift == 0 {
		return nil
	}
	factors := make([]complex128, radix-1)
	for i := range factors {
		factors[i] = turn(float64(i+1) * shift)
	}
	return factors
}

// turn returns exp(-2πi·x).
func turn(x float64) complex128 { return cmplx.Rect(1, -2*math.Pi*x) }

// GCD returns the greatest common divisor of a and b.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
