package melspec_test

import (
	"context"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
)

func TestSourceRefusesTooLargeAResultBeforeComputingIt(t *testing.T) {
	c := asr()
	c.MinSamples, c.STFT.HopLength = 1<<30, 1
	for _, c.Deltas = range []melspec.DeltaConfig{{}, everyStep().Deltas} {
		p := newProcessor(t, c)
		assert.Less(t, int(allocatedBy(func() {
			assert.ErrorContains(t, p.ProcessSource(t.Context(), new(melspec.Spectrogram), noise(100).Source()), "the limit is")
		})), 20<<20)
	}
}

func levelled() melspec.Config {
	c := asr()
	c.Level = melspec.LevelConfig{Measure: melspec.LevelPeak, Target: 1}
	return c
}

// A lastWordSource calls atEnd when its samples run out.
type lastWordSource struct {
	melspec.Source
	atEnd func()
}

func (s lastWordSource) Read(dst []float32) (int, error) {
	n, err := s.Source.Read(dst)
	if err != nil {
		s.atEnd()
	}
	return n, err
}

// With a Level, all the frames are computed after the last read.
func TestSourceCanBeCancelledAfterItsLastRead(t *testing.T) {
	p, dst := newProcessor(t, levelled()), new(melspec.Spectrogram)
	ctx, cancel := context.WithCancel(t.Context())
	assert.ErrorIs(t, p.ProcessSource(ctx, dst, lastWordSource{noise(1000).Source(), cancel}), context.Canceled)
	ctx, cancel = context.WithCancel(t.Context())
	assert.ErrorIs(t, p.ProcessInPieces(ctx, lastWordSource{noise(1000).Source(), cancel}, spoolIn(t, new(int)), collect(dst)), context.Canceled)
}

func TestSourceKeepsNoLongClipAfterwards(t *testing.T) {
	c := levelled()
	c.STFT.HopLength = 1 << 16
	p, a := newProcessor(t, c), mono(make([]float32, 1<<22), 16000)
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC() // a pool's contents outlive one collection, and any number while it is in use
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	runtime.GC()
	before := live()
	require.NoError(t, p.ProcessSource(t.Context(), new(melspec.Spectrogram), a.Source()))
	assert.Less(t, live()-before, int64(8<<20))
	runtime.KeepAlive(a)
}

func startRecording(t *testing.T, c melspec.Config, a melspec.Audio) *melspec.Recording {
	spool := must(spoolIn(t, new(int))())
	r := must(newProcessor(t, c).NewRecording(a.SampleRate, a.Channels, spool))
	require.NoError(t, r.Push(a.Samples))
	return r
}

func TestRecordingThatFailedAtItsEndFailsAgain(t *testing.T) {
	c := levelled()
	c.Level.Target, c.Power = 1e6, 8
	r := startRecording(t, c, noise(1000))
	for range 2 {
		assert.ErrorContains(t, r.Finish(collect(new(melspec.Spectrogram))), "could overflow")
	}
}

func TestRecordingRefusesANilEmit(t *testing.T) {
	assert.ErrorContains(t, startRecording(t, asr(), noise(1000)).Finish(nil), "nil")
}

func TestRecordingGivesWideFramesInSmallPieces(t *testing.T) {
	c := asr()
	c.Stack = melspec.StackConfig{Before: 60, After: 3, Stride: 1}
	c.Log.TopDB, c.Normalize.PerClip = 0, melspec.MeanAndVariance
	a, all := noise(300*160), new(melspec.Spectrogram)
	require.NoError(t, startRecording(t, c, a).Finish(func(piece *melspec.Spectrogram, total int64) error {
		assert.Less(t, 4*len(piece.Data), 2<<20)
		return collect(all)(piece, total)
	}))
	requireSame(t, process(t, c, a), all)
}

// A file of a few bytes can claim any number of bands, if it has no frames.
func TestStepsRefuseAbsurdBands(t *testing.T) {
	wide, dst := &melspec.Spectrogram{Bands: math.MaxInt/2 + 1}, new(melspec.Spectrogram)
	assert.ErrorContains(t, melspec.Stack(dst, wide, melspec.StackConfig{Before: 3, Stride: 1}), "Bands")
	assert.ErrorContains(t, melspec.PCEN(dst, wide, melspec.LibrosaPCEN(10)), "Bands")
	assert.ErrorContains(t, new(melspec.Statistics).Add(wide), "Bands")
}

// The place of such a filter, counted in bins, does not fit a 32-bit int.
func TestFiltersFarPastNyquistAreEmpty(t *testing.T) {
	c := melspec.MelConfig{Bands: 2, FMin: 700000, FMax: 768000, PastNyquist: true, Scale: melspec.ScaleHTK}
	assert.Equal(t, []int{0, 1}, must(melspec.NewMelBank(1, 4096, c)).EmptyBands())
}

func TestBatchCanBeCollatedFromItsOwnClips(t *testing.T) {
	b := melspec.Batch{Data: []float32{1, 2, 3, 4}, Lengths: []int{1, 1}, Frames: 1, Bands: 2}
	swapped := []*melspec.Spectrogram{{Data: b.Clip(1), Frames: 1, Bands: 2}, {Data: b.Clip(0), Frames: 1, Bands: 2}}
	require.NoError(t, b.Collate(swapped, melspec.BatchOptions{Workers: 1}))
	assert.Equal(t, []float32{3, 4, 1, 2}, b.Data)
}
