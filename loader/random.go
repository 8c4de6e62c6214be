package loader

import (
	"encoding/binary"
	"math/rand/v2"
)

// The uses of random numbers, which each have their own streams.
const (
	forOrder = iota
	forAudio
	forFeatures
)

// A generator gives a stream of random numbers for any key. Unlike PCG's,
// ChaCha8's streams are unrelated even when their keys are almost equal.
type generator struct {
	source rand.ChaCha8
	rand   *rand.Rand
}

func (g *generator) stream(seed uint64, epoch, item, use, place int) *rand.Rand {
	var key [32]byte
	for i, word := range [...]uint64{seed, uint64(epoch), uint64(item), uint64(use)<<32 | uint64(place)} {
		binary.LittleEndian.PutUint64(key[8*i:], word)
	}
	g.source.Seed(key)
	if g.rand == nil {
		g.rand = rand.New(&g.source)
	}
	return g.rand
}
