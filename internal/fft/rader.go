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
	// Room for the forward and the inverse transform, and two adjacent cells.
	forward, inverse, pair kernel.Cell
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
	cells := func(n int) kernel.Cell { return kernel.Cell{Re: p.Reserve(n + 1), Im: p.Reserve(n + 1)} }
	r.forward, r.inverse, r.pair = cells(length), cells(length), cells(2)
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
	products := make([]kernel.Product, length)
	for i, j := range r.powers {
		products[i] = kernel.Product{Cell: first.Plus(kernel.Row(j) * stride), Factor: 1}
		if twiddles != nil {
			products[i].Factor = twiddles[j-1]
		}
	}
	p.Multiply(r.forward, p.RowSize(), products...)
	for k, cell := range p.transform(r.forward, []float64{0}, problem{n: length}, kernel.Finish{}) {
		products[k] = kernel.Product{Cell: cell, Factor: r.response[k]}
	}
	p.Multiply(r.inverse, p.RowSize(), products...)

	// Output 0 is the first input plus the sum of the others. The other outputs
	// need the first input too, and get it as a constant term.
	addFirst := func(c kernel.Cell) kernel.Product {
		p.Multiply(r.pair, p.RowSize(), kernel.Product{Cell: first, Factor: 1}, kernel.Product{Cell: c, Factor: 1})
		p.ComplexDFT(r.pair, p.RowSize(), 2, nil, kernel.Finish{})
		return kernel.Product{Cell: r.pair, Factor: 1}
	}
	p.Multiply(r.inverse, 0, addFirst(r.inverse))
	products = append(products[:n], kernel.Product{})
	products[0] = addFirst(r.forward)

	// The inverse transform is the forward one read backward.
	cells := p.transform(r.inverse, []float64{0}, problem{n: length}, kernel.Finish{})
	for k := range n {
		products[r.powers[(n-k)%n]] = kernel.Product{Cell: cells[(length-k)%length], Factor: 1}
	}
	p.Multiply(first, stride, products...)
}
