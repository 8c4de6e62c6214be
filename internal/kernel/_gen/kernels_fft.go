package main

// The FFT kernels work in place on rows: vectors that hold the same quantity
// for each of several frames. Each does count butterflies, whose rows lie
// stride bytes apart, and reads one record of a table for each.

var (
	realRadices    = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 23, 25, 29, 31, 32}
	complexRadices = []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 19}
	// These come with the power or the magnitude fused on. Radix 1 serves after
	// any other.
	lastRadices = []int{1, 4, 5, 7, 8, 10, 16, 25, 32}
)

func init() {
	list := []kernel{{name: "multiply", body: multiply}}
	for _, r := range realRadices {
		list = append(list, kernel{"realDFT", r, func(b *builder) { realDFT(b, r) }})
	}
	variants := func(plain, twiddled string, radices []int, finish finisher) {
		for _, r := range radices {
			list = append(list, kernel{plain, r, func(b *builder) { complexDFT(b, r, false, finish) }})
			if r > 1 {
				list = append(list, kernel{twiddled, r, func(b *builder) { complexDFT(b, r, true, finish) }})
			}
		}
	}
	variants("complexDFT", "twiddledDFT", complexRadices, keepComplex)
	variants("powerDFT", "twiddledPowerDFT", lastRadices, keepPower)
	variants("magnitudeDFT", "twiddledMagnitudeDFT", lastRadices, keepMagnitude)
	families = append(families, family{"fft", list})
}

// rowParams are the parameters that all kernels on rows share. Those that
// prefetch start at the address ahead and move on by gap.
type rowParams struct{ rows, table, count, stride, gap, ahead *scalar }

func rowKernel(b *builder) rowParams {
	return rowParams{b.pointerParam("rows"), b.pointerParam("table"), b.intParam("count"),
		b.intParam("stride"), b.intParam("gap"), b.intParam("ahead")}
}

// firstRow returns the address of the row that the record starts with.
func (b *builder) firstRow(p rowParams) *scalar {
	row := b.copyOf(p.rows)
	b.advanceBy(row, b.read(p.table.at(0)))
	return row
}

// realDFT weights r real rows and transforms them. The real and imaginary parts
// of outputs 0 to r/2 alternate in those rows and the next one or two. It
// prefetches a line for every two rows.
//
// Record: the first row, then r weights.
func realDFT(b *builder, r int) {
	p := rowKernel(b)
	b.countDown(p.count, 1, func() {
		row := b.firstRow(p)
		b.dft(r, func(i int) complexTerm {
			return complexTerm{re: termOf(b.mul(b.load(row.step(p.stride, i)), b.broadcast(p.table.at(1+i))))}
		}, func(k int, z complexTerm) {
			if 2*k <= r {
				keepComplex(b, row.step(p.stride, 2*k), row.step(p.stride, 2*k+1), address{}, z)
			}
			if 0 < k && 2*k <= r {
				b.prefetch(p.ahead, p.gap)
			}
		})
		b.advance(p.table, (1+r)*word)
	})
}

// complexDFT transforms r complex values. Each imaginary part lies gap bytes
// after the real one.
//
// Record: the first row; the offset for keepMagnitude; if twiddled, r-1 × (real,
// imaginary) factors for all inputs but the first.
func complexDFT(b *builder, r int, twiddled bool, finish finisher) {
	p := rowKernel(b)
	words := 2
	if twiddled {
		words = 2 * r
	}
	b.countDown(p.count, 1, func() {
		reRow := b.firstRow(p)
		imRow := b.copyOf(reRow)
		b.advanceBy(imRow, p.gap)
		b.dft(r, func(i int) complexTerm {
			re, im := b.load(reRow.step(p.stride, i)), b.load(imRow.step(p.stride, i))
			if twiddled && i > 0 {
				re, im = b.complexProduct(re, im, p.table, 2*i)
			}
			return complexTerm{termOf(re), termOf(im)}
		}, func(k int, z complexTerm) {
			finish(b, reRow.step(p.stride, k), imRow.step(p.stride, k), p.table.at(1), z)
		})
		b.advance(p.table, words*word)
	})
}

// A finisher stores one output of a butterfly.
type finisher func(b *builder, re, im, offset address, z complexTerm)

func keepComplex(b *builder, re, im, _ address, z complexTerm) {
	b.store(re, b.settle(z.re))
	b.store(im, b.settle(z.im))
}

func keepPower(b *builder, row, _, _ address, z complexTerm) {
	re, im := b.settle(z.re), b.settle(z.im)
	b.store(row, b.mulAdd(re, re, b.mul(im, im)))
}

func keepMagnitude(b *builder, row, _, offset address, z complexTerm) {
	re, im := b.settle(z.re), b.settle(z.im)
	b.store(row, b.apply(opSqrt, b.mulAdd(re, re, b.mulAdd(im, im, b.broadcast(offset)))))
}

// complexProduct multiplies by the number at words i and i+1 of the record.
func (b *builder) complexProduct(re, im *value, table *scalar, i int) (_, _ *value) {
	c, s := b.broadcast(table.at(i)), b.broadcast(table.at(i+1))
	return b.mulSub(im, s, b.mul(re, c)), b.mulAdd(re, s, b.mul(im, c))
}

// multiply scales complex rows.
//
// Record: the two rows to read, the two parts of the factor, the two rows to write.
func multiply(b *builder) {
	p := rowKernel(b)
	rows, table := p.rows, p.table
	b.countDown(p.count, 1, func() {
		re, im := b.complexProduct(b.load(rows.by(table.at(0))), b.load(rows.by(table.at(1))), table, 2)
		b.store(rows.by(table.at(4)), re)
		b.store(rows.by(table.at(5)), im)
		b.advance(table, 6*word)
	})
}
