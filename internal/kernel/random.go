package kernel

// The kernels that draw the Gaussian noise of torch.randn on a CPU.

const (
	// TwisterWords is the size of the Mersenne Twister's state.
	TwisterWords = 624
	// GaussianGroup is how many Gaussian values torch makes at a time.
	GaussianGroup = 16
)

// Twist continues the sequence of MT19937, before its tempering, from the first
// TwisterWords of words to their end.
func (s Set) Twist(words []uint32) {
	randomKernels[s.narrow()].twist(first(words), len(words[TwisterWords:]))
}

// AddGaussians sets dst, which is whole groups, to src plus Gaussian noise from as
// many words of Twist. It is the Box-Muller transform on the low 24 bits of each
// tempered word: the first half of a group gives the radii and the second the
// angles, and the results are the cosines and then the sines.
func (s Set) AddGaussians(dst, src []float32, words []uint32, deviation float32) {
	randomKernels[s.narrow()].addGaussians(first(dst), span(src, len(dst)), len(dst), span(words, len(dst)), deviation)
}

// SeedTwister sets the first TwisterWords of words from seed, and returns words.
func SeedTwister(words []uint32, seed uint32) []uint32 {
	for i := range words[:TwisterWords] {
		words[i] = seed
		seed = 1812433253*(seed^seed>>30) + uint32(i+1)
	}
	return words
}
