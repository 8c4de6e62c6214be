package main

import "math"

// Polynomial degrees. The short logarithm is within 2e-5 dB, which is the
// spacing of float32 near 100 dB to within a few steps. Powers magnify the
// error of their logarithm, so they take the long one.
const (
	shortLogDegree = 5
	longLogDegree  = 8
	expDegree      = 6
)

// split returns e and m, 1 ≤ m < 2, such that x = m·2^e, for normal x > 0.
// Smaller x give e ≤ -127.
func (b *builder) split(x *value) (e, m *value) {
	if b.splitsFloats {
		return b.apply(opExponent, x), b.apply(opMantissa, x)
	}
	e = b.sub(b.apply(opIntToFloat, b.apply(opExponentDown, x)), b.constant(127))
	return e, b.apply(opOr, b.apply(opAnd, x, b.bits(1<<23-1)), b.constant(1))
}

// log2Factors returns f and q with f·q = log2(m), for 1 ≤ m < 2. Keeping the
// factor f apart makes the logarithm of a power of two exact.
func (b *builder) log2Factors(m *value, degree int) (f, q *value) {
	f = b.sub(m, b.constant(1))
	return f, b.polynomial(f, fit(func(f float64) float64 { return math.Log2(1+f) / f }, 0, 1, degree))
}

// logarithm returns max(scale·log2(x) + offset, floor).
func (b *builder) logarithm(x, scale, offset, floor *value) *value {
	e, m := b.split(x)
	f, q := b.log2Factors(m, shortLogDegree)
	return b.max(b.mulAdd(b.mulAdd(f, q, e), scale, offset), floor)
}

// power returns x^p for x ≥ 0. Results under 2^-126 come out near that, those
// over 2^127 at or above it, and 0 gives 0.
func (b *builder) power(x, p *value) *value {
	smallest := b.constant(0x1p-126)
	e, m := b.split(b.max(x, smallest))
	f, q := b.log2Factors(m, longLogDegree)
	// e times the upper half of p is exact, even without a fused multiply-add.
	upper := b.apply(opAnd, p, b.bits(0xfffff000))
	fraction := b.mulAdd(e, b.sub(p, upper), b.mul(b.mul(f, q), p))
	// Adding 1.5·2^23 rounds to an integer and leaves it in the low bits.
	rounder := b.constant(0x1.8p23)
	rounded := b.add(b.min(b.max(b.mulAdd(e, upper, fraction), b.constant(-125)), b.constant(127)), rounder)
	rest := b.add(b.mulAdd(e, upper, b.sub(rounder, rounded)), fraction)
	rest = b.min(b.max(rest, b.constant(-0.51)), b.constant(0.51))
	series := fit(func(r float64) float64 { return math.Expm1(r*math.Ln2) / r }, -0.51, 0.51, expDegree-1)
	scaled := b.apply(opAddInt, b.polynomial(rest, append([]float64{1}, series...)), b.apply(opExponentUp, rounded))
	return b.mul(scaled, b.mul(b.min(x, smallest), b.constant(0x1p126)))
}

// polynomial evaluates coefficients, lowest first, by Horner's rule.
func (b *builder) polynomial(x *value, coefficients []float64) *value {
	if len(coefficients) == 1 {
		return b.constant(coefficients[0])
	}
	return b.mulAdd(b.polynomial(x, coefficients[1:]), x, b.constant(coefficients[0]))
}

// fit returns the polynomial that meets f at the Chebyshev nodes of [lo, hi],
// which is close to the best of its degree.
func fit(f func(float64) float64, lo, hi float64, degree int) []float64 {
	nodes, c := make([]float64, degree+1), make([]float64, degree+1)
	for i := range nodes {
		nodes[i] = (lo+hi)/2 + (hi-lo)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(degree+1))
		c[i] = f(nodes[i])
	}
	// Newton's divided differences, then multiplied out.
	for order := 1; order <= degree; order++ {
		for i := degree; i >= order; i-- {
			c[i] = (c[i] - c[i-1]) / (nodes[i] - nodes[i-order])
		}
	}
	for order := degree - 1; order >= 0; order-- {
		for i := order; i < degree; i++ {
			c[i] -= nodes[order] * c[i+1]
		}
	}
	return c
}
