package augment_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/augment"
)

// stereo is a clip at 1 kHz, with the values on the left and their negatives on the right.
func stereo(values ...float32) melspec.Audio {
	a := melspec.Audio{SampleRate: 1000, Channels: 2}
	for _, x := range values {
		a.Samples = append(a.Samples, x, 0-x)
	}
	return a
}

// outcomes returns the different results of many seeds.
func outcomes(t *testing.T, transform audioTransform, a melspec.Audio) (all []melspec.Audio) {
	for seed := range uint64(200) {
		got := applied(t, transform, a, seed)
		if !slices.ContainsFunc(all, func(seen melspec.Audio) bool { return slices.Equal(seen.Samples, got.Samples) }) {
			all = append(all, got)
		}
	}
	return all
}

func TestCrop(t *testing.T) {
	a, ms := stereo(1, 2, 3, 4), time.Millisecond
	for crop, want := range map[augment.Crop][]melspec.Audio{
		{Duration: 2 * ms}:             {stereo(1, 2), stereo(2, 3), stereo(3, 4)},
		{Duration: 4 * ms}:             {a},
		{Duration: 6 * ms}:             {stereo(1, 2, 3, 4, 0, 0)},
		{Duration: 9 * ms, Loop: true}: {stereo(1, 2, 3, 4, 1, 2, 3, 4, 1)},
	} {
		assert.ElementsMatch(t, want, outcomes(t, crop.Apply, a), "%+v", crop)
	}
}

func TestShift(t *testing.T) {
	a, ms := stereo(1, 2, 3, 4), time.Millisecond
	for shift, want := range map[augment.Shift][]melspec.Audio{
		{Max: ms}:                    {stereo(2, 3, 4, 0), a, stereo(0, 1, 2, 3)},
		{Max: time.Hour}:             {stereo(3, 4, 0, 0), stereo(2, 3, 4, 0), a, stereo(0, 1, 2, 3), stereo(0, 0, 1, 2)},
		{Max: ms, Wrap: true}:        {stereo(2, 3, 4, 1), a, stereo(4, 1, 2, 3)},
		{Max: time.Hour, Wrap: true}: {stereo(2, 3, 4, 1), a, stereo(4, 1, 2, 3), stereo(3, 4, 1, 2)},
	} {
		assert.ElementsMatch(t, want, outcomes(t, shift.Apply, a), "%+v", shift)
	}
}

func TestSpeedFromARange(t *testing.T) {
	a, lengths := tones(10_000, 16000, 400), map[int]bool{}
	for seed := range uint64(30) {
		got := applied(t, augment.Speed{Min: 0.9, Max: 1.1}.Apply, a, seed)
		lengths[len(got.Samples)] = true
		factor := math.Round((0.9+0.2*seeded(seed).Float64())*1e4) / 1e4
		require.InDelta(t, 10_000/factor, len(got.Samples), 1)
		want := tones(len(got.Samples), 16000, 400*factor)
		assert.InDeltaSlice(t, want.Samples[500:8500], got.Samples[500:8500], 1e-4)
	}
	assert.Greater(t, len(lengths), 25)
}

func TestReverbKeepsLengthTimingAndLevel(t *testing.T) {
	// The peak is at 2, with one echo before it and one after. The second channel has no part.
	room := melspec.Audio{Samples: []float32{0, 9, 0.1, 9, 0.4, 9, 0, 9, -0.2, 9}, SampleRate: 1000, Channels: 2}
	got := applied(t, augment.Reverb{Responses: []melspec.Audio{room}}.Apply, stereo(0, 0, 1, 0, 0, 0), 1)
	norm := float32(math.Sqrt(1 + 16 + 4))
	assert.InDeltaSlice(t, stereo(0, 1/norm, 4/norm, 0, -2/norm, 0).Samples, got.Samples, 1e-6)
}

func TestReverbResamplesAResponse(t *testing.T) {
	click := func(rate int) melspec.Audio {
		return melspec.Audio{Samples: make([]float32, rate), SampleRate: rate, Channels: 1}
	}
	room, a := click(48000), click(16000)
	room.Samples[4800], room.Samples[28800], a.Samples[1000] = 1, 0.5, 1
	got := applied(t, augment.Reverb{Responses: []melspec.Audio{room}}.Apply, a, 1).Samples
	assert.Equal(t, slices.Max(got), got[1000])
	assert.InDelta(t, 0.5, got[9000]/got[1000], 1e-4, "the echo is half a second later")
}

func TestBadSettingsOfTimeAndRoom(t *testing.T) {
	nan := stereo(1, float32(math.NaN()))
	for want, transform := range map[string]audioTransform{
		"Crop.Duration is 0s":               augment.Crop{}.Apply,
		"Shift.Max is -1s":                  augment.Shift{Max: -time.Second}.Apply,
		"Speed.Max is 0.9":                  augment.Speed{Min: 1.1, Max: 0.9}.Apply,
		"but not both":                      augment.Speed{Min: 1, Max: 1, Factors: []float64{1}}.Apply,
		"Reverb.Responses is empty":         augment.Reverb{}.Apply,
		"Reverb.Responses[0]: it is silent": augment.Reverb{Responses: []melspec.Audio{stereo(0)}}.Apply,
		"Reverb.Responses[0]: melspec: ":    augment.Reverb{Responses: []melspec.Audio{nan}}.Apply,
	} {
		a := stereo(1, 2)
		err := transform(&a, augment.Seeded(1))
		require.ErrorContains(t, err, want)
		assert.NotErrorAs(t, err, new(*melspec.SampleError), "a loader would skip the clip")
	}
}

func TestSpecAugmentLeavesPaddingAlone(t *testing.T) {
	masks := augment.SpecAugment{FrequencyMasks: 1, MaxBands: 2, TimeMasks: 2, MaxShare: 0.5}
	for seed := range uint64(20) {
		plain := melspec.Spectrogram{Data: tones(40, 100, 7).Samples, Frames: 10, Bands: 4}
		padding := slices.Repeat([]float32{-9}, 400)
		padded := melspec.Spectrogram{Data: slices.Concat(plain.Data, padding), Frames: 110, Bands: 4, Padding: 100}
		require.NoError(t, masks.Apply(&plain, augment.Seeded(seed)))
		require.NoError(t, masks.Apply(&padded, augment.Seeded(seed)))
		assert.Equal(t, slices.Concat(plain.Data, padding), padded.Data)
	}
}
