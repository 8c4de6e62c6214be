package main

import "math"

// The kernels that draw torch's Gaussian noise. Their wrappers in the kernel
// package's random.go say what each computes. The twister's constants are from
// Matsumoto and Nishimura's paper of 1998.

const (
	twisterWords  = 624
	twisterMiddle = 397
	gaussianGroup = 16
	uniformBits   = 24
)

func init() {
	families = append(families, family{name: "random", narrow: true, kernels: []kernel{
		{name: "twist", body: twist},
		{name: "addGaussians", body: addGaussians},
	}})
}

func (b *builder) masked(x *value, mask uint32) *value { return b.apply(opAnd, x, b.bits(mask)) }
func (b *builder) xor(x, y *value) *value              { return b.apply(opXor, x, y) }
func (b *builder) down(x *value, n uint32) *value      { return b.shiftRight(x, b.rightBy(b.bits(n))) }

// twist can make a vector of words at once, since none depends on the 226 before it.
func twist(b *builder) {
	words, n := b.pointerParam("words"), b.intParam("n")
	b.eachVector(n, func() {
		oldest := b.load(words.at(0))
		y := b.xor(oldest, b.masked(b.xor(oldest, b.load(words.at(1))), 1<<31-1)) // its top bit, and the rest of the next word
		ifOdd := b.masked(b.subInt(b.bits(0), b.masked(y, 1)), 0x9908b0df)
		b.store(words.at(twisterWords), b.xor(b.xor(b.load(words.at(twisterMiddle)), b.down(y, 1)), ifOdd))
	}, words)
}

// uniform tempers a word of the twister, and returns its low bits as a number in [0, 1).
func (b *builder) uniform(y *value) *value {
	y = b.xor(y, b.down(y, 11))
	y = b.xor(y, b.masked(b.shiftLeft(y, b.bits(7)), 0x9d2c5680))
	y = b.xor(y, b.masked(b.shiftLeft(y, b.bits(15)), 0xefc60000))
	y = b.xor(y, b.down(y, 18))
	return b.mul(b.apply(opIntToFloat, b.masked(y, 1<<uniformBits-1)), b.constant(1.0/(1<<uniformBits)))
}

func addGaussians(b *builder) {
	const half, sineDegree = gaussianGroup / 2, 4
	// Each is a polynomial in t², for t within ±½.
	cosine := fit(func(square float64) float64 { return math.Cos(math.Pi * math.Sqrt(square)) }, 0, 0.25, sineDegree)
	sineOverT := fit(func(square float64) float64 { return math.Sin(math.Pi*math.Sqrt(square)) / math.Sqrt(square) }, 0, 0.25, sineDegree)

	dst, src, n := arrayKernel(b)
	words, deviation := b.pointerParam("words"), b.held("deviation")
	b.countDown(n, gaussianGroup, func() {
		for i := 0; i < half; i += b.lanes {
			e, m := b.split(b.sub(b.constant(1), b.uniform(b.load(words.at(i)))))
			f, q := b.log2Factors(m, longLogDegree)
			radius := b.apply(opSqrt, b.max(b.mul(b.mulAdd(f, q, e), b.constant(-2*math.Ln2)), b.constant(0)))
			radius = b.mul(radius, deviation)

			// The angle is π + 2πt, so its cosine is s² - c² and its sine -2sc, with s and c those of πt.
			t := b.sub(b.uniform(b.load(words.at(half+i))), b.constant(0.5))
			square := b.mul(t, t)
			s, c := b.mul(t, b.polynomial(square, sineOverT)), b.polynomial(square, cosine)
			b.store(dst.at(i), b.mulAdd(radius, b.mulSub(c, c, b.mul(s, s)), b.load(src.at(i))))
			b.store(dst.at(half+i), b.mulSub(b.add(radius, radius), b.mul(s, c), b.load(src.at(half+i))))
		}
		for _, p := range []*scalar{dst, src, words} {
			b.advance(p, gaussianGroup*word)
		}
	})
}
