package loader_test

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/augment"
	"github.com/melspec-go/melspec/internal/rawfloat"
	"github.com/melspec-go/melspec/loader"
)

func inFile(t *testing.T, a melspec.Audio) loader.File { return loader.File{Bytes: []byte(wav(t, a))} }

func mono(a melspec.Audio, channel int) melspec.Audio {
	return melspec.Audio{Samples: rawfloat.Channel(nil, a.Samples, channel, a.Channels), SampleRate: a.SampleRate, Channels: 1}
}

// ways holds options for each way that the loader takes from a file to features.
func ways() []loader.Options {
	idle := func(*melspec.Audio, *rand.Rand) error { return nil }
	return []loader.Options{{}, {PerBatch: true}, {AudioTransforms: []loader.AudioTransform{idle}}}
}

func TestTheConfigsChannelComesBeforeTransforms(t *testing.T) {
	a := noise(1, 4000, 16000, 2)
	for channel := range 2 {
		config := melspec.Kaldi(16000)
		plain, err := melspec.New(config)
		require.NoError(t, err)
		config.Channel = melspec.OnlyChannel(channel)
		p, err := melspec.New(config)
		require.NoError(t, err)
		other := inFile(t, a)
		other.Channel = melspec.OnlyChannel(1 - channel)
		stereo := &memory{items: []loader.Item{{Audio: a}, {File: inFile(t, a)}, {File: other}}}
		picked := &memory{items: []loader.Item{{Audio: mono(a, channel)}, {Audio: mono(a, channel)}, {Audio: mono(a, 1-channel)}}}
		for _, o := range append(ways(), augmented(loader.Options{})) {
			want, _ := whole(t, picked, plain, o)
			got, _ := whole(t, stereo, p, o)
			assert.Equal(t, want, got)
		}
		_, skipped := whole(t, &memory{items: append(stereo.items, picked.items[0])}, p, loader.Options{})
		assert.Len(t, skipped, channel, "mono audio has no channel 1")
	}
}

func TestLengthsAndMasksLeaveOutAModelsPadding(t *testing.T) {
	a := noise(1, 16000, 16000, 1)
	for name, frames := range map[string]int{"whisper": 100, "ast": 98} {
		config, err := melspec.Preset(name)
		require.NoError(t, err)
		p, err := melspec.New(config)
		require.NoError(t, err)
		data, alone := &memory{items: []loader.Item{{Audio: a}, {File: inFile(t, a)}}}, process(t, p, a)
		for _, o := range ways() {
			b, _ := whole(t, data, p, o)
			assert.Equal(t, []int{frames, frames}, b.Lengths)
			assert.True(t, slices.Equal(alone.Data, b.Clip(1)))

			o.FeatureTransforms = []loader.FeatureTransform{augment.SpecAugment{TimeMasks: 4, MaxFrames: 20}.Apply}
			b, _ = whole(t, data, p, o)
			audible := frames * b.Bands
			assert.Equal(t, []int{frames, frames}, b.Lengths)
			assert.False(t, slices.Equal(alone.Data[:audible], b.Clip(1)[:audible]))
			assert.True(t, slices.Equal(alone.Data[audible:], b.Clip(1)[audible:]))
		}
	}
}

func TestPartsOfAFile(t *testing.T) {
	a, p := noise(1, 16000, 16000, 1), newProcessor(t)
	content := inFile(t, a).Bytes
	load := func(f loader.File, o loader.Options) ([]loader.Batch, error) {
		f.Bytes, o.BatchDuration = content, time.Hour
		return drain(newStreaming(t, streamOf([]loader.Item{{File: f}}), p, o).Epoch(t.Context(), 0))
	}
	for span, file := range map[[2]int]loader.File{
		{4000, 12000}: {Offset: 0.25005, Duration: 0.50005},
		{4001, 12001}: {Offset: 0.25005, End: 0.75005},
		{8000, 16000}: {Offset: 0.5, Duration: 0.9},
		{1600, 16000}: {Offset: 0.1, End: math.Inf(1)},
	} {
		for _, o := range ways() {
			batches, err := load(file, o)
			require.NoError(t, err)
			assert.Equal(t, process(t, p, melspec.Audio{Samples: a.Samples[span[0]:span[1]], SampleRate: 16000, Channels: 1}).Data, batches[0].Data)
		}
	}
	for _, file := range []loader.File{{Offset: 1}, {Duration: 1000}, {End: 1.6}, {Offset: math.Inf(1)}} {
		_, err := load(file, loader.Options{})
		assert.ErrorIs(t, err, audiofile.ErrRange)
	}
	for _, file := range []loader.File{{Offset: -1}, {Duration: math.NaN()}, {Offset: 0.5, End: 0.4}, {Duration: 0.1, End: 0.2}} {
		_, err := load(file, loader.Options{})
		assert.ErrorContains(t, err, "no part of a file")
	}
}

func TestCropOfAFileEqualsCropOfItsSamples(t *testing.T) {
	p, files, samples := newProcessor(t), new(memory), new(memory)
	for i := range 8 {
		a := noise(uint64(i), 2000*(i+1), 8000, 2)
		file := inFile(t, a)
		if i%2 == 1 {
			file.Offset, a.Samples = 0.125, a.Samples[2000:]
		}
		files.items, samples.items = append(files.items, loader.Item{File: file}), append(samples.items, loader.Item{Audio: a})
	}
	o := augmented(loader.Options{BatchDuration: time.Second, Crop: augment.Crop{Duration: time.Second / 2}})
	o.AudioTransforms = o.AudioTransforms[1:]
	l := newLoader(t, files, p, o)
	batches := epoch(t, l, 0)
	assert.Equal(t, epoch(t, newLoader(t, samples, p, o), 0), batches)
	for _, b := range batches {
		assert.Equal(t, []int{41, 41}, b.Lengths)
	}
}

// damagedFLAC returns a recording whose last frames are spoiled.
func damagedFLAC(t *testing.T) loader.File {
	paths, err := filepath.Glob("../examples/librispeech/testdata/*/*/*.flac")
	require.NoError(t, err)
	content, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	content[len(content)*4/5] ^= 0x55
	return loader.File{Path: "damaged.flac", Bytes: content}
}

func TestCropReadsOnlyItsRange(t *testing.T) {
	data := &memory{items: slices.Repeat([]loader.Item{{File: damagedFLAC(t)}}, 30)}
	b, skipped := whole(t, data, newProcessor(t), loader.Options{Crop: augment.Crop{Duration: 50 * time.Millisecond}})
	assert.NotEmpty(t, skipped, "crops that meet the damage")
	assert.Greater(t, b.Len(), 10, "crops that do not")
}

func TestReadOptions(t *testing.T) {
	data := &memory{items: []loader.Item{{File: inFile(t, noise(1, 800, 8000, 1))}, {File: damagedFLAC(t)}}}
	for _, o := range ways() {
		b, skipped := whole(t, data, newProcessor(t), o)
		require.Len(t, skipped, 1)
		require.ErrorIs(t, skipped[0], audiofile.ErrDamaged)
		assert.Empty(t, b.Repairs)

		o.Read.Salvage = true
		b, skipped = whole(t, data, newProcessor(t), o)
		assert.Empty(t, skipped)
		assert.Len(t, b.Repairs, 1)
		assert.NotEmpty(t, b.Repairs[1])

		o.Read.MinSampleRate = 16000
		_, skipped = whole(t, data, newProcessor(t), o)
		require.Len(t, skipped, 1)
		assert.ErrorIs(t, skipped[0], audiofile.ErrLimit)
	}
}

// halved overrides Load, as a caller's data set may.
type halved struct{ *loader.Files }

func (h halved) Load(ctx context.Context, dst *loader.Item, i int) error {
	err := h.Files.Load(ctx, dst, i)
	dst.Audio.Samples = dst.Audio.Samples[:len(dst.Audio.Samples)/2]
	return err
}

func TestAWrappersOwnLoadIsUsed(t *testing.T) {
	files, err := loader.ClassFolders(tree(t, map[string]string{"yes/1.wav": wav(t, noise(1, 4000, 16000, 1))}))
	require.NoError(t, err)
	subset, err := loader.NewSubset(halved{files}, []int{0})
	require.NoError(t, err)
	for _, data := range []loader.Dataset{halved{files}, subset} {
		b, _ := whole(t, data, newProcessor(t), loader.Options{})
		assert.Equal(t, []int{11}, b.Lengths)
	}
}

func TestSplit(t *testing.T) {
	data := mixedClips(20)
	members := func(s *loader.Subset) (all []int) {
		b, _ := whole(t, s, newProcessor(t), loader.Options{Buckets: 2})
		for place, i := range b.Indices {
			assert.Equal(t, data.items[s.Index(i)].Text, b.Texts[place])
			all = append(all, s.Index(i))
		}
		slices.Sort(all)
		return all
	}
	train, validation, err := loader.Split(data, 0.2, 7)
	require.NoError(t, err)
	// Stored experiments depend on this choice, so it must never change.
	assert.Equal(t, []int{0, 8, 13, 16}, members(validation))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(append(members(train), members(validation)...)))), 20)
	assert.Equal(t, 16, train.Len())
	_, other, err := loader.Split(data, 0.2, 8)
	require.NoError(t, err)
	assert.NotEqual(t, members(validation), members(other))

	for _, share := range []float64{0, 1, 0.99, math.NaN()} {
		_, _, err = loader.Split(data, share, 1)
		assert.ErrorContains(t, err, "does not leave some for both")
	}
	_, err = loader.NewSubset(data, []int{20})
	assert.ErrorContains(t, err, "none has the index 20")
}
