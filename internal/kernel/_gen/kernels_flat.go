package main

import "math"

// The kernels on plain arrays. Their wrappers in the kernel package's flat.go
// say what each computes.

func init() {
	families = append(families, family{name: "flat", kernels: []kernel{
		{name: "sumSquares", body: sumSquares},
		{name: "largest", body: largest},
		{name: "fromInt16", body: fromInt16},
		{name: "fromInt32", body: fromInt32},
		{name: "pairSums", body: pairSums},
		{name: "mix", body: mix},
		{name: "products", body: products},
		{name: "rescale", body: rescale},
		{name: "logarithms", body: logarithms},
		{name: "powers", body: powers},
		{name: "controlGain", body: controlGain},
		{name: "moments", body: moments},
		{name: "standardize", body: standardize},
		{name: "transpose", body: transposeTiles},
		{name: "dots", body: dots},
	}})
}

func arrayKernel(b *builder) (dst, src, n *scalar) {
	return b.pointerParam("dst"), b.pointerParam("src"), b.intParam("n")
}

// held keeps a float parameter in a register.
func (b *builder) held(name string) *value { return b.variable(b.floatParam(name)) }

// mapElements stores f of each element of src.
func (b *builder) mapElements(dst, src, n *scalar, f func(*value) *value) {
	b.eachVector(n, func() { b.store(dst.at(0), f(b.load(src.at(0)))) }, dst, src)
}

// foldElements feeds an array to several accumulators and returns them combined.
func foldElements(b *builder, combine op, initial func() *value, feed func(accumulator *value, at address)) {
	src, n := b.pointerParam("src"), b.intParam("n")
	accumulators := b.variables(2*unrolled, initial())
	b.countDown(n, len(accumulators)*b.lanes, func() {
		for i, a := range accumulators {
			feed(a, src.at(i*b.lanes))
		}
		b.advance(src, len(accumulators)*b.lanes*word)
	})
	b.eachVector(n, func() { feed(accumulators[0], src.at(0)) }, src)
	b.result(b.across(combine, b.fold(combine, accumulators)))
}

func sumSquares(b *builder) {
	foldElements(b, opAdd, func() *value { return b.floatParam("start") }, func(sum *value, at address) {
		x := b.load(at)
		b.update(sum, opMulAdd, x, x, sum)
	})
}

func largest(b *builder) {
	foldElements(b, opMax, func() *value { return b.constant(math.Inf(-1)) }, func(peak *value, at address) {
		load := b.load
		if b.lanes == 1 {
			load = b.broadcast // zeros in the other lanes would count
		}
		b.update(peak, opMax, peak, load(at))
	})
}

func fromInt16(b *builder) {
	dst, src, n := arrayKernel(b)
	scale := b.held("scale")
	b.eachVector(n, func() {
		b.store(dst.at(0), b.mul(b.loadInt16(src.at(0)), scale))
		b.advance(src, 2*b.lanes)
	}, dst)
}

func fromInt32(b *builder) {
	dst, src, n := arrayKernel(b)
	scale := b.held("scale")
	b.mapElements(dst, src, n, func(x *value) *value { return b.mul(b.apply(opIntToFloat, x), scale) })
}

func pairSums(b *builder) {
	dst, src, n := arrayKernel(b)
	scale := b.held("scale")
	b.eachVector(n, func() {
		b.store(dst.at(0), b.mul(b.add(b.deinterleave(b.load(src.at(0)), b.load(src.at(b.lanes)))), scale))
	}, dst, src, src)
}

func mix(b *builder) {
	dst, src, n := arrayKernel(b)
	other, weight := b.pointerParam("other"), b.held("weight")
	b.eachVector(n, func() {
		b.store(dst.at(0), b.mulAdd(b.load(other.at(0)), weight, b.load(src.at(0))))
	}, dst, src, other)
}

func products(b *builder) {
	dst, src, n := arrayKernel(b)
	other := b.pointerParam("other")
	b.eachVector(n, func() { b.store(dst.at(0), b.mul(b.load(src.at(0)), b.load(other.at(0)))) }, dst, src, other)
}

func rescale(b *builder) {
	dst, src, n := arrayKernel(b)
	scale, offset, lo, hi := b.held("scale"), b.held("offset"), b.held("lo"), b.held("hi")
	b.mapElements(dst, src, n, func(x *value) *value { return b.min(b.max(b.mulAdd(x, scale, offset), lo), hi) })
}

func logarithms(b *builder) {
	dst, src, n := arrayKernel(b)
	addend, scale, offset, floor := b.held("addend"), b.held("scale"), b.held("offset"), b.held("floor")
	mirror := b.held("mirror")
	b.mapElements(dst, src, n, func(x *value) *value {
		x = b.max(x, b.mul(x, mirror))
		return b.logarithm(b.max(b.add(x, addend), b.constant(0x1p-126)), scale, offset, floor)
	})
}

func powers(b *builder) {
	dst, src, n := arrayKernel(b)
	addend, exponent, offset := b.held("addend"), b.held("exponent"), b.held("offset")
	b.mapElements(dst, src, n, func(x *value) *value { return b.add(b.power(b.add(x, addend), exponent), offset) })
}

func controlGain(b *builder) {
	dst, src, n := arrayKernel(b)
	levels := b.pointerParam("levels")
	smoothing, epsilon, exponent := b.held("smoothing"), b.held("epsilon"), b.held("exponent")
	b.eachVector(n, func() {
		x, level := b.load(src.at(0)), b.load(levels.at(0))
		level = b.mulAdd(smoothing, x, b.mulSub(smoothing, level, level))
		b.store(levels.at(0), level)
		b.store(dst.at(0), b.mul(x, b.power(b.add(level, epsilon), exponent)))
	}, dst, src, levels)
}

func moments(b *builder) {
	sumsOut, src, n := arrayKernel(b)
	squaresOut, frames, stride := b.pointerParam("squares"), b.intParam("frames"), b.intParam("stride")
	pivot := b.variable(b.constant(0))
	sums, squares := b.variables(unrolled, pivot), b.variables(unrolled, pivot)
	frame, left := b.copyOf(src), b.copyOf(frames)
	b.eachVector(n, func() {
		b.update(pivot, opMove, b.load(src.at(0)))
		for slot := range unrolled {
			b.update(sums[slot], opMove, b.constant(0))
			b.update(squares[slot], opMove, b.constant(0))
		}
		b.assign(frame, src)
		b.assign(left, frames)
		next := b.loadEvery(frame, stride)
		b.reduce(left, func(slot int) {
			x := b.sub(next(slot), pivot)
			b.update(sums[slot], opAdd, sums[slot], x)
			b.update(squares[slot], opMulAdd, x, x, squares[slot])
		}, func(int) {})
		b.store(sumsOut.at(0), b.fold(opAdd, sums))
		b.store(squaresOut.at(0), b.fold(opAdd, squares))
	}, sumsOut, squaresOut, src)
}

func standardize(b *builder) {
	data, means, scales := b.pointerParam("data"), b.pointerParam("means"), b.pointerParam("scales")
	frames, bands := b.intParam("frames"), b.intParam("bands")
	b.countDown(frames, 1, func() {
		mean, scale := b.copyOf(means), b.copyOf(scales)
		b.eachVector(b.copyOf(bands), func() {
			b.store(data.at(0), b.mul(b.sub(b.load(data.at(0)), b.load(mean.at(0))), b.load(scale.at(0))))
		}, data, mean, scale)
	})
}

// transposeTiles turns n squares that lie one below the other in src.
func transposeTiles(b *builder) {
	dst, src, n := arrayKernel(b)
	dstStride, srcStride := b.intParam("dstStride"), b.intParam("srcStride")
	b.countDown(n, 1, func() {
		b.transpose(b.loadEvery(src, srcStride), b.storeEvery(b.copyOf(dst), dstStride))
		b.advance(dst, b.lanes*word)
	})
}

// dots stores a vector of partial sums for each of n dot products of taps
// elements, a whole number of vectors.
//
// Record: the byte offsets into src and into weights.
func dots(b *builder) {
	dst, src, n := arrayKernel(b)
	weights, table, taps := b.pointerParam("weights"), b.pointerParam("table"), b.intParam("taps")
	b.countDown(n, 1, func() {
		x, w, left := b.offsetBy(src, table.at(0)), b.offsetBy(weights, table.at(1)), b.copyOf(taps)
		sums := b.variables(2, b.constant(0))
		for _, group := range [][]*value{sums, sums[:1]} {
			b.countDown(left, len(group)*b.lanes, func() {
				for i, sum := range group {
					b.update(sum, opMulAdd, b.load(x.at(i*b.lanes)), b.load(w.at(i*b.lanes)), sum)
				}
				b.advance(x, len(group)*b.lanes*word)
				b.advance(w, len(group)*b.lanes*word)
			})
		}
		b.store(dst.at(0), b.fold(opAdd, sums))
		b.advance(dst, b.lanes*word)
		b.advance(table, 2*word)
	})
}
