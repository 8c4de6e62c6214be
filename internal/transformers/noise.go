package transformers

import (
	"math"
	"sync"

	"github.com/melspec-go/melspec/internal/kernel"
)

// addTorchNoise sets dst to src plus deviation times torch.randn(len(src)), from
// a CPU generator seeded with that length.
//
// torch takes 24 bits of each word of a Mersenne Twister, and turns groups of 16
// into Gaussian values by the Box-Muller transform: the first 8 give radii and
// the rest angles. If the length is not a multiple of 16, one more group
// replaces the last 16 values.
func addTorchNoise(set kernel.Set, dst, src []float32, deviation float32) {
	n := len(src)
	if n < group { // too short for a frame
		copy(dst, src)
		return
	}
	t := newTwister(uint32(n))
	var noise [twisterWords]float32
	for done := 0; done < n; done += twisterWords {
		t.next()
		gaussians(set, noise[:], t.words[:])
		set.Mix(dst[done:min(done+twisterWords, n)], src[done:], noise[:], deviation)
	}
	if n%group != 0 {
		used := (n-1)%twisterWords + 1
		words := append(make([]uint32, 0, twisterWords+group), t.words[used:]...)
		t.next()
		gaussians(set, noise[:group], append(words, t.words[:group]...))
		set.Mix(dst[n-group:], src[n-group:], noise[:], deviation)
	}
}

const (
	group       = 16
	uniformBits = 24
	// The first angleBits of an angle are looked up, and the rest move along the
	// tangent. That is right to 2e-6, and many times faster than a sine and a cosine.
	angleBits = 12
	restBits  = uniformBits - angleBits
)

var directions = sync.OnceValue(func() *[1 << angleBits][2]float32 {
	table := new([1 << angleBits][2]float32)
	for i := range table {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / (1 << angleBits))
		table[i] = [2]float32{float32(cos), float32(sin)}
	}
	return table
})

// gaussians fills dst, whole groups of at most twisterWords values, from as many words.
func gaussians(set kernel.Set, dst []float32, words []uint32) {
	const half, bits = group / 2, 1<<uniformBits - 1
	var buffer [twisterWords / 2]float32
	radii := buffer[:len(dst)/2]
	for i := range radii {
		radii[i] = float32(int32(1<<uniformBits-words[i+i&^(half-1)]&bits)) / (1 << uniformBits)
	}
	set.Log(radii, radii, kernel.Log{Scale: -2 * math.Ln2, Floor: 1e-30}, false)
	set.Power(radii, radii, 0, 0.5, 0)
	table := directions()
	for start := 0; start < len(dst); start += group {
		out, angles, radii := (*[group]float32)(dst[start:]), (*[half]uint32)(words[start+half:]), (*[half]float32)(radii[start/2:])
		for i, radius := range radii {
			direction := &table[angles[i]&bits>>restBits]
			x, y := radius*direction[0], radius*direction[1]
			rest := float32(int32(angles[i]%(1<<restBits))) * (2 * math.Pi / (1 << uniformBits))
			out[i], out[i+half] = x-rest*y, y+rest*x
		}
	}
}

const twisterWords = 624

// A twister is Matsumoto and Nishimura's MT19937. It gives a whole state's worth
// of words at a time, which is faster than gonum's word for each call.
type twister struct{ state, words [twisterWords]uint32 }

func newTwister(seed uint32) *twister {
	t := new(twister)
	for i := range t.state {
		t.state[i] = seed
		seed = 1812433253*(seed^seed>>30) + uint32(i+1)
	}
	return t
}

func (t *twister) next() {
	const ahead = 397
	s := &t.state
	step := func(i, following, far int) {
		y := s[i]&0x80000000 | s[following]&0x7fffffff
		y = s[far] ^ y>>1 ^ -(y&1)&0x9908b0df
		s[i] = y
		y ^= y >> 11
		y ^= y << 7 & 0x9d2c5680
		y ^= y << 15 & 0xefc60000
		t.words[i] = y ^ y>>18
	}
	for i := range twisterWords - ahead {
		step(i, i+1, i+ahead)
	}
	for i := twisterWords - ahead; i < twisterWords-1; i++ {
		step(i, i+1, i+ahead-twisterWords)
	}
	step(twisterWords-1, 0, ahead-1)
}
