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

// Plus returns the cell so many rows further on.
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
	return s.butterflies(OpRealDFT)[radix].cost
}

// ComplexCost is RealCost for ComplexDFT.
func (s Set) ComplexCost(radix int, twiddled bool, keep Keep) int {
	if radix > MaxRadix {
		return 0
	}
	return s.butterflies(complexOp(twiddled, keep))[radix].cost
}

func complexOp(twiddled bool, keep Keep) Op {
	if twiddled {
		return OpTwiddledDFT + Op(keep)
	}
	return OpComplexDFT + Op(keep)
}

// RealDFT transforms in. It writes the real and imaginary parts of outputs 0 to
// len(in)/2 in turn to the rows first, first+stride and so on.
func (b *Builder) RealDFT(first, stride Row, in []Term) {
	order := []byte(Go.butterflies(OpRealDFT)[len(in)].order) // the same for every set
	b.record(Step{Op: OpRealDFT, Radix: len(in), Stride: int(stride)})
	b.rows(first)
	for _, i := range order {
		b.rows(in[i].Row)
	}
	for _, i := range order {
		b.floats(in[i].Weight)
	}
}

// ComplexDFT transforms radix cells in place, from first on and stride apart.
// Unless twiddles is nil, it multiplies cell i+1 by twiddles[i] before.
func (b *Builder) ComplexDFT(first Cell, stride Row, radix int, twiddles []complex128, finish Finish) {
	b.record(Step{Op: complexOp(twiddles != nil, finish.Keep), Radix: radix, Stride: int(stride), Gap: first.gap()})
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
	b.begin(Step{Op: OpMultiply, Count: len(products), Stride: int(stride), Gap: first.gap()})
	b.rows(first.Re)
	for _, p := range products {
		b.rows(p.Cell.Re, p.Cell.Im)
		b.complex(p.Factor)
	}
}

func (b *Builder) complex(z complex128) { b.floats(float32(real(z)), float32(imag(z))) }
