package main

// The kernels that compress a matrix as lilcom does. Their wrappers in the
// kernel package's lilcom.go say what each computes.

func init() {
	families = append(families, family{name: "lilcom", narrow: true, kernels: []kernel{
		{name: "quantize", body: quantize},
		{name: "bitLengths", body: bitLengths},
		{name: "spreadWidths", body: spreadWidths},
		{name: "widthFields", body: widthFields},
		{name: "joinFields", body: joinFields},
	}})
}

// wholeUnit has a last bit worth 1, so adding it rounds to a whole number.
const wholeUnit = 1 << 23

// quantize fuses nothing, because the decoder must get the same bits.
func quantize(b *builder) {
	values, above, n := arrayKernel(b)
	decoded := b.pointerParam("decoded")
	byAbove, byLeft, tick, perTick := b.held("byAbove"), b.held("byLeft"), b.held("tick"), b.held("perTick")
	b.eachVector(n, func() {
		guess := b.add(b.mul(b.load(above.at(0)), byLeft), b.mul(b.load(above.at(1)), byAbove))
		ticks := b.mul(b.sub(b.load(values.at(0)), guess), perTick)
		// Setting the last bit moves a half, and nothing else, past the point where it rounds away from 0.
		code := b.sub(b.add(b.apply(opOr, ticks, b.bits(1)), b.constant(1.5*wholeUnit)), b.constant(1.5*wholeUnit))
		b.store(decoded.at(1), b.add(guess, b.mul(code, tick)))
		twice := b.add(code, code)
		b.store(values.at(0), b.max(twice, b.sub(b.constant(-1), twice)))
	}, values, above, decoded)
}

func bitLengths(b *builder) {
	dst, src, n := arrayKernel(b)
	b.mapElements(dst, src, n, func(x *value) *value {
		const exponentOfOne = 127
		exponent := b.apply(opExponentDown, b.add(b.add(x, x), b.constant(1)))
		return b.sub(b.apply(opIntToFloat, exponent), b.constant(exponentOfOne))
	})
}

func spreadWidths(b *builder) {
	dst, src, n := arrayKernel(b)
	before, after, distance := b.pointerParam("before"), b.pointerParam("after"), b.held("distance")
	b.eachVector(n, func() {
		b.store(dst.at(0), b.max(b.load(src.at(0)), b.sub(b.max(b.load(before.at(0)), b.load(after.at(0))), distance)))
	}, dst, src, before, after)
}

func widthFields(b *builder) {
	fields, values, n := arrayKernel(b)
	sizes, widths := b.pointerParam("sizes"), b.pointerParam("widths")
	one := b.bits(1)
	whole := func(a address) *value { return b.masked(b.add(b.load(a), b.constant(wholeUnit)), wholeUnit-1) }
	b.eachVector(n, func() {
		before, width, after := whole(widths.at(0)), whole(widths.at(1)), whole(widths.at(2))
		change := b.subInt(after, width)
		moves, rises := b.masked(change, 1), b.masked(b.addInt(change, one), 2)
		stepBits := b.addInt(moves, one)
		// The top bit is left out unless a neighbour is wider.
		valueBits := b.subInt(b.apply(opMaxUnsigned, width, b.apply(opMaxUnsigned, before, after)), one)
		stored := b.apply(opAnd, whole(values.at(0)), b.subInt(b.shiftLeft(one, b.masked(valueBits, 31)), one))
		b.store(fields.at(0), b.apply(opOr, b.apply(opOr, moves, rises), b.shiftLeft(stored, stepBits)))
		ifNoWidth := b.down(b.subInt(width, one), 25)
		b.store(sizes.at(0), b.addInt(b.addInt(stepBits, valueBits), ifNoWidth))
	}, fields, values, sizes, widths)
}

func joinFields(b *builder) {
	fields, sizes, n := b.pointerParam("fields"), b.pointerParam("sizes"), b.intParam("n")
	oldFields, oldSizes := b.copyOf(fields), b.copyOf(sizes)
	pairs := func(p *scalar) (even, odd *value) {
		even, odd = b.deinterleave(b.load(p.at(0)), b.load(p.at(b.lanes)))
		b.advance(p, 2*b.lanes*word)
		return even, odd
	}
	b.countDown(n, b.lanes, func() {
		low, high := pairs(oldFields)
		lowSize, highSize := pairs(oldSizes)
		b.store(fields.at(0), b.apply(opOr, low, b.shiftLeft(high, b.masked(lowSize, 31))))
		b.store(sizes.at(0), b.addInt(lowSize, highSize))
		b.advance(fields, b.lanes*word)
		b.advance(sizes, b.lanes*word)
	})
}
