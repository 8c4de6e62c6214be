package main

import "math"

// The filter bank of MPEG audio Layer III. The wrappers in the kernel package's
// mp3.go say what each kernel computes.

func init() {
	families = append(families, family{name: "mp3", kernels: []kernel{
		{name: "mp3LongBlock", body: mp3LongBlock},
		{name: "mp3ShortBlock", body: mp3ShortBlock},
		{name: "mp3Matrix", body: mp3Matrix},
		{name: "mp3Window", body: mp3Window},
		{name: "sumAndDifference", body: sumAndDifference},
		{name: "interleave", body: interleave},
	}})
}

const (
	mp3Subbands = 32
	mp3Lines    = 18 // of a subband in a granule
	mp3Taps     = 16 // of the window, for each sample
	// mp3Together is how many slots are windowed side by side. Their sums and
	// the values that they share fit in 16 registers.
	mp3Together = 6
)

// dct4 returns Σ x[k]·cos(π(2m+1)(2k+1)/4n) for each m, by a complex transform of half the size.
func (b *builder) dct4(n int, x func(int) term) []term {
	if n == 1 {
		return []term{x(0).times(math.Sqrt(0.5))}
	}
	rotate := func(z complexTerm, k, turns int) complexTerm {
		sin, cos := turn(k, turns)
		return b.minus(z.times(cos), z.timesI().times(sin))
	}
	y := make([]term, n)
	b.dft(n/2, func(k int) complexTerm {
		return rotate(complexTerm{x(2 * k), x(n - 1 - 2*k)}, k, 2*n)
	}, func(m int, z complexTerm) {
		z = rotate(z, 4*m+1, 8*n).conjugate()
		y[2*m], y[n-1-2*m] = z.re, z.im
	})
	return y
}

// dct2 returns Σ x[k]·cos(πm(2k+1)/2n) for each m. The size n is a power of two.
func (b *builder) dct2(x []term) []term {
	n := len(x)
	if n == 1 {
		return x
	}
	sums := make([]term, n/2)
	odd := b.dct4(n/2, func(k int) term {
		sums[k] = b.sum(x[k], x[n-1-k])
		return b.sum(x[k], x[n-1-k].times(-1))
	})
	var y []term
	for m, even := range b.dct2(sums) {
		y = append(y, even, odd[m])
	}
	return y
}

// unfold returns which output of dct4, and with what sign, is sample i of the
// 2n that the inverse MDCT of n lines has.
func unfold(i, n int) (m int, sign float64) {
	switch m = i + n/2; {
	case m < n:
		return m, 1
	case m < 2*n:
		return 2*n - 1 - m, -1
	default:
		return m - 2*n, -1
	}
}

// An mp3Block is the arguments of a kernel that has one subband in each lane.
type mp3Block struct {
	*builder
	slots, overlap, lines, table, count *scalar
}

func newMP3Block(b *builder) mp3Block {
	return mp3Block{
		b, b.pointerParam("slots"), b.pointerParam("overlap"), b.pointerParam("lines"),
		b.pointerParam("table"), b.intParam("count"),
	}
}

func (k mp3Block) eachSubband(body func()) {
	k.countDown(k.count, k.lanes, func() {
		body()
		for _, p := range []*scalar{k.slots, k.overlap, k.lines, k.table} {
			k.advance(p, k.lanes*word)
		}
	})
}

func (k mp3Block) row(p *scalar, i int) *value { return k.load(p.at(i * mp3Subbands)) }

// finish stores a slot, negating the odd subbands if it is odd too.
func (k mp3Block) finish(slot int, x *value) {
	if slot%2 == 1 {
		x = k.mul(x, k.row(k.table, 2*mp3Lines))
	}
	k.store(k.slots.at(slot*mp3Subbands), x)
}

// unaliased returns a line mixed with its mirror image in the nearer neighbouring subband.
func (k mp3Block) unaliased(i int) term {
	const reach = 8
	x, mirror := k.row(k.lines, i), (mp3Lines-1-i)*mp3Subbands
	switch {
	case i < reach:
		mirror--
	case i >= mp3Lines-reach:
		mirror++
	default:
		return termOf(x)
	}
	x = k.mul(x, k.row(k.table, 2*i))
	return termOf(k.mulAdd(k.load(k.lines.at(mirror)), k.row(k.table, 2*i+1), x))
}

func mp3LongBlock(b *builder) {
	k := newMP3Block(b)
	window := b.pointerParam("window")
	k.eachSubband(func() {
		y := b.dct4(mp3Lines, k.unaliased)
		for i := range mp3Lines / 2 {
			// Samples i and 17-i share one output, and so do the two that the next granule gets.
			m, _ := unfold(i, mp3Lines)
			now := b.settle(y[m])
			m, sign := unfold(mp3Lines+i, mp3Lines)
			later := b.settle(y[m].times(sign))
			for side, slot := range []int{i, mp3Lines - 1 - i} {
				combine := []op{opMulAdd, opMulSub}[side]
				k.finish(slot, b.apply(combine, now, b.broadcast(window.at(slot)), k.row(k.overlap, slot)))
				b.store(k.overlap.at(slot*mp3Subbands), b.mul(later, b.broadcast(window.at(mp3Lines+slot))))
			}
		}
	})
}

func mp3ShortBlock(b *builder) {
	const windows, n = 3, mp3Lines / 3
	k := newMP3Block(b)
	k.eachSubband(func() {
		var y [windows][]term
		for w := range y {
			y[w] = b.dct4(n, func(i int) term { return termOf(k.row(k.lines, windows*i+w)) })
		}
		// sample adds to x what the windows, which start at 6, 12 and 18, have at time t.
		sample := func(x term, t int) *value {
			for w := range y {
				if i := t - n*(w+1); i >= 0 && i < 2*n {
					m, sign := unfold(i, n)
					sin, _ := turn(2*i+1, 8*n)
					x = b.sum(x, y[w][m].times(sign*sin))
				}
			}
			return b.settle(x)
		}
		for slot := range mp3Lines {
			k.finish(slot, sample(termOf(k.row(k.overlap, slot)), slot))
			b.store(k.overlap.at(slot*mp3Subbands), sample(term{}, mp3Lines+slot))
		}
	})
}

// mp3Matrix works with one slot in each lane.
func mp3Matrix(b *builder) {
	const width = 2 * mp3Subbands
	dst, src, n := arrayKernel(b)
	b.countDown(n, b.lanes, func() {
		var x []term
		for first := 0; first < mp3Subbands; first += b.lanes {
			b.transpose(func(slot int) *value { return b.load(src.at(slot*mp3Subbands + first)) },
				func(_ int, v *value) { x = append(x, termOf(v)) })
		}
		y := append(b.dct2(x), term{})
		settled := map[term]*value{}
		// Beyond its 32 outputs the cosine transform repeats them, mirrored and negated.
		element := func(i int) *value {
			m := mp3Subbands/2 + i
			t := y[min(m, max(width-m, m-width))]
			if m > mp3Subbands {
				t = t.times(-1)
			}
			if settled[t] == nil {
				settled[t] = b.settle(t)
			}
			return settled[t]
		}
		for first := 0; first < width; first += b.lanes {
			b.transpose(func(i int) *value { return element(first + i) },
				func(slot int, v *value) { b.store(dst.at(slot*width+first), v) })
		}
		b.advance(src, b.lanes*mp3Subbands*word)
		b.advance(dst, b.lanes*width*word)
	})
}

// mp3Window works with consecutive samples in the lanes.
func mp3Window(b *builder) {
	const width = 2 * mp3Subbands
	dst, src, n := arrayKernel(b)
	window, columns := b.pointerParam("window"), b.intParam("columns")
	b.countDown(n, mp3Together, func() {
		b.countDown(b.copyOf(columns), b.lanes, func() {
			var sums [mp3Together]*value
			for half := range 2 {
				loaded := map[int]*value{}
				for age := half; age < mp3Taps; age += 2 {
					weight := b.load(window.at(age * mp3Subbands))
					for slot, sum := range sums {
						row := mp3Taps - 1 + slot - age
						if loaded[row] == nil {
							loaded[row] = b.load(src.at(row*width + half*mp3Subbands))
						}
						if sum == nil {
							sums[slot] = b.mul(weight, loaded[row])
						} else {
							sums[slot] = b.mulAdd(weight, loaded[row], sum)
						}
					}
				}
			}
			for slot, sum := range sums {
				b.store(dst.at(slot*mp3Subbands), sum)
			}
			for _, p := range []*scalar{dst, src, window} {
				b.advance(p, b.lanes*word)
			}
		})
		b.advance(dst, (mp3Together-1)*mp3Subbands*word)
		b.advance(src, (mp3Together*width-mp3Subbands)*word)
		b.advance(window, -mp3Subbands*word)
	})
}

func sumAndDifference(b *builder) {
	left, right, n := arrayKernel(b)
	b.eachVector(n, func() {
		x, y := b.load(left.at(0)), b.load(right.at(0))
		sum, difference := b.add(x, y), b.sub(x, y)
		b.store(left.at(0), sum)
		b.store(right.at(0), difference)
	}, left, right)
}

func interleave(b *builder) {
	dst, left, n := arrayKernel(b)
	right := b.pointerParam("right")
	b.eachVector(n, func() {
		x, y := b.interleave(b.load(left.at(0)), b.load(right.at(0)))
		b.store(dst.at(0), x)
		b.store(dst.at(b.lanes), y)
	}, dst, dst, left, right)
}
