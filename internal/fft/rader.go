package fft

import (
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/melspec-go/melspec/internal/kernel"
)

// Rader's algorithm turns the transform of a prime size p into a cyclic
// convolution of p-1 values, taken in the order of the powers of a generator.
type rader struct {
	powers   []int        // of the generator, modulo p
	response []complex128 // the transform of the other factor, over its length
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

func newRader(prime, length int) *rader {
	powers := generatorPowers(prime)
	n := len(powers)
	wave := make([]complex128, length)
	for i := 1 - n; i < n; i++ {
		wave[(i+length)%length] = turn(float64(powers[(n-i)%n])/float64(prime)) / complex(float64(length), 0)
	}
	return &rader{powers, fourier.NewCmplxFFT(length).Coefficients(wave, wave)}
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

// prime appends the transform of cells, and reorders them by frequency.
func (p *planner) prime(cells []kernel.Cell) {
	r := p.raders[len(cells)]
	if r == nil {
		r = newRader(len(cells), p.convolutionLength(len(cells)))
		p.raders[len(cells)] = r
	}
	n := len(r.powers)
	work := make([]kernel.Cell, len(r.response))
	for i := range work {
		if i < n {
			work[i] = cells[r.powers[i]]
		} else {
			work[i] = p.copyOf(kernel.Cell{Re: kernel.Zero, Im: kernel.Zero})
		}
	}
	p.transform(work, 0, kernel.Finish{})

	// Output 0 is the first input plus the sum of the others. The other outputs
	// need the first input too, and get it as a constant term.
	others, first := p.copyOf(work[0]), p.copyOf(cells[0])
	for k, cell := range work {
		p.Multiply(cell, cell, r.response[k])
	}
	p.ComplexDFT([]kernel.Cell{cells[0], others}, nil, kernel.Finish{})
	p.ComplexDFT([]kernel.Cell{work[0], first}, nil, kernel.Finish{})

	// The inverse transform is the forward one read backward.
	p.transform(work, 0, kernel.Finish{})
	slices.Reverse(work[1:])
	for k, cell := range work[:n] {
		cells[r.powers[(n-k)%n]] = cell
	}
	for _, cell := range append(work[n:], others, first) {
		p.Free(cell.Re, cell.Im)
	}
}

func (p *planner) copyOf(src kernel.Cell) kernel.Cell {
	dst := p.NewCell()
	p.Multiply(dst, src, 1)
	return dst
}
