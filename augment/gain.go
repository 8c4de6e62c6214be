package augment

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
)

// Gain changes a clip's level by a number of dB drawn evenly from MinDB to MaxDB.
type Gain struct{ MinDB, MaxDB float64 }

// Validate reports a setting that is out of range.
func (g Gain) Validate() error {
	return cmp.Or(checkRange("Gain.MinDB", g.MinDB, -maxDB, maxDB), checkRange("Gain.MaxDB", g.MaxDB, g.MinDB, maxDB))
}

// Apply scales a.
func (g Gain) Apply(a *melspec.Audio, random *rand.Rand) error {
	set, err := checkAudio(a)
	if err = cmp.Or(g.Validate(), err); err != nil {
		return err
	}
	scale(set, a.Samples, drawRatio(random, g.MinDB, g.MaxDB))
	return nil
}

func scale(set kernel.Set, samples []float32, ratio float64) {
	// Rescale would hide a NaN behind its limits, so this adds to zeros instead.
	for block := range slices.Chunk(samples, len(zeros)) {
		set.Mix(block, zeros[:], block, float32(ratio))
	}
}

var zeros [blockLength]float32
