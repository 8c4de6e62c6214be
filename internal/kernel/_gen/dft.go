package main

import (
	"math"
	"slices"
)

// A term is scale·v. The multiplication is put off until the term is added to
// another, where it costs nothing as part of a multiply-add. The zero term has
// no value, so a real input simplifies a complex transform by itself.
type term struct {
	v     *value
	scale float64
}

func termOf(v *value) term { return term{v, 1} }

func (t term) times(k float64) term {
	if k == 0 {
		return term{}
	}
	return term{t.v, snap(t.scale * k)}
}

// snap removes the rounding error from a number that should be 0 or ±1.
func snap(x float64) float64 {
	if whole := math.Round(x); math.Abs(x-whole) < 1e-12 {
		return whole
	}
	return x
}

// sum adds terms with one instruction, keeping a scale of 1 if it can.
func (b *builder) sum(x, y term) term {
	if x.v == nil {
		return y
	}
	if y.v == nil {
		return x
	}
	if x.scale != 1 && (y.scale == 1 || x.scale != -1 && math.Abs(y.scale) > math.Abs(x.scale)) {
		x, y = y, x
	}
	switch ratio := snap(y.scale / x.scale); {
	case ratio == 1:
		x.v = b.add(x.v, y.v)
	case ratio == -1:
		x.v = b.sub(x.v, y.v)
	case ratio > 0:
		x.v = b.mulAdd(y.v, b.constant(ratio), x.v)
	default:
		x.v = b.mulSub(y.v, b.constant(-ratio), x.v)
	}
	return x
}

// settle performs the multiplication that t has put off.
func (b *builder) settle(t term) *value {
	switch {
	case t.v == nil:
		return b.constant(0)
	case t.scale == 1:
		return t.v
	case t.scale == -1 && t.v.def.op == opSub:
		return b.sub(t.v.def.args[1], t.v.def.args[0])
	case t.scale == -1 && t.v.def.op == opMulAdd:
		return b.apply(opMulAddNegated, t.v.def.args...)
	case t.scale == -1 && t.v.def.op == opMulSub:
		return b.apply(opMulSubNegated, t.v.def.args...)
	default:
		return b.mul(t.v, b.constant(t.scale))
	}
}

type complexTerm struct{ re, im term }

func (z complexTerm) times(k float64) complexTerm { return complexTerm{z.re.times(k), z.im.times(k)} }
func (z complexTerm) timesI() complexTerm         { return complexTerm{z.im.times(-1), z.re} }
func (z complexTerm) conjugate() complexTerm      { return complexTerm{z.re, z.im.times(-1)} }

func (b *builder) plus(x, y complexTerm) complexTerm {
	return complexTerm{b.sum(x.re, y.re), b.sum(x.im, y.im)}
}

func (b *builder) minus(x, y complexTerm) complexTerm { return b.plus(x, y.times(-1)) }

// turn returns the sine and cosine of k/n of a full turn.
func turn(k, n int) (sin, cos float64) {
	sin, cos = math.Sincos(2 * math.Pi * float64(k%n) / float64(n))
	return snap(sin), snap(cos)
}

// dft states the forward transform of size n. It asks for every input before
// it gives any output, so a kernel may work in place.
func (b *builder) dft(n int, in func(int) complexTerm, out func(int, complexTerm)) {
	r := firstRadix(n)
	switch {
	case n == 1:
		out(0, in(0))
	case n == 2:
		x, y := in(0), in(1)
		out(0, b.plus(x, y))
		out(1, b.minus(x, y))
	case r == n:
		b.primeDFT(n, in, out)
	default:
		b.splitDFT(r, n/r, in, out)
	}
}

// firstRadix returns the factor of n to transform by first: a whole prime
// power if others remain, since coprime factors need no twiddles.
func firstRadix(n int) int {
	prime := smallestPrime(n)
	power := prime
	for n%(power*prime) == 0 {
		power *= prime
	}
	switch {
	case power < n:
		return power
	case n > 4 && prime == 2:
		return 4
	default:
		return prime
	}
}

func smallestPrime(n int) int {
	prime := 2
	for prime < n && n%prime != 0 {
		prime++
	}
	return prime
}

// splitDFT does m transforms of size r and then r of size m: Good–Thomas if
// the two are coprime, and Cooley–Tukey if not.
func (b *builder) splitDFT(r, m int, in func(int) complexTerm, out func(int, complexTerm)) {
	n, coprime := r*m, m%smallestPrime(r) != 0
	parts := make([][]complexTerm, r)
	for j := range m {
		first := j
		if coprime {
			first = j * r
		}
		b.dft(r, func(i int) complexTerm { return in((first + i*m) % n) },
			func(q int, z complexTerm) { parts[q] = append(parts[q], z) })
	}
	// The spectrum of a real input is symmetric, so half the parts give it all.
	symmetric := !slices.ContainsFunc(parts[0], func(z complexTerm) bool { return z.im.v != nil })
	for q, part := range parts {
		if symmetric && 2*q > r {
			break
		}
		b.dft(m, func(j int) complexTerm {
			if coprime {
				return part[j]
			}
			sin, cos := turn(j*q, n)
			return b.minus(part[j].times(cos), part[j].timesI().times(sin))
		}, func(i int, z complexTerm) {
			k := q + r*i
			for coprime && k%m != i {
				k = (k + r) % n
			}
			out(k, z)
			if symmetric && 2*q%r != 0 {
				out(n-k, z.conjugate())
			}
		})
	}
}

// primeDFT pairs each input and output with its mirror image, which quarters
// the work of the plain sum.
func (b *builder) primeDFT(n int, in func(int) complexTerm, out func(int, complexTerm)) {
	first := in(0)
	var others complexTerm
	sums, differences := make([]complexTerm, n/2+1), make([]complexTerm, n/2+1)
	for j := 1; j <= n/2; j++ {
		x, y := in(j), in(n-j)
		sums[j], differences[j] = b.plus(x, y), b.minus(x, y)
		others = b.plus(others, sums[j])
	}
	out(0, b.plus(first, others))
	// For size 5 the two cosines are -1/4 ± √5/4, which saves multiplications.
	middle, spread := b.plus(first, others.times(-0.25)), b.minus(sums[1], sums[n/2])
	for k := 1; k <= n/2; k++ {
		even, odd := first, complexTerm{}
		for j := 1; j <= n/2; j++ {
			sin, cos := turn(j*k, n)
			even = b.plus(even, sums[j].times(cos))
			odd = b.plus(odd, differences[j].times(sin))
		}
		if n == 5 {
			even = b.plus(middle, spread.times(float64(3-2*k)*math.Sqrt(5)/4))
		}
		out(k, b.minus(even, odd.timesI()))
		out(n-k, b.plus(even, odd.timesI()))
	}
}
