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
func convolutionLength(prime int, cost func(n int) float64) int {
	if IsSmooth(prime - 1) {
		return prime - 1
	}
	best := 0
	for _, n := range []int{1, 3, 5, 7, 9, 15, 25, 35, 45} {
		for n < 2*prime-3 {
			n *= 2
		}
		if best == 0 || cost(n) < cost(best) {
			best = n
		}
	}
	return best
}

func (p *planner) complexCost(n int) float64 { return p.choose(problem{n: n}).cost }

// response returns the transform, over its length, of the factor that the inputs
// are convolved with. That is a function of the roots of unity.
func response(powers []int, length int, of func(root complex128) complex128) []complex128 {
	wave, n := make([]complex128, length), len(powers)
	for i := 1 - n; i < n; i++ {
		wave[(i+length)%length] = of(turn(float64(powers[(n-i)%n])/float64(n+1))) / complex(float64(length), 0)
	}
	return fourier.NewCmplxFFT(length).Coefficients(wave, wave)
}

func (p *planner) rader(prime int) *rader {
	if r := p.raders[prime]; r != nil {
		return r
	}
	r, length := &rader{powers: generatorPowers(prime)}, convolutionLength(prime, p.complexCost)
	r.response = response(r.powers, length, func(root complex128) complex128 { return root })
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
	p.Multiply(r.forward, 1, products...)
	for k, cell := range p.transform(r.forward, []float64{0}, problem{n: length}, kernel.Finish{}) {
		products[k] = kernel.Product{Cell: cell, Factor: r.response[k]}
	}
	p.Multiply(r.inverse, 1, products...)

	// Output 0 is the first input plus the sum of the others. The other outputs
	// need the first input too, and get it as a constant term.
	addFirst := func(c kernel.Cell) kernel.Product {
		p.Multiply(r.pair, 1, kernel.Product{Cell: first, Factor: 1}, kernel.Product{Cell: c, Factor: 1})
		p.ComplexDFT(r.pair, 1, 2, nil, kernel.Finish{})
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

// realPrime appends the transform of a prime number of adjacent real rows, and
// returns where outputs 0 to prime/2 are. It convolves for the Hartley
// transform, which keeps everything real and so halves the work.
func (p *planner) realPrime(first kernel.Row, prime int, finish kernel.Finish) []kernel.Cell {
	powers, n := generatorPowers(prime), prime-1
	length := convolutionLength(prime, func(n int) float64 { return p.chooseReal(n, kernel.Complex).cost })
	terms := make([]kernel.Term, n)
	for i, j := range powers {
		terms[i] = kernel.Term{Row: first + kernel.Row(j), Weight: 1}
	}
	forward := NewReal(p.Builder, length, kernel.Finish{}, false).Transform(terms)
	filters := make([][]kernel.Term, length)
	for k, factor := range response(powers, length, func(root complex128) complex128 { return complex(real(root)-imag(root), 0) }) {
		filters[k] = Hartley(forward, length, k, factor)
	}
	filters[0] = append(filters[0], kernel.Term{Row: first, Weight: 1})
	bins := Inverse(p.Builder, p.Filter(filters), 0, length)

	// The parts of bin j are the even and odd parts of Hartley values j and -j.
	parts := make([][]kernel.Term, prime+1)
	parts[0] = []kernel.Term{{Row: first, Weight: 1}, {Row: forward[0].Re, Weight: 1}}
	for k := range n {
		if j, mirror := powers[(n-k)%n], (k+n/2)%n; 2*j < prime {
			parts[2*j] = append(Hartley(bins, length, mirror, 0.5), Hartley(bins, length, k, 0.5)...)
			parts[2*j+1] = append(Hartley(bins, length, mirror, 0.5), Hartley(bins, length, k, -0.5)...)
		}
	}
	rows, cells := p.Filter(parts), make([]kernel.Cell, len(parts)/2)
	for j := range cells {
		if cells[j] = (kernel.Cell{Re: rows[2*j], Im: rows[2*j+1]}); finish.Keep != kernel.Complex {
			p.ComplexDFT(cells[j], 0, 1, nil, finish)
		}
	}
	return cells
}
