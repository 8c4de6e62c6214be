package main

// The kernels for resampling. The kernel package's resample.go lays out their tables.

// placeStride is how many words apart the three lists that placeOutputs writes are.
const placeStride = 528

func init() {
	families = append(families, family{name: "resample", kernels: []kernel{
		{name: "firRows", body: firRows},
		{name: "placeOutputs", body: placeOutputs},
		{name: "cubicDots", body: func(b *builder) { cubicDots(b, false) }},
		{name: "shortCubicDots", body: func(b *builder) { cubicDots(b, true) }},
	}})
}

// firRows makes weighted sums of runs of adjacent rows, filterGroup at a time. It
// prefetches a line for each sum.
//
// Header: the first row to write. Record: the first row to read, n, and then a
// weight in each sum for each of 2n rows.
func firRows(b *builder) {
	p := rowKernel(b)
	out := b.offsetBy(p.rows, p.table.at(0))
	b.advance(p.table, word)
	b.countDown(p.count, 1, func() {
		row, pairs := b.offsetBy(p.rows, p.table.at(0)), b.entry(p.table.at(1))
		b.advance(p.table, 2*word)
		even, odd := b.variables(filterGroup, b.constant(0)), b.variables(filterGroup, b.constant(0))
		b.countDown(pairs, 1, func() {
			// Half the weights are loaded and half shuffled, so that neither holds up the arithmetic.
			x, y, weight := b.load(row.at(0)), b.load(row.at(b.lanes)), b.broadcastEach(p.table.at(filterGroup))
			for i := range filterGroup {
				b.update(even[i], opMulAdd, b.broadcast(p.table.at(i)), x, even[i])
				b.update(odd[i], opMulAdd, weight(i), y, odd[i])
			}
			b.advance(row, 2*b.lanes*word)
			b.advance(p.table, 2*filterGroup*word)
		})
		for i := range filterGroup {
			b.store(out.at(i*b.lanes), b.add(even[i], odd[i]))
			b.prefetch(p.ahead, p.gap)
		}
		b.advance(out, filterGroup*b.lanes*word)
	})
}

// roundDown returns the floor of x, or perhaps one less if x is whole.
func (b *builder) roundDown(x *value) *value {
	rounder := b.constant(0x1.8p23) // its neighbours are whole numbers
	return b.sub(b.add(b.sub(x, b.constant(0.5)), rounder), rounder)
}

// toInteger converts a whole number from 0 to 2^23-1.
func (b *builder) toInteger(x *value) *value {
	return b.apply(opAnd, b.add(x, b.constant(0x1p23)), b.bits(1<<23-1))
}

// placeOutputs takes n positions, each wholes[i] + fractions[i] + start. It lists
// the byte offset of each one's first input, counted from origin, the byte offset
// of its piece of the filter, and how far into that piece it lies.
func placeOutputs(b *builder) {
	dst, wholes, n := arrayKernel(b)
	fractions := b.pointerParam("fractions")
	origin, start, pieces, pieceBytes := b.held("origin"), b.held("start"), b.held("pieces"), b.held("pieceBytes")
	b.countDown(n, b.lanes, func() {
		fraction := b.add(b.load(fractions.at(0)), start)
		// The nudge keeps rounding from putting an output that lies on an input before it.
		carry := b.roundDown(b.add(fraction, b.constant(0x1p-22)))
		whole := b.add(b.sub(b.load(wholes.at(0)), origin), carry)
		b.store(dst.at(0), b.toInteger(b.mul(whole, b.constant(word))))
		place := b.mul(b.max(b.sub(fraction, carry), b.constant(0)), pieces)
		piece := b.roundDown(place)
		b.store(dst.at(placeStride), b.toInteger(b.mul(piece, pieceBytes)))
		b.store(dst.at(2*placeStride), b.sub(place, piece))
		for _, p := range []*scalar{dst, wholes, fractions} {
			b.advance(p, b.lanes*word)
		}
	})
}

// cubicDots computes n outputs from the lists of placeOutputs. n is a whole number
// of vectors. The taps are one vector and so many more, or none more if short.
func cubicDots(b *builder, short bool) {
	dst, src, n := arrayKernel(b)
	cubics, places, more := b.pointerParam("cubics"), b.pointerParam("places"), b.intParam("more")
	in, cubic := b.copyOf(src), b.copyOf(cubics)
	var left *scalar
	if !short {
		left = b.copyOf(more)
	}
	weights := func(x *value) *value {
		w := b.load(cubic.at(3 * b.lanes))
		for power := 2; power >= 0; power-- {
			w = b.mulAdd(w, x, b.load(cubic.at(power*b.lanes)))
		}
		return w
	}
	x := b.variable(b.constant(0))
	b.countDown(n, b.lanes, func() {
		sums := make([]*value, b.lanes)
		for i := range sums {
			b.emit(&instr{op: opOffsetScalar, s: in, t: src, addr: places.at(i)})
			b.emit(&instr{op: opOffsetScalar, s: cubic, t: cubics, addr: places.at(placeStride + i)})
			b.update(x, opMove, b.broadcast(places.at(2*placeStride+i)))
			sums[i] = b.variable(b.mul(weights(x), b.load(in.at(0))))
			if short {
				continue
			}
			b.assign(left, more)
			b.countDown(left, 1, func() {
				b.advance(in, b.lanes*word)
				b.advance(cubic, 4*b.lanes*word)
				b.update(sums[i], opMulAdd, weights(x), b.load(in.at(0)), sums[i])
			})
		}
		b.store(dst.at(0), b.totals(sums))
		b.advance(dst, b.lanes*word)
		b.advance(places, b.lanes*word)
	})
}

// totals returns the sum across vectors[i] in lane i.
func (b *builder) totals(vectors []*value) *value {
	for width := 1; len(vectors) > 1; width *= 2 {
		even, odd := opEvenLanes, opOddLanes
		if width >= blockLanes {
			even, odd = opEvenBlocks, opOddBlocks
		}
		var halved []*value
		for i := 0; i < len(vectors); i += 2 {
			halved = append(halved, b.add(b.apply(even, vectors[i], vectors[i+1]), b.apply(odd, vectors[i], vectors[i+1])))
		}
		vectors = halved
	}
	return vectors[0]
}
