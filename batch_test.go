package melspec_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/golden"
	_ "github.com/melspec-go/melspec/internal/seeded"
)

func requireBatchEqualsClips(t require.TestingT, c melspec.Config, batch *melspec.Batch, clips []melspec.Audio, o melspec.BatchOptions) {
	p := newProcessor(t, c)
	require.NoError(t, p.ProcessBatch(context.Background(), batch, clips, o))
	require.Len(t, batch.Data, len(clips)*batch.Frames*batch.Bands)
	require.Zero(t, batch.Frames%max(o.PadMultiple, 1))
	longest := 0
	var alone []*melspec.Spectrogram
	for i, a := range clips {
		s := process(t, c, a)
		longest = max(longest, s.Frames)
		require.Equal(t, s.Frames-s.Padding, batch.Lengths[i])
		require.Equal(t, batch.Lengths[i], p.NumAudioFrames(len(a.Samples)/a.Channels, a.SampleRate))
		padding := slices.Repeat([]float32{o.PadValue}, (batch.Frames-s.Frames)*s.Bands)
		want := melspec.Spectrogram{Data: slices.Concat(s.Data, padding), Frames: batch.Frames, Bands: s.Bands}
		if o.MelMajor {
			want.Data = want.MelMajor(nil)
		}
		require.Zero(t, largestGap(t, want.Data, batch.Clip(i)))
		alone = append(alone, s)
	}
	require.Less(t, batch.Frames-longest, max(o.PadMultiple, 1))
	var collated melspec.Batch
	require.NoError(t, collated.Collate(alone, o))
	require.Equal(t, batch.Lengths, collated.Lengths)
	require.Zero(t, largestGap(t, batch.Data, collated.Data))
}

func TestBatchEqualsItsClips(t *testing.T) {
	var reused melspec.Batch
	rapid.Check(t, func(t *rapid.T) {
		clips := rapid.SliceOfN(rapid.Custom(drawAudio), 1, 4).Draw(t, "clips")
		requireBatchEqualsClips(t, drawConfig(t), &reused, clips, melspec.BatchOptions{
			Workers: pick(t, "workers", 0, 1, 2, 8), PadValue: pick[float32](t, "pad", 0, -80),
			PadMultiple: pick(t, "multiple", 0, 8), MelMajor: pick(t, "mel-major", false, true),
		})
	})
}

func TestNeighboursDoNotMoveAPeakOrAMean(t *testing.T) {
	eachPreset(t, func(t *testing.T, c melspec.Config) {
		clips := []melspec.Audio{speech(), scaled(noise(5000), 1e-5)}
		requireBatchEqualsClips(t, c, new(melspec.Batch), clips, melspec.BatchOptions{PadValue: 1000})
	})
}

func TestLongClipIsSharedAmongWorkers(t *testing.T) {
	long, wide := noise(900000), melspec.MSWC(16000)
	wide.STFT.NFFT, wide.STFT.HopLength, wide.Normalize.PerClip, wide.Deltas = 256, 160, melspec.MeanOnly, everyStep().Deltas
	for _, c := range []melspec.Config{melspec.Whisper(80), melspec.NeMo(80), melspec.KaldiMFCC(16000), wide} {
		for _, o := range []melspec.BatchOptions{{Workers: 2}, {Workers: 8, MelMajor: true}} {
			requireBatchEqualsClips(t, c, new(melspec.Batch), []melspec.Audio{noise(3000), long, mono(long.Samples, 22050)}, o)
		}
	}
	// The parts must also join up: a stream computes the same frames in one run.
	c := melspec.NeMo(80).Streamable()
	c.Log = melspec.LogConfig{}
	want := streamed(t, newStream(t, c, 22050, 1), mono(long.Samples, 22050), 70001)
	assert.Less(t, largestGap(t, want.Data, process(t, c, mono(long.Samples, 22050)).Data), golden.LinearTolerance*float64(slices.Max(want.Data)))
}

func TestBatchErrors(t *testing.T) {
	p, batch := newProcessor(t, asr()), new(melspec.Batch)
	run := func(ctx context.Context, o melspec.BatchOptions, clips ...melspec.Audio) error {
		err := p.ProcessBatch(ctx, batch, clips, o)
		assert.Empty(t, batch.Data)
		assert.Empty(t, batch.Lengths)
		return err
	}
	bad := noise(600000)
	bad.Samples[500000] = float32(math.NaN())
	err := run(t.Context(), melspec.BatchOptions{Workers: 2}, noise(500), bad, bad)
	assert.EqualError(t, err, "clip 1: melspec: sample 500000 is NaN")
	var clipErr *melspec.ClipError
	require.ErrorAs(t, run(t.Context(), melspec.BatchOptions{}, noise(5), noise(5), noise(0)), &clipErr)
	assert.Equal(t, 2, clipErr.Clip)
	assert.ErrorIs(t, clipErr, melspec.ErrEmpty)

	assert.NoError(t, run(t.Context(), melspec.BatchOptions{}))
	assert.ErrorContains(t, run(t.Context(), melspec.BatchOptions{Workers: -1}, noise(5)), "Workers is -1")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, run(cancelled, melspec.BatchOptions{}, noise(5), noise(600000)), context.Canceled)

	err = batch.Collate([]*melspec.Spectrogram{{Bands: 3}, {Bands: 4}}, melspec.BatchOptions{})
	assert.ErrorContains(t, err, "clip 1: melspec: it has 4 bands")
}
