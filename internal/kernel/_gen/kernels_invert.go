package main

// The kernel of Griffin-Lim.

func init() {
	families = append(families, family{name: "invert", kernels: []kernel{{name: "magnitudeRows", body: magnitudeRows}}})
}

// magnitudeRows gives complex values new magnitudes, which lie in adjacent rows.
// For each it writes two rows: the real part minus the imaginary, and their sum.
//
// Header: the first row to write, the first magnitude. Record: the two parts.
func magnitudeRows(b *builder) {
	p := rowKernel(b)
	out, magnitudes := b.offsetBy(p.rows, p.table.at(0)), b.offsetBy(p.rows, p.table.at(1))
	b.countDown(p.count, 1, func() {
		re, im := b.load(p.rows.by(p.table.at(2))), b.load(p.rows.by(p.table.at(3)))
		power := b.mulAdd(re, re, b.mulAdd(im, im, b.constant(0x1p-100))) // never 0, nor subnormal
		gain := b.apply(opDiv, b.load(magnitudes.at(0)), b.apply(opSqrt, power))
		b.store(out.at(0), b.mul(b.sub(re, im), gain))
		b.store(out.at(b.lanes), b.mul(b.add(re, im), gain))
		b.advance(out, 2*b.lanes*word)
		b.advance(magnitudes, b.lanes*word)
		b.advance(p.table, 2*word)
	})
}
