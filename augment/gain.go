package augment

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/melspec-go/melspec"
)

// Gain changes a clip's level by a number of dB drawn evenly from MinDB to MaxDB.
type Gain struct{ MinDB, MaxDB float64 }

// Apply scales a.
func (g Gain) Apply(a *melspec.Audio, random *rand.Rand) error {
	set, err := checkAudio(a)
	if err = cmp.Or(checkRange("Gain.MinDB", g.MinDB, -maxDB, maxDB), checkRange("Gain.MaxDB", g.MaxDB, g.MinDB, maxDB), err); err != nil {
		return err
	}
	// Rescale would hide a NaN behind its limits, so this adds to zeros instead.
	ratio := float32(drawRatio(random, g.MinDB, g.MaxDB))
	for block := range slices.Chunk(a.Samples, len(zeros)) {
		set.Mix(block, zeros[:], block, ratio)
	}
	return nil
}

var zeros [blockLength]float32
