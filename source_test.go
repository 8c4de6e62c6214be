package melspec_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
)

// A scriptedSource claims a length, and reads at most so many values at a time, by turns.
type scriptedSource struct {
	melspec.Source
	claimed int64
	sizes   []int
	reads   int
	atEnd   error
}

func script(a melspec.Audio, sizes ...int) *scriptedSource {
	return &scriptedSource{Source: a.Source(), claimed: a.Source().Layout().Length, sizes: sizes, atEnd: io.EOF}
}

func (s *scriptedSource) Layout() melspec.Layout {
	layout := s.Source.Layout()
	layout.Length = s.claimed
	return layout
}

func (s *scriptedSource) Read(dst []float32) (int, error) {
	s.reads++
	n, err := s.Source.Read(dst[:min(len(dst), s.sizes[s.reads%len(s.sizes)])])
	if err != nil {
		err = s.atEnd
	}
	return n, err
}

// collect returns an emit function that joins the pieces in all.
func collect(all *melspec.Spectrogram) func(*melspec.Spectrogram, int64) error {
	return func(piece *melspec.Spectrogram, total int64) error {
		*all = melspec.Spectrogram{Data: append(all.Data, piece.Data...), Frames: int(total), Bands: piece.Bands, Padding: all.Padding + piece.Padding}
		return nil
	}
}

func spoolIn(t *testing.T, calls *int) func() (io.ReadWriteSeeker, error) {
	return func() (io.ReadWriteSeeker, error) {
		*calls++
		file, err := os.Create(filepath.Join(t.TempDir(), "spool"))
		t.Cleanup(func() { file.Close() })
		return file, err
	}
}

func TestSourceEqualsProcess(t *testing.T) {
	var reused melspec.Spectrogram
	rapid.Check(t, func(r *rapid.T) {
		c, a := drawConfig(r), drawAudio(r)
		p, src := newProcessor(r, c), script(a, drawSizes(r)...)
		want := process(r, c, a)
		src.claimed = pick(r, "claimed length", src.claimed, -1, 0, 5, math.MaxInt64)
		require.NoError(r, p.ProcessSource(t.Context(), &reused, src))
		requireSame(r, want, &reused)

		var joined melspec.Spectrogram
		require.NoError(r, p.ProcessInPieces(t.Context(), script(a, drawSizes(r)...), spoolIn(t, new(int)), collect(&joined)))
		requireSame(r, want, &joined)
	})
}

// The resampler changes its method with the length, and these cross every change.
func TestResampledSourceEqualsProcessAtEveryLength(t *testing.T) {
	samples, got := noise(700001).Samples, new(melspec.Spectrogram)
	for _, filter := range []melspec.Resampling{melspec.ResampleKaiser, melspec.ResampleHann, melspec.ResampleFFmpeg} {
		c := melspec.NeMo(80)
		c.Resampling = filter
		p := newProcessor(t, c)
		for _, rate := range []int{8000, 44100, 48000, 16001} {
			for n := 500; n < len(samples) && (n < 30000 || !testing.Short()); n = n*3 + 1 {
				a := melspec.Audio{Samples: samples[:n-n%2], SampleRate: rate, Channels: 2}
				require.NoError(t, p.ProcessSource(t.Context(), got, script(a, 4097, 1)))
				requireSame(t, process(t, c, a), got)
				requireSame(t, got, recorded(t, t.TempDir(), c, a, 961))
			}
		}
	}
}

func TestLongSourceGoesThroughItsSpool(t *testing.T) {
	if testing.Short() {
		t.Skip("processes minutes of audio")
	}
	long := mono(append(scaled(noise(1<<21), 1e-4).Samples, speech().Samples...), 11025)
	wide, padded := melspec.NeMo(80), melspec.Whisper(80)
	wide.Deltas, wide.Stack = everyStep().Deltas, everyStep().Stack
	padded.MinSamples = 1 << 22
	for _, c := range []melspec.Config{melspec.Whisper(128), melspec.TorchaudioMFCC(16000), wide, wide.Streamable(), padded} {
		var joined, held melspec.Spectrogram
		p, want, spools := newProcessor(t, c), process(t, c, long), 0
		require.NoError(t, p.ProcessInPieces(t.Context(), long.Source(), spoolIn(t, &spools), collect(&joined)))
		requireSame(t, want, &joined)
		require.NoError(t, p.ProcessInPieces(t.Context(), speech().Source(), spoolIn(t, &spools), collect(&held)))
		assert.Equal(t, 1+c.MinSamples>>22, spools, "a short clip needs none")
		require.NoError(t, p.ProcessSource(t.Context(), &held, long.Source()))
		requireSame(t, want, &held)
	}
}

func TestSourceHoldsLittleButTheResult(t *testing.T) {
	if testing.Short() {
		t.Skip("processes ten minutes of audio")
	}
	a := melspec.Audio{Samples: make([]float32, 600*22050*2), SampleRate: 22050, Channels: 2}
	for _, c := range []melspec.Config{melspec.Whisper(80), melspec.KaldiMFCC(16000)} {
		p, dst := newProcessor(t, c), new(melspec.Spectrogram)
		allocated := allocatedBy(func() { require.NoError(t, p.ProcessSource(t.Context(), dst, a.Source())) })
		assert.Less(t, int(allocated), 4*len(dst.Data)+8<<20)
	}
	liar := script(noise(1000), 1000)
	liar.claimed = 1 << 40
	p := newProcessor(t, asr())
	assert.Less(t, int(allocatedBy(func() { require.NoError(t, p.ProcessSource(t.Context(), new(melspec.Spectrogram), liar)) })), 20<<20)
}

func TestSourceErrors(t *testing.T) {
	p, dst := newProcessor(t, asr()), new(melspec.Spectrogram)
	run := func(ctx context.Context, src melspec.Source) error {
		err := p.ProcessSource(ctx, dst, src)
		assert.Zero(t, dst.Frames)
		return err
	}
	cutShort := script(noise(300000), 5000)
	cutShort.atEnd = fmt.Errorf("in a header: %w", io.EOF)
	assert.Equal(t, cutShort.atEnd, run(t.Context(), cutShort))
	assert.ErrorIs(t, run(t.Context(), script(noise(10), 0)), io.ErrNoProgress)
	assert.ErrorIs(t, run(t.Context(), noise(0).Source()), melspec.ErrEmpty)
	assert.ErrorContains(t, run(t.Context(), nil), "nil")
	assert.ErrorContains(t, run(t.Context(), melspec.Audio{}.Source()), "SampleRate is 0")
	assert.ErrorContains(t, run(t.Context(), melspec.Audio{Samples: make([]float32, 3), SampleRate: 8000, Channels: 2}.Source()), "1 of the 2 channels")
	bad := noise(300000)
	bad.Samples[200000] = float32(math.NaN())
	assert.EqualError(t, run(t.Context(), bad.Source()), "melspec: sample 200000 is NaN")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, run(cancelled, noise(10).Source()), context.Canceled)

	noRoom := func() (io.ReadWriteSeeker, error) { return nil, os.ErrPermission }
	assert.ErrorIs(t, p.ProcessInPieces(t.Context(), noise(1400000).Source(), noRoom, collect(dst)), os.ErrPermission)
	assert.ErrorContains(t, p.ProcessInPieces(t.Context(), noise(10).Source(), nil, nil), "nil")
	require.NoError(t, p.ProcessSource(t.Context(), dst, speech().Source()))
	requireSame(t, process(t, asr(), speech()), dst)
}

func TestResampleStreamEqualsResample(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		filter := pick(t, "filter", melspec.ResampleHann, melspec.ResampleKaiser, melspec.ResampleFFmpeg)
		r := must(melspec.NewResampler(pick(t, "from", 8000, 16000, 44100, 48000, 16001), 16000, filter))
		samples := kerneltest.Noise(1, pick(t, "length", rapid.IntRange(1, 300).Draw(t, "short"), rapid.IntRange(300, 20000).Draw(t, "long")))
		want, stream := must(r.Resample(nil, samples)), r.NewStream()
		require.EqualValues(t, len(want), r.Length(int64(len(samples))))
		for range 2 {
			var got []float32
			inChunks(t, samples, drawSizes(t), func(chunk []float32) (err error) {
				_, err = stream.Push(nil, append(slices.Clone(chunk), float32(math.NaN())))
				require.ErrorContains(t, err, "NaN")
				got, err = stream.Push(got, chunk)
				return err
			})
			require.Less(t, largestGap(t, want, must(stream.Flush(got))), 1e-5)
			_, err := stream.Push(nil, samples)
			require.ErrorIs(t, err, melspec.ErrFlushed)
			stream.Reset()
		}
	})
}
