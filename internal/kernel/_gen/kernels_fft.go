package main

// The FFT kernels work on rows: vectors that hold the same quantity for each
// of several frames. Each does count butterflies, reading the byte offsets of
// its rows, and its weights, from one record of a table after another.

var (
	realRadices    = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 23, 25, 29, 31, 32}
	complexRadices = []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 16}
	// These also come with the power or the magnitude fused on. Radix 1 serves
	// after all the others.
	lastRadices = []int{1, 4, 5, 7, 8, 10, 16}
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

// rowKernel declares the parameters that all kernels on rows share.
func rowKernel(b *builder) (rows, table, count *scalar) {
	return b.pointerParam("rows"), b.pointerParam("table"), b.intParam("count")
}

// realDFT weights r real rows and transforms them.
//
// Record: r × (row, weight), then r/2+1 × (real row, imaginary row) to write.
func realDFT(b *builder, r int) {
	rows, table, count := rowKernel(b)
	b.countDown(count, 1, func() {
		b.dft(r, func(i int) complexTerm {
			return complexTerm{re: termOf(b.mul(b.load(rows.by(table.at(2*i))), b.broadcast(table.at(2*i+1))))}
		}, func(k int, z complexTerm) {
			if 2*k <= r {
				keepComplex(b, rows.by(table.at(2*(r+k))), rows.by(table.at(2*(r+k)+1)), address{}, z)
			}
		})
		b.advance(table, 2*(r+r/2+1)*word)
	})
}

// complexDFT transforms r complex rows in place.
//
// Record: r × (real row, imaginary row); if twiddled, r-1 × (real, imaginary)
// factors for all inputs but the first; then the offset for keepMagnitude.
func complexDFT(b *builder, r int, twiddled bool, finish finisher) {
	rows, table, count := rowKernel(b)
	words := 2 * r
	if twiddled {
		words += 2 * (r - 1)
	}
	b.countDown(count, 1, func() {
		b.dft(r, func(i int) complexTerm {
			re, im := b.load(rows.by(table.at(2*i))), b.load(rows.by(table.at(2*i+1)))
			if twiddled && i > 0 {
				re, im = b.complexProduct(re, im, table, 2*(r+i-1))
			}
			return complexTerm{termOf(re), termOf(im)}
		}, func(k int, z complexTerm) {
			finish(b, rows.by(table.at(2*k)), rows.by(table.at(2*k+1)), table.at(words), z)
		})
		b.advance(table, (words+1)*word)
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
	rows, table, count := rowKernel(b)
	b.countDown(count, 1, func() {
		re, im := b.complexProduct(b.load(rows.by(table.at(0))), b.load(rows.by(table.at(1))), table, 2)
		b.store(rows.by(table.at(4)), re)
		b.store(rows.by(table.at(5)), im)
		b.advance(table, 6*word)
	})
}
