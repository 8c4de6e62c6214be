package main

import "sync"

// The FFT kernels work on rows: vectors that hold the same quantity
// for each of several frames. Each does count butterflies, whose rows lie
// stride bytes apart, and reads one record of a table for each.

var (
	realRadices    = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 23, 25, 29, 31, 32, 40}
	complexRadices = []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 19}
	// These come with the power or the magnitude fused on. Radix 1 serves after
	// any other.
	lastRadices = []int{1, 4, 5, 7, 8, 10, 16, 20, 32}
)

func init() {
	list := []kernel{{name: "multiply", body: multiply}, {name: "twiddle", body: twiddle}}
	for _, r := range realRadices {
		list = append(list, kernel{name: "realDFT", radix: r, order: inputOrder(r), body: func(b *builder) { realDFT(b, r) }})
	}
	variants := func(plain, twiddled string, radices []int, finish finisher) {
		for _, r := range radices {
			list = append(list, kernel{name: plain, radix: r, body: func(b *builder) { complexDFT(b, r, false, finish) }})
			if r > 1 {
				list = append(list, kernel{name: twiddled, radix: r, body: func(b *builder) { complexDFT(b, r, true, finish) }})
			}
		}
	}
	variants("complexDFT", "twiddledDFT", complexRadices, keepComplex)
	variants("powerDFT", "twiddledPowerDFT", lastRadices, keepPower)
	variants("magnitudeDFT", "twiddledMagnitudeDFT", lastRadices, keepMagnitude)
	families = append(families, family{name: "fft", kernels: list})
}

// rowParams are the parameters that all kernels on rows share. Those that
// prefetch start at the address ahead and move on by gap.
type rowParams struct{ rows, table, count, stride, gap, ahead *scalar }

func rowKernel(b *builder) rowParams {
	return rowParams{b.pointerParam("rows"), b.pointerParam("table"), b.intParam("count"),
		b.intParam("stride"), b.intParam("gap"), b.intParam("ahead")}
}

// realDFT weights r real rows and transforms them. It writes the real and
// imaginary parts of outputs 0 to r/2 in turn, and prefetches a line for every
// two rows.
//
// Record: the first row to write, the r rows to read, their weights; both of
// those in inputOrder, so that neighbouring entries are read together.
func realDFT(b *builder, r int) {
	p := rowKernel(b)
	b.countDown(p.count, 1, func() {
		out, taken := b.offsetBy(p.rows, p.table.at(0)), 0
		b.dft(r, func(int) complexTerm {
			taken++
			return complexTerm{re: termOf(b.mul(b.load(p.rows.by(p.table.at(taken))), b.broadcast(p.table.at(r+taken))))}
		}, func(k int, z complexTerm) {
			if 2*k <= r {
				keepComplex(b, out.step(p.stride, 2*k), out.step(p.stride, 2*k+1), nil, z)
			}
			if 0 < k && 2*k <= r {
				b.prefetch(p.ahead, p.gap)
			}
		})
		b.advance(p.table, (1+2*r)*word)
	})
}

// inputOrder returns the order in which a transform takes its inputs.
func inputOrder(r int) (order []int) {
	b := newBuilder(target{lanes: 1})
	b.dft(r, func(i int) complexTerm {
		order = append(order, i)
		return complexTerm{}
	}, func(int, complexTerm) {})
	return order
}

// complexDFT transforms r complex values in place. Each imaginary part lies gap bytes
// after the real one.
//
// Record: the first row; the offset for squared; if twiddled, r-1 × (real,
// imaginary) factors for all inputs but the first.
func complexDFT(b *builder, r int, twiddled bool, finish finisher) {
	p := rowKernel(b)
	words := 2
	if twiddled {
		words = 2 * r
	}
	b.countDown(p.count, 1, func() {
		reRow := b.offsetBy(p.rows, p.table.at(0))
		imRow := b.copyOf(reRow)
		b.advanceBy(imRow, p.gap)
		offset := func() *value { return b.broadcast(p.table.at(1)) }
		if b.lanes > 1 {
			offset = sync.OnceValue(offset) // Go's compiler would spill it
		}
		b.dft(r, func(i int) complexTerm {
			re, im := b.load(reRow.step(p.stride, i)), b.load(imRow.step(p.stride, i))
			if twiddled && i > 0 {
				re, im = b.complexProduct(re, im, b.broadcast(p.table.at(2*i)), b.broadcast(p.table.at(2*i+1)))
			}
			return complexTerm{termOf(re), termOf(im)}
		}, func(k int, z complexTerm) {
			finish(b, reRow.step(p.stride, k), imRow.step(p.stride, k), offset(), z)
		})
		b.advance(p.table, words*word)
	})
}

// A finisher stores one output of a butterfly.
type finisher func(b *builder, re, im address, offset *value, z complexTerm)

func keepComplex(b *builder, re, im address, _ *value, z complexTerm) {
	b.store(re, b.settle(z.re))
	b.store(im, b.settle(z.im))
}

func keepPower(b *builder, row, _ address, offset *value, z complexTerm) {
	b.store(row, b.squared(z, offset))
}

func keepMagnitude(b *builder, row, _ address, offset *value, z complexTerm) {
	b.store(row, b.apply(opSqrt, b.squared(z, offset)))
}

// squared returns |z|² + offset.
func (b *builder) squared(z complexTerm, offset *value) *value {
	re, im := b.settle(z.re), b.settle(z.im)
	return b.mulAdd(re, re, b.mulAdd(im, im, offset))
}

func (b *builder) complexProduct(re, im, c, s *value) (_, _ *value) {
	return b.mulSub(im, s, b.mul(re, c)), b.mulAdd(re, s, b.mul(im, c))
}

// multiply scales complex values. It writes them stride bytes apart, with each
// imaginary part gap bytes after the real one.
//
// Header: the first row to write. Record: two rows, the two parts of the factor.
func multiply(b *builder) {
	p := rowKernel(b)
	out := b.offsetBy(p.rows, p.table.at(0))
	b.countDown(p.count, 1, func() {
		re, im := b.complexProduct(b.load(p.rows.by(p.table.at(1))), b.load(p.rows.by(p.table.at(2))),
			b.broadcast(p.table.at(3)), b.broadcast(p.table.at(4)))
		b.store(out.at(0), re)
		b.store(out.step(p.gap, 1), im)
		b.advanceBy(out, p.stride)
		b.advance(p.table, 4*word)
	})
}

// twiddle multiplies complex values in place, each lane by its own factor.
//
// Header: the first row. Record: a vector of real parts, and one of imaginary.
func twiddle(b *builder) {
	p := rowKernel(b)
	row := b.offsetBy(p.rows, p.table.at(0))
	b.countDown(p.count, 1, func() {
		re, im := b.complexProduct(b.load(row.at(0)), b.load(row.step(p.gap, 1)), b.load(p.table.at(1)), b.load(p.table.at(1+b.lanes)))
		b.store(row.at(0), re)
		b.store(row.step(p.gap, 1), im)
		b.advanceBy(row, p.stride)
		b.advance(p.table, 2*b.lanes*word)
	})
}
