package augment

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// Noise adds noise at a signal-to-noise ratio drawn evenly from MinSNR to
// MaxSNR, in dB. The ratio is exact, between the mean squares of the whole clip
// and of what is added. Every channel gets the same noise. Nothing is added to
// silence, or where the noise is silent.
type Noise struct {
	MinSNR, MaxSNR float64
	// Clips holds recordings to draw from. One is played from a random place,
	// looped if need be, as mono at the clip's rate. They are never changed.
	// Without any, the noise is white and Gaussian.
	Clips []melspec.Audio
}

// Apply adds noise to a.
func (n Noise) Apply(a *melspec.Audio, random *rand.Rand) error {
	set, err := checkAudio(a)
	if err = cmp.Or(checkRange("Noise.MinSNR", n.MinSNR, -maxDB, maxDB), checkRange("Noise.MaxSNR", n.MaxSNR, n.MinSNR, maxDB), err); err != nil {
		return err
	}
	w := scratches.Get().(*scratch)
	defer scratches.Put(w)
	ratio, length := drawRatio(random, n.MinSNR, n.MaxSNR), len(a.Samples)/a.Channels
	var noise []float32
	if len(n.Clips) == 0 {
		noise = w.white(set, length, random)
	} else {
		i := random.IntN(len(n.Clips))
		if noise, err = w.excerpt(&n.Clips[i], length, a.SampleRate, random); err != nil {
			// Wrapping it would pass for a fault of the clip, which a loader may skip.
			return fmt.Errorf("augment: Noise.Clips[%d]: %s", i, err.Error())
		}
	}
	weight := math.Sqrt(meanSquare(set, a.Samples)/meanSquare(set, noise)) / ratio
	if !(weight < math.MaxFloat32) {
		return nil // the noise is silent, or the clip has a sample that a Processor will refuse
	}
	if a.Channels == 1 {
		set.Mix(a.Samples, a.Samples, noise, float32(weight))
		return nil
	}
	for i, x := range noise {
		for c := range a.Channels {
			a.Samples[i*a.Channels+c] += x * float32(weight)
		}
	}
	return nil
}

// blockLength keeps a float32 sum accurate, and a block in cache.
const blockLength = 1024

func meanSquare(set kernel.Set, samples []float32) float64 {
	sum := 0.0
	for block := range slices.Chunk(samples, blockLength) {
		sum += float64(set.SumSquares(block))
	}
	return sum / float64(len(samples))
}

// gaussians is a fixed table. Its second half negates its first, so its mean is 0.
var gaussians = sync.OnceValue(func() []float32 {
	random, table := rand.New(rand.NewPCG(1, 2)), make([]float32, 1<<17)
	for i := range len(table) / 2 {
		table[i] = float32(random.NormFloat64())
		table[len(table)-1-i] = -table[i]
	}
	return table
})

// white makes each block the sum of two random stretches of a table, since
// drawing every sample would take longer than decoding the clip and its features.
func (w *scratch) white(set kernel.Set, length int, random *rand.Rand) []float32 {
	table := gaussians()
	w.out = rawfloat.Resize(w.out, length)
	for block := range slices.Chunk(w.out, blockLength) {
		sign := float32(2*random.IntN(2) - 1)
		set.Mix(block, table[random.IntN(len(table)-blockLength):], table[random.IntN(len(table)-blockLength):], sign)
	}
	return w.out
}

// excerpt returns length mono samples of a recording at the given rate.
func (w *scratch) excerpt(recording *melspec.Audio, length, rate int, random *rand.Rand) ([]float32, error) {
	if _, err := checkAudio(recording); err != nil {
		return nil, err
	}
	resampler, err := melspec.NewResampler(recording.SampleRate, rate, melspec.ResampleKaiser)
	if err != nil {
		return nil, err
	}
	channels, have := recording.Channels, len(recording.Samples)/recording.Channels
	need := int64(length)*int64(recording.SampleRate)/int64(rate) + 1
	if need > melspec.MaxValues/int64(channels) {
		return nil, fmt.Errorf("%d samples of it would be needed; the limit is %d", need, int64(melspec.MaxValues)/int64(channels))
	}
	// A recording that is long enough is not looped, which would make a click.
	starts := have
	if need <= int64(have) {
		starts = have - int(need) + 1
	}
	w.all = rawfloat.Resize(w.all, int(need)*channels)
	for done := copy(w.all, recording.Samples[random.IntN(starts)*channels:]); done < len(w.all); {
		done += copy(w.all[done:], recording.Samples)
	}
	if w.in, err = melspec.Downmix(w.in, melspec.Audio{Samples: w.all, SampleRate: recording.SampleRate, Channels: channels}); err != nil {
		return nil, err
	}
	if w.out, err = resampler.Resample(w.out, w.in); err != nil {
		return nil, err
	}
	return w.out[:length], nil
}
