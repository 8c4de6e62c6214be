package augment_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/augment"
)

// ramp counts from 0, so its mean is none of its values if their number is even.
func ramp(frames, bands int) *melspec.Spectrogram {
	s := &melspec.Spectrogram{Frames: frames, Bands: bands}
	for i := range frames * bands {
		s.Data = append(s.Data, float32(i))
	}
	return s
}

// masked returns the frames and the bands that hold nothing but fill, and checks that the rest is as it was.
func masked(t *testing.T, s *melspec.Spectrogram, fill float32) (frames, bands []int) {
	only := func(values []float32) bool { return slices.Min(values) == fill && slices.Max(values) == fill }
	for frame := range s.Frames {
		if only(s.Frame(frame)) {
			frames = append(frames, frame)
		}
	}
	for band, values := range slices.Collect(slices.Chunk(s.MelMajor(nil), s.Frames)) {
		if only(values) {
			bands = append(bands, band)
		}
	}
	for i, x := range s.Data {
		require.True(t, x == float32(i) || slices.Contains(frames, i/s.Bands) || slices.Contains(bands, i%s.Bands))
	}
	return frames, bands
}

func TestMasksTakeEveryWidthAndPlace(t *testing.T) {
	for _, masks := range []augment.SpecAugment{{MaxFrames: 5}, {MaxShare: 0.25}, {MaxFrames: 9, MaxShare: 0.29}, {MaxFrames: 5, MaxShare: 1}} {
		masks.FrequencyMasks, masks.MaxBands, masks.TimeMasks = 1, 3, 1
		var widths, places [2]map[int]bool
		for axis := range 2 {
			widths[axis], places[axis] = map[int]bool{}, map[int]bool{}
		}
		for seed := range uint64(300) {
			s := ramp(20, 8)
			require.NoError(t, masks.Apply(s, seeded(seed)))
			frames, bands := masked(t, s, 79.5)
			for axis, run := range [][]int{frames, bands} {
				widths[axis][len(run)] = true
				for i, place := range run {
					require.Equal(t, run[0]+i, place)
					places[axis][place] = true
				}
			}
		}
		assert.Equal(t, []int{0, 1, 2, 3, 4, 5}, slices.Sorted(maps.Keys(widths[0])))
		assert.Equal(t, []int{0, 1, 2, 3}, slices.Sorted(maps.Keys(widths[1])))
		assert.Len(t, places[0], 20)
		assert.Len(t, places[1], 8)
	}
}

func TestManyMasksAndAGivenFill(t *testing.T) {
	s := ramp(100, 40)
	masks := augment.SpecAugment{FrequencyMasks: 12, MaxBands: 1, TimeMasks: 12, MaxFrames: 1, Fill: new(float32(-1))}
	require.NoError(t, masks.Apply(s, seeded(1)))
	frames, bands := masked(t, s, -1)
	assert.InDelta(t, 7, len(frames), 5)
	assert.InDelta(t, 7, len(bands), 5)
}

func TestTheMeanOfALongClip(t *testing.T) {
	s := ramp(9001, 80)
	require.NoError(t, augment.SpecAugment{FrequencyMasks: 99, MaxBands: 80}.Apply(s, seeded(1)))
	assert.InEpsilon(t, float64(len(s.Data)-1)/2, s.Data[40], 1e-6)
}

func TestMasksWiderThanTheClip(t *testing.T) {
	masks := augment.SpecAugment{FrequencyMasks: 9, MaxBands: 27, TimeMasks: 9, MaxFrames: 100}
	s := ramp(1, 2)
	require.NoError(t, masks.Apply(s, seeded(1)))
	assert.Equal(t, []float32{0.5, 0.5}, s.Data)
	assert.NoError(t, masks.Apply(ramp(0, 80), seeded(1)))
}

func TestBadMasks(t *testing.T) {
	for want, masks := range map[string]augment.SpecAugment{
		"needs MaxBands":  {FrequencyMasks: 1},
		"needs MaxFrames": {TimeMasks: 1},
		"TimeMasks is -1": {TimeMasks: -1},
		"MaxBands is -1":  {MaxBands: -1},
		"MaxShare is 5":   {MaxShare: 5},
	} {
		assert.ErrorContains(t, masks.Apply(ramp(2, 2), seeded(1)), want)
	}
	assert.ErrorContains(t, augment.SpecAugment{}.Apply(&melspec.Spectrogram{Frames: 2, Bands: 2}, seeded(1)), "0 values are not 2 frames")
}
