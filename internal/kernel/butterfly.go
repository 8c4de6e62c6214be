package kernel

// A Cell is a complex number in two rows.
type Cell struct{ Re, Im Row }

// NewCell returns two new rows.
func (b *Builder) NewCell() Cell { return Cell{b.NewRow(), b.NewRow()} }

// A Finish says what a butterfly keeps of each output z.
type Finish struct {
	Keep   Keep
	Offset float32 // for Magnitude
}

// Keep is the kind of a Finish.
type Keep int

// What a butterfly can keep.
const (
	Complex   Keep = iota // z
	Power                 // |z|², in the real row
	Magnitude             // √(|z|² + Offset), in the real row
)

// RealCost returns the instructions that RealDFT takes for a radix, or 0 if
// there is no such kernel.
func (s Set) RealCost(radix int) int {
	if radix > MaxRadix {
		return 0
	}
	return fftKernels[s].realDFT[radix].cost
}

// ComplexCost is RealCost for ComplexDFT.
func (s Set) ComplexCost(radix int, twiddled bool, keep Keep) int {
	if radix > MaxRadix {
		return 0
	}
	return s.complexKernel(radix, twiddled, keep).cost
}

func (s Set) complexKernel(radix int, twiddled bool, keep Keep) *costed[rowFunc] {
	k := &fftKernels[s]
	if twiddled {
		return &[...]*[MaxRadix + 1]costed[rowFunc]{&k.twiddledDFT, &k.twiddledPowerDFT, &k.twiddledMagnitudeDFT}[keep][radix]
	}
	return &[...]*[MaxRadix + 1]costed[rowFunc]{&k.complexDFT, &k.powerDFT, &k.magnitudeDFT}[keep][radix]
}

// RealDFT transforms in and writes the first len(in)/2+1 outputs, which may
// take the rows of the inputs.
func (b *Builder) RealDFT(out []Cell, in []Term) {
	b.record(&fftKernels[b.Set()].realDFT[len(in)].run)
	for _, t := range in {
		b.term(t)
	}
	b.cells(out[:len(in)/2+1]...)
}

// ComplexDFT transforms cells in place. Unless twiddles is nil, it first
// multiplies cells[i+1] by twiddles[i].
func (b *Builder) ComplexDFT(cells []Cell, twiddles []complex128, finish Finish) {
	b.record(&b.Set().complexKernel(len(cells), twiddles != nil, finish.Keep).run)
	b.cells(cells...)
	for _, w := range twiddles {
		b.complex(w)
	}
	b.floats(finish.Offset)
}

// Multiply sets dst = src·factor.
func (b *Builder) Multiply(dst, src Cell, factor complex128) {
	b.record(&fftKernels[b.Set()].multiply)
	b.cells(src)
	b.complex(factor)
	b.cells(dst)
}

func (b *Builder) complex(z complex128) { b.floats(float32(real(z)), float32(imag(z))) }

func (b *Builder) cells(cells ...Cell) {
	for _, c := range cells {
		b.words(uint32(c.Re), uint32(c.Im))
	}
}
