package transformers

import "github.com/melspec-go/melspec/internal/kernel"

// addTorchNoise sets dst to src plus deviation times torch.randn(len(src)), from
// a CPU generator seeded with that length.
//
// torch draws a word for each value. If the length is not whole groups, it draws
// one more group, which replaces the last values.
func addTorchNoise(set kernel.Set, dst, src []float32, deviation float32) {
	const group, state, block = kernel.GaussianGroup, kernel.TwisterWords, 256 * kernel.GaussianGroup
	n := len(src)
	if n < group { // too short for a frame
		copy(dst, src)
		return
	}
	words := kernel.SeedTwister(make([]uint32, state+block), uint32(n))
	// draw returns the next count words, and moves the state past them.
	drawn := 0
	draw := func(count int) []uint32 {
		copy(words, words[drawn:][:state])
		set.Twist(words[:state+count])
		drawn = count
		return words[state:][:count]
	}
	for done := 0; done < n; done += block {
		count := min(block, n-done)
		set.AddGaussians(dst[done:][:count/group*group], src[done:], draw(count), deviation)
	}
	if n%group != 0 {
		set.AddGaussians(dst[n-group:], src[n-group:], draw(group), deviation)
	}
}
