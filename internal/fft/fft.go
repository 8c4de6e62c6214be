// Package fft lays out a transform of any size as butterflies of a kernel
// program. Every butterfly finds its rows through a table, so permutations are
// free, and the work is ordered depth first to stay in cache.
package fft

import (
	"math"
	"math/cmplx"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A Bin says where one frequency of a transform ends up.
type Bin struct {
	kernel.Cell
	// Sign is -1 if the cell holds the conjugate, and otherwise 1.
	Sign float32
}

type planner struct {
	*kernel.Builder
	choices map[problem]choice
	raders  map[int]*rader
}

func newPlanner(b *kernel.Builder) *planner {
	return &planner{b, map[problem]choice{}, map[int]*rader{}}
}

// Real appends the transform of in, whose rows it uses up, and returns bins 0
// to len(in)/2. Unless finish keeps complex values, their Im rows are free.
//
// The first pass is a real butterfly. It leaves a complex sequence for each
// of its outputs up to the middle one; symmetry gives the others.
func Real(b *kernel.Builder, in []kernel.Term, finish kernel.Finish) []Bin {
	p := newPlanner(b)
	s := newSplit(len(in), p.chooseReal(len(in), finish.Keep).radix, 0)
	parts := s.newParts(s.radix/2 + 1)
	terms, cells := make([]kernel.Term, s.radix), make([]kernel.Cell, len(parts))
	for j := range s.rest {
		for i := s.radix - 1; i >= 0; i-- {
			terms[i] = in[s.input(j, i)]
			b.Free(terms[i].Row)
		}
		for q := range parts {
			cells[q] = b.NewCell()
			parts[q][j] = cells[q]
		}
		b.RealDFT(cells, terms)
	}

	bins := make([]Bin, s.n/2+1)
	for q, part := range parts {
		p.transform(part, s.shift(q), finish)
		for i, cell := range part {
			k, sign := s.output(q, i), float32(1)
			if 2*k > s.n {
				k, sign = s.n-k, -1
			}
			if bins[k].Sign != 0 {
				b.Free(cell.Re, cell.Im)
				continue
			}
			bins[k] = Bin{cell, sign}
			if finish.Keep != kernel.Complex {
				b.Free(cell.Im)
			}
		}
	}
	return bins
}

// transform appends the DFT of cells[j]·exp(-2πi·j·shift), and reorders cells
// so that cells[k] is output k.
func (p *planner) transform(cells []kernel.Cell, shift float64, finish kernel.Finish) {
	radix := p.choose(problem{len(cells), shift != 0, finish.Keep}).radix
	if radix == 0 {
		p.transform(cells, shift, kernel.Finish{})
		for k := range cells {
			p.ComplexDFT(cells[k:k+1], nil, finish)
		}
		return
	}
	s := newSplit(len(cells), radix, shift)
	twiddles := s.twiddles()
	if s.rest == 1 {
		p.butterfly(cells, twiddles, finish)
		return
	}
	parts, group := s.newParts(radix), make([]kernel.Cell, radix)
	for j := range s.rest {
		for i := range group {
			group[i] = cells[s.input(j, i)]
		}
		p.butterfly(group, twiddles, kernel.Finish{})
		for q, cell := range group {
			parts[q][j] = cell
		}
	}
	for q, part := range parts {
		p.transform(part, s.shift(q), finish)
		for i, cell := range part {
			cells[s.output(q, i)] = cell
		}
	}
}

func (p *planner) butterfly(cells []kernel.Cell, twiddles []complex128, finish kernel.Finish) {
	switch {
	case p.Set().ComplexCost(len(cells), twiddles != nil, finish.Keep) > 0:
		p.ComplexDFT(cells, twiddles, finish)
	case len(cells) > 1:
		for i, w := range twiddles {
			p.Multiply(cells[i+1], cells[i+1], w)
		}
		p.prime(cells)
	}
}

// A split turns a transform of size n into rest butterflies of size radix, and
// then radix transforms of size rest. Coprime sizes need no twiddles between
// them (Good–Thomas); others pass a shift in frequency down (Cooley–Tukey).
type split struct {
	n, radix, rest int
	base           float64 // the shift of the whole
	coprime        bool
}

func newSplit(n, radix int, shift float64) split {
	return split{n, radix, n / radix, shift, shift == 0 && coprime(radix, n/radix)}
}

func (s split) newParts(count int) [][]kernel.Cell {
	parts, cells := make([][]kernel.Cell, count), make([]kernel.Cell, count*s.rest)
	for q := range parts {
		parts[q] = cells[q*s.rest:][:s.rest]
	}
	return parts
}

// input returns the index of input i of butterfly j.
func (s split) input(j, i int) int {
	if s.coprime {
		j *= s.radix
	}
	return (j + i*s.rest) % s.n
}

func (s split) twiddles() []complex128 {
	if s.base == 0 {
		return nil
	}
	twiddles := make([]complex128, s.radix-1)
	for i := range twiddles {
		twiddles[i] = turn(float64((i+1)*s.rest) * s.base)
	}
	return twiddles
}

// shift returns the shift of part q.
func (s split) shift(q int) float64 {
	if s.coprime {
		return 0
	}
	return s.base + float64(q)/float64(s.n)
}

// output returns the frequency of output i of part q.
func (s split) output(q, i int) int {
	if !s.coprime {
		return q + s.radix*i
	}
	for i%s.radix != q {
		i += s.rest
	}
	return i
}

// turn returns exp(-2πi·x).
func turn(x float64) complex128 { return cmplx.Rect(1, -2*math.Pi*x) }

func coprime(a, b int) bool { return GCD(a, b) == 1 }

// GCD returns the greatest common divisor of a and b.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
