package fft

import (
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/melspec-go/melspec/internal/kernel"
)

// Rader's algorithm turns the transform of a prime size p into a cyclic
// convolution of p-1 values, taken in the order of the powers of a generator.
type rader struct {
	powers   []int        // of the generator, modulo p
	response []complex128 // the transform of the other factor, over its length
	// Grids for the forward and the inverse transform, and two adjacent cells.
	grids  [2]kernel.Cell
	pair   kernel.Cell
	passes []pass
	places []kernel.Row
}

// convolutionLength returns p-1 if that is smooth, and otherwise the cheapest
// length that can hold the convolution padded with zeros.
func (p *planner) convolutionLength(prime int) int {
	if IsSmooth(prime - 1) {
		return prime - 1
	}
	best := 0
	for _, n := range []int{1, 3, 5, 7, 9, 15, 25, 35, 45} {
		for n < 2*prime-3 {
			n *= 2
		}
		if best == 0 || p.choose(problem{n: n}).cost < p.choose(problem{n: best}).cost {
			best = n
		}
	}
	return best
}

func (p *planner) rader(prime int) *rader {
	if r := p.raders[prime]; r != nil {
		return r
	}
	r, n, length := &rader{powers: generatorPowers(prime)}, prime-1, p.convolutionLength(prime)
	wave := make([]complex128, length)
	for i := 1 - n; i < n; i++ {
		wave[(i+length)%length] = turn(float64(r.powers[(n-i)%n])/float64(prime)) / complex(float64(length), 0)
	}
	r.response = fourier.NewCmplxFFT(length).Coefficients(wave, wave)
	r.passes = p.passes(length, p.choose(problem{n: length}).radix, kernel.Complex)
	r.places = places(r.passes)
	size := r.passes[0].radix*int(r.passes[0].stride/p.RowSize()) + 1
	for i := range 2 {
		r.grids[i] = kernel.Cell{Re: p.Reserve(size), Im: p.Reserve(size)}
	}
	r.pair = kernel.Cell{Re: p.Reserve(2), Im: p.Reserve(2)}
	p.raders[prime] = r
	return r
}

func generatorPowers(prime int) []int {
	for g := int64(2); ; g++ {
		powers := []int{1}
		for x := g; x != 1; x = x * g % int64(prime) {
			powers = append(powers, int(x))
		}
		if len(powers) == prime-1 {
			return powers
		}
	}
}

// butterfly appends the transform of the cells from first on, in place.
func (r *rader) butterfly(p *planner, first kernel.Cell, stride kernel.Row, twiddles []complex128) {
	n, length := len(r.powers), len(r.response)
	cell := func(i int) kernel.Cell { return first.Plus(kernel.Row(i) * stride) }
	var padding []kernel.Row
	for i, place := range r.places {
		switch at := r.grids[0].Plus(place); {
		case i >= n:
			padding = append(padding, at.Re, at.Im)
		case twiddles == nil:
			p.Multiply(at, cell(r.powers[i]), 1)
		default:
			p.Multiply(at, cell(r.powers[i]), twiddles[r.powers[i]-1])
		}
	}
	p.Clear(padding)
	cells := make([]kernel.Cell, length)
	p.transform(r.grids[0], r.passes, 0, kernel.Finish{}, func(k int, c kernel.Cell) { cells[k] = c })
	for k, c := range cells {
		p.Multiply(r.grids[1].Plus(r.places[k]), c, r.response[k])
	}

	// Output 0 is the first input plus the sum of the others. The other outputs
	// need the first input too, and get it as a constant term.
	for _, sum := range []struct{ dst, other kernel.Cell }{{r.grids[1], r.grids[1]}, {first, cells[0]}} {
		p.Multiply(r.pair, first, 1)
		p.Multiply(r.pair.Plus(p.RowSize()), sum.other, 1)
		p.ComplexDFT(r.pair, p.RowSize(), 2, nil, kernel.Finish{})
		p.Multiply(sum.dst, r.pair, 1)
	}

	// The inverse transform is the forward one read backward.
	p.transform(r.grids[1], r.passes, 0, kernel.Finish{}, func(k int, c kernel.Cell) { cells[(length-k)%length] = c })
	for k, c := range cells[:n] {
		p.Multiply(cell(r.powers[(n-k)%n]), c, 1)
	}
}
