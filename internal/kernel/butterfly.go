package kernel

// A Cell is a complex number in two rows.
type Cell struct{ Re, Im Row }

// Plus returns the cell so many bytes further on.
func (c Cell) Plus(offset Row) Cell { return Cell{c.Re + offset, c.Im + offset} }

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

// RealCost estimates the time that RealDFT takes for a radix. It is 0 if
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

// RealDFT transforms the weighted rows first, first+stride and so on. It leaves
// the real and imaginary parts of outputs 0 to len(weights)/2 alternating in
// those rows and the next one or two.
func (b *Builder) RealDFT(first, stride Row, weights []float32) {
	radix := len(weights)
	for i := range Row(radix) {
		if square, ok := b.squareOf[first+i*stride]; ok {
			b.load(int(square))
		}
	}
	b.record(step{kind: fetchesInput, run: &fftKernels[b.Set()].realDFT[radix].run, stride: int(stride), gap: radix / 2})
	b.program.fetches += radix / 2
	b.rows(first)
	b.floats(weights...)
}

// ComplexDFT transforms radix cells in place, from first on and stride apart.
// Unless twiddles is nil, it multiplies cell i+1 by twiddles[i] before.
func (b *Builder) ComplexDFT(first Cell, stride Row, radix int, twiddles []complex128, finish Finish) {
	b.loadAll()
	kernel := b.Set().complexKernel(radix, twiddles != nil, finish.Keep)
	b.record(step{run: &kernel.run, stride: int(stride), gap: int(first.Im) - int(first.Re)})
	b.rows(first.Re)
	b.floats(finish.Offset)
	for _, w := range twiddles {
		b.complex(w)
	}
}

// Multiply sets dst = src·factor.
func (b *Builder) Multiply(dst, src Cell, factor complex128) {
	b.loadAll()
	b.record(step{run: &fftKernels[b.Set()].multiply})
	b.rows(src.Re, src.Im)
	b.complex(factor)
	b.rows(dst.Re, dst.Im)
}

func (b *Builder) complex(z complex128) { b.floats(float32(real(z)), float32(imag(z))) }
