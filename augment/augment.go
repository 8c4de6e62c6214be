// Package augment changes audio and features at random, for training.
//
// Each transform is plain settings with an Apply method, which works in place,
// takes all its randomness from the generator that it is given, and may be
// called from several goroutines at once. The methods are transforms for package
// loader, whose generators depend only on the seed, the epoch and the item.
//
// No transform clips: samples may end up beyond ±1.
package augment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
)

// Sometimes returns a transform that calls apply with a probability from 0 to 1.
func Sometimes[T any](probability float64, apply func(T, *rand.Rand) error) func(T, *rand.Rand) error {
	return func(clip T, random *rand.Rand) error {
		if err := checkRange("the probability", probability, 0, 1); err != nil || random.Float64() >= probability {
			return err
		}
		return apply(clip, random)
	}
}

// maxDB is past any use, and far from overflow.
const maxDB = 200

func checkRange[T int | float64](name string, value, lo, hi T) error {
	if lo <= value && value <= hi {
		return nil
	}
	return fmt.Errorf("augment: %s is %v; it must be from %v to %v", name, value, lo, hi)
}

// drawRatio returns a ratio of amplitudes, uniform in dB.
func drawRatio(random *rand.Rand, loDB, hiDB float64) float64 {
	return math.Pow(10, (loDB+(hiDB-loDB)*random.Float64())/20)
}

// checkAudio returns the kernels, if a is a valid clip.
func checkAudio(a *melspec.Audio) (kernel.Set, error) {
	switch {
	case len(a.Samples) == 0:
		return 0, melspec.ErrEmpty
	case a.Channels < 1 || len(a.Samples)%a.Channels != 0:
		return 0, fmt.Errorf("augment: %d samples do not divide into %d channels", len(a.Samples), a.Channels)
	}
	return kernel.Default()
}

// scratch is the memory that one call borrows.
type scratch struct{ in, out, all []float32 }

var scratches = sync.Pool{New: func() any { return new(scratch) }}
