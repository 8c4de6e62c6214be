package kernel

// MaxRadix is the size of the largest butterfly.
const MaxRadix = 40

type butterfly struct {
	run   rowFunc
	cost  int
	order string // of the inputs in a record, a byte each
}

// A Cell is a complex number in two rows.
type Cell struct{ Re, Im Row }

// Plus returns the cell so many bytes further on.
func (c Cell) Plus(offset Row) Cell { return Cell{c.Re + offset, c.Im + offset} }

func (c Cell) gap() int { return int(c.Im) - int(c.Re) }

// A Finish says what a butterfly keeps of each output z.
type Finish struct {
	Keep   Keep
	Offset float32
}

// Keep is the kind of a Finish.
type Keep int

// What a butterfly can keep.
const (
	Complex   Keep = iota // z
	Power                 // |z|² + Offset, in the real row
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

func (s Set) complexKernel(radix int, twiddled bool, keep Keep) *butterfly {
	k := &fftKernels[s]
	if twiddled {
		return &[...]*[MaxRadix + 1]butterfly{&k.twiddledDFT, &k.twiddledPowerDFT, &k.twiddledMagnitudeDFT}[keep][radix]
	}
	return &[...]*[MaxRadix + 1]butterfly{&k.complexDFT, &k.powerDFT, &k.magnitudeDFT}[keep][radix]
}

// RealDFT transforms in. It writes the real and imaginary parts of outputs 0 to
// len(in)/2 in turn to the rows first, first+stride and so on.
func (b *Builder) RealDFT(first, stride Row, in []Term) {
	kernel := &fftKernels[b.Set()].realDFT[len(in)]
	b.record(step{kind: fetchesInput, run: &kernel.run, stride: int(stride), gap: len(in) / 2})
	b.program.fetches += len(in) / 2
	b.rows(first)
	for _, i := range []byte(kernel.order) {
		b.rows(in[i].Row)
	}
	for _, i := range []byte(kernel.order) {
		b.floats(in[i].Weight)
	}
}

// ComplexDFT transforms radix cells in place, from first on and stride apart.
// Unless twiddles is nil, it multiplies cell i+1 by twiddles[i] before.
func (b *Builder) ComplexDFT(first Cell, stride Row, radix int, twiddles []complex128, finish Finish) {
	kernel := b.Set().complexKernel(radix, twiddles != nil, finish.Keep)
	b.record(step{run: &kernel.run, stride: int(stride), gap: first.gap()})
	b.rows(first.Re)
	b.floats(finish.Offset)
	for _, w := range twiddles {
		b.complex(w)
	}
}

// A Product is a cell times a constant.
type Product struct {
	Cell   Cell
	Factor complex128
}

// Multiply writes products to the cells from first on, stride apart.
func (b *Builder) Multiply(first Cell, stride Row, products ...Product) {
	b.begin(step{run: &fftKernels[b.Set()].multiply, count: len(products), stride: int(stride), gap: first.gap()})
	b.rows(first.Re)
	for _, p := range products {
		b.rows(p.Cell.Re, p.Cell.Im)
		b.complex(p.Factor)
	}
}

func (b *Builder) complex(z complex128) { b.floats(float32(real(z)), float32(imag(z))) }
