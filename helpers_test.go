package melspec_test

import (
	"math"
	"os"
	"testing"

	"github.com/go-audio/wav"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
	"github.com/melspec-go/melspec/internal/race"
)

func mono(samples []float32, rate int) melspec.Audio {
	return melspec.Audio{Samples: samples, SampleRate: rate, Channels: 1}
}

func noise(n int) melspec.Audio { return mono(kerneltest.Noise(uint64(n), n), 16000) }

// readWAV does without package audiofile. A program that imports this package has
// to download what its tests import, and the decoders are large.
func readWAV(path string) melspec.Audio {
	file := must(os.Open(path))
	defer file.Close()
	return must(melspec.FromBuffer(must(wav.NewDecoder(file).FullPCMBuffer())))
}

func speech() melspec.Audio { return readWAV("testdata/speech.wav") }

func scaled(a melspec.Audio, gain float32) melspec.Audio {
	samples := make([]float32, len(a.Samples))
	for i, x := range a.Samples {
		samples[i] = x * gain
	}
	a.Samples = samples
	return a
}

func preset(t require.TestingT, name string) melspec.Config {
	c, err := melspec.Preset(name)
	require.NoError(t, err)
	return c
}

// asr is the usual front end of a speech recogniser trained with torchaudio.
func asr() melspec.Config {
	c := melspec.Torchaudio(16000)
	c.STFT.HopLength, c.Log.TopDB = 160, 80
	return c
}

func newProcessor(t require.TestingT, c melspec.Config) *melspec.Processor {
	p, err := melspec.New(c)
	require.NoError(t, err)
	return p
}

func process(t require.TestingT, c melspec.Config, a melspec.Audio) *melspec.Spectrogram {
	s, err := newProcessor(t, c).Process(a)
	require.NoError(t, err)
	return s
}

func eachPreset(t *testing.T, test func(*testing.T, melspec.Config)) {
	for _, p := range melspec.Presets() {
		t.Run(p.Name, func(t *testing.T) { test(t, preset(t, p.Name)) })
	}
}

// largestGap returns the largest difference between two slices of one length.
func largestGap(t require.TestingT, want, got []float32) float64 {
	require.Equal(t, len(want), len(got), "lengths")
	gap := 0.0
	for i := range want {
		gap = max(gap, math.Abs(float64(want[i])-float64(got[i])))
	}
	require.False(t, math.IsNaN(gap), "a value is NaN")
	return gap
}

func requireSame(t require.TestingT, want, got *melspec.Spectrogram) {
	require.Equal(t, [3]int{want.Frames, want.Bands, want.Padding}, [3]int{got.Frames, got.Bands, got.Padding}, "shape")
	require.Zero(t, largestGap(t, want.Data, got.Data))
}

func requireNoAllocations(t *testing.T, f func()) {
	if race.Enabled {
		t.Skip("sync.Pool drops items on purpose under the race detector")
	}
	for range 4 {
		f()
	}
	require.Zero(t, testing.AllocsPerRun(10, f))
}
