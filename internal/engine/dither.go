package engine

import (
	"math"
	"math/rand/v2"

	"github.com/melspec-go/melspec/internal/kernel"
)

// Dither is Gaussian noise that is added to each frame. It depends only on Seed
// and the frame's number. A Deviation of 0 turns it off.
type Dither struct {
	Deviation float64
	Seed      uint64
}

// noiseTables stand in for fresh Gaussian numbers, which would cost several
// times as much as the transform. A frame gets the sum of a stretch of each
// table, from random starts, so two frames get the same noise once in 2^26.
type noiseTables struct {
	seed   uint64
	tables [2][]float32
	weight float32
}

const noiseStarts = 1 << 13

// tables returns nil if d is off.
func (d Dither) tables(frameSize int) *noiseTables {
	if d.Deviation == 0 {
		return nil
	}
	n := &noiseTables{seed: d.Seed, weight: float32(d.Deviation / math.Sqrt2)}
	random := rand.New(rand.NewPCG(d.Seed, math.MaxUint64))
	for i := range n.tables {
		n.tables[i] = make([]float32, noiseStarts+frameSize)
		for j := range n.tables[i] {
			n.tables[i][j] = float32(random.NormFloat64())
		}
	}
	return n
}

func (n *noiseTables) addTo(set kernel.Set, frame []float32, t int64) {
	var random rand.PCG
	random.Seed(n.seed, uint64(t))
	for _, table := range n.tables {
		set.Mix(frame, frame, table[random.Uint64()%noiseStarts:], n.weight)
	}
}
