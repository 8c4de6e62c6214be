package invert_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/invert"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// speech returns most of a second, at the given rate.
func speech(rate int) melspec.Audio {
	a := must(audiofile.Load("../testdata/speech.wav"))
	samples := must(must(melspec.NewResampler(a.SampleRate, rate, melspec.ResampleKaiser)).Resample(nil, a.Samples[2000:14000]))
	return melspec.Audio{Samples: samples, SampleRate: rate, Channels: 1}
}

func features(c melspec.Config, a melspec.Audio) *melspec.Spectrogram {
	return must(must(melspec.New(c)).Process(a))
}

// spectralError returns the size of the difference over that of want, in dB.
func spectralError(want, got []float32) float64 {
	var signal, difference float64
	for i, w := range want {
		signal, difference = signal+math.Pow(float64(w), 2), difference+math.Pow(float64(w-got[i]), 2)
	}
	return 10 * math.Log10(difference/signal)
}

// bandMagnitudes returns c without what follows the filterbank, and on magnitudes.
func bandMagnitudes(c melspec.Config) melspec.Config {
	return melspec.Config{SampleRate: c.SampleRate, Level: c.Level, PreEmphasis: c.PreEmphasis, STFT: c.STFT, Power: 1, Mel: c.Mel,
		Frame: melspec.FrameConfig{RemoveMean: c.Frame.RemoveMean, PreEmphasis: c.Frame.PreEmphasis}}
}

func TestEveryPresetComesBackOrIsRefused(t *testing.T) {
	for _, p := range melspec.Presets() {
		t.Run(p.Name, func(t *testing.T) {
			c := must(melspec.Preset(p.Name))
			v, err := invert.New(c)
			if c.Normalize.PerClip != "" || c.Frame.Energy != "" && c.Cepstrum.Coefficients > 0 {
				require.ErrorContains(t, err, "cannot be undone")
				return
			}
			require.NoError(t, err)
			a := speech(c.SampleRate)
			heard := must(v.Audio(t.Context(), features(c, a), invert.Options{Length: len(a.Samples)}))
			require.Equal(t, [3]int{len(a.Samples), c.SampleRate, 1}, [3]int{len(heard.Samples), heard.SampleRate, heard.Channels})
			if c.Log.RefPeak {
				require.InDelta(t, 0.9, max(slices.Max(heard.Samples), -slices.Min(heard.Samples)), 1e-6)
				require.Less(t, spectralError(features(c, a).Data, features(c, heard).Data), -25.0)
				return
			}
			gap, most := spectralError(features(bandMagnitudes(c), a).Data, features(bandMagnitudes(c), heard).Data), -12.0
			if c.Cepstrum.Coefficients > 0 {
				most = -3 // most of the detail was dropped
			}
			t.Logf("%.1f dB", gap)
			require.Less(t, gap, most)
		})
	}
}

// With no filters and no floor to speak of, these steps lose nothing.
func TestStepsAreUndoneExactly(t *testing.T) {
	const bins = 33
	random := rand.New(rand.NewPCG(1, 2))
	statistics := func(n int) (c melspec.NormalizeConfig) {
		for range n {
			c.Means, c.Deviations = append(c.Means, random.NormFloat64()), append(c.Deviations, (1+random.Float64())*float64(random.IntN(2)*2-1))
		}
		c.Epsilon = 0.1
		return c
	}
	for name, change := range map[string]func(c *melspec.Config){
		"gain and power": func(c *melspec.Config) { c.Gain, c.Power, c.PowerOffset = 32768, 1.5, 1e-3 },
		"no logarithm":   func(c *melspec.Config) { c.Log = melspec.LogConfig{} },
		"reference":      func(c *melspec.Config) { c.Log.Unit, c.Log.Ref, c.Log.Offset = melspec.AmplitudeDB, 7, 1e-6 },
		"high floor":     func(c *melspec.Config) { c.Gain, c.Log.Floor = 1e6, 5 },
		"log10":          func(c *melspec.Config) { c.Log.Unit = melspec.Log10 },
		"energy":         func(c *melspec.Config) { c.Log.Unit, c.Frame.Energy = melspec.NaturalLog, melspec.WindowedEnergy },
		"pcen": func(c *melspec.Config) {
			c.Gain, c.Power, c.Log, c.PCEN = 1e3, 1, melspec.LogConfig{}, melspec.LibrosaPCEN(40)
		},
		"pcen logarithm": func(c *melspec.Config) {
			c.Log, c.PCEN = melspec.LogConfig{}, melspec.PCENConfig{Smoothing: 0.1, Gain: 0.8, Epsilon: 1e-6}
		},
		"cepstrum": func(c *melspec.Config) {
			c.Cepstrum = melspec.CepstrumConfig{Coefficients: bins, Unscaled: true, Lifter: 40}
		},
		"statistics":   func(c *melspec.Config) { c.Normalize = statistics(bins) },
		"fixed frames": func(c *melspec.Config) { c.FixedFrames, c.Rescale = 900, melspec.RescaleConfig{Scale: 0.1, Offset: 3} },
		"deltas": func(c *melspec.Config) {
			c.Deltas = melspec.DeltaConfig{Order: 2, Width: 5, Method: melspec.RepeatedSlope}
		},
		"pairs": func(c *melspec.Config) { c.Stack = melspec.StackConfig{After: 1, Stride: 2} },
		"stack and statistics": func(c *melspec.Config) {
			c.Stack, c.Normalize = melspec.StackConfig{Before: 3, After: 3, Stride: 6}, statistics(7*bins)
			c.Normalize.AfterStack = true
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := melspec.Config{SampleRate: 16000, STFT: hann(64, 16), Power: 1, Mel: melspec.MelConfig{Linear: true}}
			a := speech(16000)
			want := features(c, a)
			c.Power, c.Log = 2, melspec.LogConfig{Unit: melspec.PowerDB, Floor: 1e-20}
			change(&c)
			f := features(c, a)
			f.Padding = 0 // as from a file
			got := must(must(invert.New(c)).Magnitudes(t.Context(), f))
			require.InDelta(t, want.Frames, got.Frames, float64(c.Stack.After))
			for frame := 0; c.Frame.Energy != "" && frame < want.Frames; frame++ {
				want.Frame(frame)[0] = 0
			}
			require.Less(t, spectralError(want.Data[:min(len(want.Data), len(got.Data))], got.Data), -80.0)
		})
	}
}

func TestMagnitudesGiveTheBands(t *testing.T) {
	for _, c := range []melspec.Config{melspec.Librosa(16000), melspec.Torchaudio(16000), melspec.Whisper(80)} {
		c.MinSamples, c.Rescale = 0, melspec.RescaleConfig{}
		want := features(c, speech(16000))
		got := must(must(invert.New(c)).Magnitudes(t.Context(), want))
		require.GreaterOrEqual(t, slices.Min(got.Data), float32(0))
		for i, x := range got.Data {
			got.Data[i] = x * x
		}
		require.NoError(t, must(melspec.New(c)).MelBank().Apply(got, got))
		require.NoError(t, melspec.PowerToDB(got.Data, got.Data, melspec.DBOptions{TopDB: c.Log.TopDB}))
		sum := 0.0
		for i, w := range want.Data {
			sum += math.Abs(float64(w - got.Data[i]))
		}
		t.Logf("%.3f dB on average", sum/float64(len(want.Data)))
		require.Less(t, sum/float64(len(want.Data)), 0.1)
	}
}

func TestPaddingIsLeftOutAndSilenceStaysSilent(t *testing.T) {
	c := melspec.Whisper(80)
	heard := must(must(invert.New(c)).Audio(t.Context(), features(c, speech(16000)), invert.Options{}))
	require.InDelta(t, 12000, len(heard.Samples), 160)

	c = melspec.Simli(16000)
	for _, n := range []int{1, 3000} {
		silence := melspec.Audio{Samples: make([]float32, n), SampleRate: 16000, Channels: 1}
		heard = must(must(invert.New(c)).Audio(t.Context(), features(c, silence), invert.Options{Length: n}))
		require.InDeltaSlice(t, silence.Samples, heard.Samples, 1e-12)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for message, change := range map[string]func(c *melspec.Config){
		"SampleRate":        func(c *melspec.Config) { c.SampleRate = 0 },
		"Normalize.PerClip": func(c *melspec.Config) { c.Normalize.PerClip = melspec.MeanOnly },
		"Stack.Stride":      func(c *melspec.Config) { c.Stack.Stride = 2 },
		"leave gaps":        func(c *melspec.Config) { c.STFT.HopLength = c.STFT.NFFT },
		"HopLength is 5000": func(c *melspec.Config) { c.STFT.HopLength = 5000 },
		"PCEN.Gain": func(c *melspec.Config) {
			c.Log, c.PCEN = melspec.LogConfig{}, melspec.LibrosaPCEN(40)
			c.PCEN.Gain = 1
		},
	} {
		c := melspec.Librosa(16000)
		change(&c)
		_, err := invert.New(c)
		assert.ErrorContains(t, err, message)
	}

	c := melspec.Librosa(16000)
	v := must(invert.New(c))
	for message, change := range map[string]func(f *melspec.Spectrogram, o *invert.Options){
		"has 80 values, but these settings give 128": func(f *melspec.Spectrogram, _ *invert.Options) { f.Bands = 80 },
		"is not 24 frames":                           func(f *melspec.Spectrogram, _ *invert.Options) { f.Data = f.Data[1:] },
		"frame 2 has a value of NaN":                 func(f *melspec.Spectrogram, _ *invert.Options) { f.Data[300] = float32(math.NaN()) },
		"frame 1 is too loud":                        func(f *melspec.Spectrogram, _ *invert.Options) { f.Data[200] = 4000 },
		"Padding is 99":                              func(f *melspec.Spectrogram, _ *invert.Options) { f.Padding = 99 },
		melspec.ErrEmpty.Error():                     func(f *melspec.Spectrogram, _ *invert.Options) { f.Reset() },
		"Iterations is -1":                           func(_ *melspec.Spectrogram, o *invert.Options) { o.Iterations = -1 },
		"the length is -1":                           func(_ *melspec.Spectrogram, o *invert.Options) { o.Length = -1 },
	} {
		f, o := features(c, speech(16000)), invert.Options{}
		change(f, &o)
		_, err := v.Audio(t.Context(), f, o)
		assert.ErrorContains(t, err, message)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := v.Audio(ctx, features(c, speech(16000)), invert.Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
