package augment_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/augment"
	_ "github.com/melspec-go/melspec/internal/seeded"
)

type audioTransform = func(*melspec.Audio, *rand.Rand) error

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// tones has one frequency in each channel.
func tones(length, rate int, hertz ...float64) melspec.Audio {
	a := melspec.Audio{SampleRate: rate, Channels: len(hertz)}
	for i := range length {
		for _, f := range hertz {
			a.Samples = append(a.Samples, float32(0.5*math.Cos(2*math.Pi*f*float64(i)/float64(rate))))
		}
	}
	return a
}

func applied(t require.TestingT, transform audioTransform, a melspec.Audio, seed uint64) melspec.Audio {
	a.Samples = slices.Clone(a.Samples)
	require.NoError(t, transform(&a, seeded(seed)))
	return a
}

func added(after, before melspec.Audio) []float32 {
	difference := slices.Clone(after.Samples)
	for i, x := range before.Samples {
		difference[i] -= x
	}
	return difference
}

// correlation returns the mean product of samples that are lag apart.
func correlation(samples []float32, lag int) (mean float64) {
	for i, x := range samples[lag:] {
		mean += float64(x) * float64(samples[i]) / float64(len(samples)-lag)
	}
	return mean
}

func level(samples []float32) float64 { return 10 * math.Log10(correlation(samples, 0)) }

func TestGain(t *testing.T) {
	a := tones(3001, 16000, 440, 100)
	for i, x := range applied(t, augment.Gain{MinDB: 20, MaxDB: 20}.Apply, a, 1).Samples {
		require.Equal(t, 10*a.Samples[i], x)
	}
	var gains []float64
	for seed := range uint64(200) {
		gains = append(gains, level(applied(t, augment.Gain{MinDB: -12, MaxDB: 4}.Apply, a, seed).Samples)-level(a.Samples))
	}
	slices.Sort(gains)
	assert.InDeltaSlice(t, []float64{-12, -4, 4}, []float64{gains[0], gains[100], gains[199]}, 1.5)
	assert.True(t, gains[0] >= -12 && gains[199] <= 4)
}

func TestSpeedMovesLengthAndPitch(t *testing.T) {
	for _, hertz := range [][]float64{{1000}, {1000, 300, 2500}} {
		for factor, length := range map[float64]int{0.9: 8889, 1: 8000, 1.1: 7273, 1.037: 7715} {
			got := applied(t, augment.Speed{Factors: []float64{factor}}.Apply, tones(8000, 16000, hertz...), 1)
			moved := slices.Clone(hertz)
			for i := range moved {
				moved[i] *= factor
			}
			want := tones(length, 16000, moved...)
			require.Len(t, got.Samples, len(want.Samples))
			assert.Equal(t, 16000, got.SampleRate)
			// The filter rings at the ends, where the tone starts and stops.
			assert.Less(t, level(added(got, want)[300*len(hertz):(length-300)*len(hertz)]), -100.0)
		}
	}
}

func TestSpeedDrawsEachFactor(t *testing.T) {
	counts := map[int]int{}
	for seed := range uint64(300) {
		speed := augment.Speed{Factors: []float64{0.5, 1, 2}, Filter: melspec.ResampleHann}
		counts[len(applied(t, speed.Apply, tones(100, 8000, 1), seed).Samples)]++
	}
	assert.InDeltaMapValues(t, map[int]int{200: 100, 100: 100, 50: 100}, counts, 30)
}

func TestNoiseHasItsRatio(t *testing.T) {
	recordings := [][]melspec.Audio{nil, {tones(50, 16000, 70)}, {tones(9000, 44100, 70, 90), tones(700, 8000, 50)}}
	rapid.Check(t, func(t *rapid.T) {
		a := tones(rapid.IntRange(20, 5000).Draw(t, "length"), 16000, []float64{440, 100, 7}[:rapid.IntRange(1, 3).Draw(t, "channels")]...)
		snr := rapid.Float64Range(-20, 40).Draw(t, "snr")
		noise := augment.Noise{MinSNR: snr, MaxSNR: snr, Clips: rapid.SampledFrom(recordings).Draw(t, "clips")}
		seed := rapid.Uint64().Draw(t, "seed")
		got := applied(t, noise.Apply, a, seed)
		assert.InDelta(t, snr, level(a.Samples)-level(added(got, a)), 0.001)
		assert.Equal(t, got, applied(t, noise.Apply, a, seed))
	})
	assert.Equal(t, tones(50, 16000, 70), recordings[1][0])
}

func TestDefaultNoiseIsWhiteAndGaussian(t *testing.T) {
	const length = 200_000
	a := tones(length, 16000, 0)
	noise := added(applied(t, augment.Noise{}.Apply, a, 1), a)
	power, chance := correlation(noise, 0), 5/math.Sqrt(length) // five deviations
	for _, lag := range []int{1, 2, 3, 160, 1023, 1024, 2048, 1 << 16} {
		assert.InDelta(t, 0, correlation(noise, lag)/power, chance, "lag %d", lag)
	}
	var mean, kurtosis float64
	for _, x := range noise {
		mean += float64(x) / math.Sqrt(power) / length
		kurtosis += math.Pow(float64(x), 4) / (power * power) / length
	}
	assert.InDelta(t, 0, mean, chance)
	assert.InDelta(t, 3, kurtosis, chance*math.Sqrt(24))
	assert.NotEqual(t, noise[:9], added(applied(t, augment.Noise{}.Apply, a, 2), a)[:9])
}

func TestRecordedNoiseKeepsItsPitch(t *testing.T) {
	a := tones(16000, 16000, 0)
	noise := added(applied(t, augment.Noise{Clips: []melspec.Audio{tones(4800, 48000, 1000)}}.Apply, a, 1), a)
	assert.InDelta(t, -1, correlation(noise, 8)/correlation(noise, 0), 0.01, "half a period is 8 samples")
}

func TestSilenceGetsNoNoise(t *testing.T) {
	silence := melspec.Audio{Samples: make([]float32, 100), SampleRate: 8000, Channels: 1}
	assert.Equal(t, silence, applied(t, augment.Noise{}.Apply, silence, 1))
}

func TestNoiseIsNeverASilentExcerpt(t *testing.T) {
	a := tones(100, 8000, 300)
	silence := melspec.Audio{Samples: make([]float32, 100_000), SampleRate: 8000, Channels: 1}
	for _, place := range []int{0, 50_000, 99_999} {
		click := melspec.Audio{Samples: slices.Clone(silence.Samples), SampleRate: 8000, Channels: 1}
		click.Samples[place] = -0.1
		for seed := range uint64(10) {
			noisy := applied(t, augment.Noise{MinSNR: 10, MaxSNR: 10, Clips: []melspec.Audio{silence, click, silence}}.Apply, a, seed)
			assert.InDelta(t, 10, level(a.Samples)-level(added(noisy, a)), 1e-3)
		}
	}
	assert.ErrorContains(t, augment.Noise{Clips: []melspec.Audio{silence}}.Apply(&a, seeded(1)), "every one of Noise.Clips is silent")
}

func TestABadSampleIsNotHidden(t *testing.T) {
	a := tones(100, 8000, 1)
	a.Samples[7] = float32(math.NaN())
	for _, transform := range []audioTransform{augment.Gain{}.Apply, augment.Noise{}.Apply} {
		assert.Equal(t, 7, slices.IndexFunc(applied(t, transform, a, 1).Samples, func(x float32) bool { return math.IsNaN(float64(x)) }))
	}
	assert.ErrorAs(t, augment.Speed{Factors: []float64{2}}.Apply(&a, seeded(1)), new(*melspec.SampleError))
}

func TestSometimes(t *testing.T) {
	for probability, want := range map[float64]int{0: 0, 0.3: 300, 1: 1000} {
		calls, random := 0, seeded(1)
		transform := augment.Sometimes(probability, func(n *int, _ *rand.Rand) error { *n++; return nil })
		for range 1000 {
			require.NoError(t, transform(&calls, random))
		}
		assert.InDelta(t, want, calls, 4*math.Sqrt(1000*probability*(1-probability)))
	}
}

func TestBadSettingsAndAudio(t *testing.T) {
	for want, transform := range map[string]audioTransform{
		"Gain.MinDB is NaN":      augment.Gain{MinDB: math.NaN()}.Apply,
		"Gain.MaxDB is 0":        augment.Gain{MinDB: 3}.Apply,
		"Noise.MaxSNR is 0":      augment.Noise{MinSNR: 10}.Apply,
		"Noise.Clips[0]":         augment.Noise{Clips: make([]melspec.Audio, 1)}.Apply,
		"the rate to resample":   augment.Noise{Clips: []melspec.Audio{{Samples: []float32{1}, Channels: 1}}}.Apply,
		"Speed.Factors is empty": augment.Speed{}.Apply,
		"Speed.Factors is 90":    augment.Speed{Factors: []float64{1, 90}}.Apply,
		`"linear"`:               augment.Speed{Factors: []float64{1}, Filter: "linear"}.Apply,
		"the probability is 50":  augment.Sometimes(50, augment.Gain{}.Apply),
	} {
		a := tones(100, 8000, 1)
		err := transform(&a, seeded(1))
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, melspec.ErrEmpty)
		assert.Equal(t, tones(100, 8000, 1), a)
	}
	for _, transform := range []audioTransform{augment.Gain{}.Apply, augment.Noise{}.Apply, augment.Speed{Factors: []float64{2}}.Apply} {
		assert.ErrorIs(t, transform(new(melspec.Audio), seeded(1)), melspec.ErrEmpty)
		assert.ErrorContains(t, transform(&melspec.Audio{Samples: []float32{1}}, seeded(1)), "0 channels")
	}
}
