package melspec_test

import (
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
)

func TestFrameCountsAndTimes(t *testing.T) {
	uncentred := asr()
	uncentred.STFT.Framing = melspec.Snipped
	stacked := melspec.Kaldi(16000)
	stacked.Stack = melspec.StackConfig{Before: 3, After: 3, Stride: 6}
	for name, c := range map[string]struct {
		config      melspec.Config
		frames      int
		first, next time.Duration
	}{
		"centred":    {asr(), 41, 0, 10 * time.Millisecond},
		"uncentred":  {uncentred, 38, 12500 * time.Microsecond, 22500 * time.Microsecond},
		"snipped":    {melspec.Kaldi(16000), 38, 12500 * time.Microsecond, 22500 * time.Microsecond},
		"mirrored":   {melspec.Lhotse(16000), 40, 5 * time.Millisecond, 15 * time.Millisecond},
		"nemo":       {melspec.NeMo(80), 40, 0, 10 * time.Millisecond},
		"whisper":    {melspec.Whisper(80), 3000, 0, 10 * time.Millisecond},
		"ast":        {melspec.AST(), 1024, 12500 * time.Microsecond, 22500 * time.Microsecond},
		"whole hops": {melspec.HiFiGAN(), 34, 128 * time.Second / 22050, 384 * time.Second / 22050},
		"stacked":    {stacked, 7, 12500 * time.Microsecond, 72500 * time.Microsecond},
	} {
		p := newProcessor(t, c.config)
		assert.Equal(t, c.frames, p.NumFrames(6400, 16000), name)
		assert.Equal(t, c.frames, process(t, c.config, noise(6400)).Frames, name)
		assert.Equal(t, []time.Duration{c.first, c.next}, []time.Duration{p.FrameTime(0), p.FrameTime(1)}, name)
		assert.Zero(t, p.NumFrames(0, 16000), name)
	}
}

func TestClipShorterThanASnippedFrame(t *testing.T) {
	s := process(t, melspec.WeSpeaker(), noise(399))
	assert.Equal(t, [3]int{0, 80, 0}, [3]int{s.Frames, s.Bands, len(s.Data)})
}

func TestBadAudio(t *testing.T) {
	p, dst := newProcessor(t, asr()), process(t, asr(), noise(1000))
	for want, a := range map[string]melspec.Audio{
		"empty": mono(nil, 16000),
		"3 samples do not divide into 2 channels": {Samples: make([]float32, 3), SampleRate: 16000, Channels: 2},
		"Channels is 0; it must be from 1":        {Samples: make([]float32, 3), SampleRate: 16000},
		"Channels is 1025":                        {Samples: make([]float32, 1025), SampleRate: 16000, Channels: 1025},
		"SampleRate is 768001":                    mono([]float32{1}, 768001),
		"the limit is a factor of 8192":           mono([]float32{1}, 1),
		"the result would have":                   mono(make([]float32, 1<<20), 2),
	} {
		assert.ErrorContains(t, p.ProcessInto(dst, a), want)
		assert.Zero(t, dst.Frames)
	}
	assert.ErrorContains(t, p.ProcessInto(nil, noise(1)), "nil")

	fixed := asr()
	fixed.Resampling = ""
	_, err := newProcessor(t, fixed).Process(mono([]float32{1}, 8000))
	assert.ErrorContains(t, err, "Resampling is off")
}

// A sample is found wherever it lies, even where no frame reads it.
func TestBadSampleIsReportedByPosition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, a := drawConfig(t), drawAudio(t)
		at := rapid.IntRange(0, len(a.Samples)-1).Draw(t, "at")
		a.Samples[len(a.Samples)-1] = float32(math.NaN())
		a.Samples[at] = float32(rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e30}).Draw(t, "value"))
		_, err := newProcessor(t, c).Process(a)
		var bad *melspec.SampleError
		require.ErrorAs(t, err, &bad)
		require.EqualValues(t, at, bad.Index)
	})
	a := melspec.Audio{Samples: make([]float32, 1<<21), SampleRate: 48000, Channels: 2}
	a.Samples[1<<21-1] = float32(math.Inf(1))
	eachPreset(t, func(t *testing.T, c melspec.Config) {
		_, err := newProcessor(t, c).Process(a)
		require.EqualError(t, err, "melspec: sample 2097151 (sample 1048575 of channel 1) is +Inf")
	})
}

func TestResultsAreAlwaysFinite(t *testing.T) {
	eachPreset(t, func(t *testing.T, c melspec.Config) {
		for _, a := range []melspec.Audio{scaled(noise(4000), 0), scaled(noise(4000), 1e-30), scaled(noise(4000), 0x1p31), noise(1), noise(160), noise(400)} {
			for _, x := range process(t, c, a).Data {
				if !(math.Abs(float64(x)) <= math.MaxFloat32) {
					t.Fatalf("%g from %d samples like %g", x, len(a.Samples), a.Samples[0])
				}
			}
		}
	})
}

func TestSilenceGivesTheFloorExactly(t *testing.T) {
	silence := scaled(noise(4000), 0)
	for name, want := range map[string]float32{"torchaudio": -100, "mswc": 0, "simli": 0, "nemo": 0, "wespeaker": 0, "whisper": -1.5, "wav2lip": -4} {
		data := process(t, preset(t, name), silence).Data
		assert.Equal(t, []float32{want, want}, []float32{slices.Min(data), slices.Max(data)}, name)
	}
}

func TestKaldisScaleAddsAConstant(t *testing.T) {
	unscaled := melspec.Kaldi(16000)
	unscaled.Gain = 0
	want, got := process(t, melspec.Kaldi(16000), speech()), process(t, unscaled, speech())
	for i := range got.Data {
		if got.Data[i] > -15.9 { // above the floor
			require.InDelta(t, 20.794, want.Data[i]-got.Data[i], 1e-3)
		}
	}
}

func TestEmptyBandsCanBeQueried(t *testing.T) {
	assert.Len(t, newProcessor(t, melspec.Torchaudio(16000)).MelBank().EmptyBands(), 4)
	assert.Empty(t, newProcessor(t, melspec.Librosa(16000)).MelBank().EmptyBands())
}

func TestSilentPaddingEqualsComputedPadding(t *testing.T) {
	c := melspec.Whisper(80)
	c.MinSamples = 4000
	plain := c
	plain.MinSamples = 0
	for _, n := range []int{1, 150, 1000, 3600, 3790, 3799, 3800, 3801, 3999, 4000} {
		padded := mono(append(noise(n).Samples, make([]float32, 4000-n)...), 16000)
		want := process(t, plain, padded)
		want.Padding = want.Frames - (n+159)/160
		requireSame(t, want, process(t, c, noise(n)))
	}
}

func TestDither(t *testing.T) {
	c := melspec.Kaldi(16000)
	c.Frame = melspec.FrameConfig{Dither: 3, Seed: 7, Energy: melspec.RawEnergy}
	silence := scaled(noise(160000), 0)
	first := process(t, c, silence)
	requireSame(t, first, process(t, c, silence))
	short := process(t, c, scaled(noise(5000), 0))
	assert.Equal(t, first.Data[:len(short.Data)], short.Data, "the noise depends on the position alone")

	variance, distinct := 0.0, map[[2]float64]bool{}
	for f := range first.Frames {
		variance += math.Exp(first.At(f, 0)) / 400 / float64(first.Frames)
		distinct[[2]float64{first.At(f, 1), first.At(f, 2)}] = true
	}
	assert.InEpsilon(t, 9, variance, 0.05)
	assert.Len(t, distinct, first.Frames)
	c.Frame.Seed++
	assert.NotEqual(t, first.Data, process(t, c, silence).Data)
}

func TestProcessorEqualsItsStages(t *testing.T) {
	c, a := melspec.MSWC(16000), melspec.Audio{Samples: kerneltest.Noise(1, 3*50000), SampleRate: 44100, Channels: 3}
	mixed, err := melspec.Downmix(nil, a)
	require.NoError(t, err)
	assert.InDelta(t, (a.Samples[3]+a.Samples[4]+a.Samples[5])/3, mixed[1], 1e-7)
	resampler, err := melspec.NewResampler(44100, 16000, c.Resampling)
	require.NoError(t, err)
	samples, err := resampler.Resample(nil, mixed)
	require.NoError(t, err)
	stft, err := melspec.NewSTFT(c.STFT)
	require.NoError(t, err)
	bank, err := melspec.NewMelBank(16000, c.STFT.NFFT, c.Mel)
	require.NoError(t, err)
	var power, mel melspec.Spectrogram
	require.NoError(t, stft.Power(&power, samples))
	require.NoError(t, bank.Apply(&mel, &power))

	var product mat.Dense
	product.Mul(&power, bank.T())
	assert.True(t, mat.EqualApprox(&product, mel.Dense(), 1e-5))

	require.NoError(t, melspec.PowerToDB(mel.Data, mel.Data, melspec.DBOptions{RefPeak: true, TopDB: 80}))
	assert.Less(t, largestGap(t, process(t, c, a).Data, mel.Data), 1e-5)

	assert.ErrorContains(t, bank.Apply(&power, &mel), "128 bins, but the filters take 1025")
	_, err = melspec.Downmix(nil, melspec.Audio{Samples: []float32{0, float32(math.NaN())}, SampleRate: 1, Channels: 2})
	assert.ErrorContains(t, err, "sample 0 of channel 1")
	assert.ErrorIs(t, stft.Power(&power, nil), melspec.ErrEmpty)
	assert.ErrorContains(t, stft.Power(&power, []float32{0, float32(math.NaN())}), "sample 1 is NaN")
	assert.ErrorContains(t, melspec.PowerToDB(mixed[:1], []float32{float32(math.NaN())}, melspec.DBOptions{}), "value 0 is NaN")
}

func TestKernelsAgreeAndStayInBounds(t *testing.T) {
	edge := kerneltest.Start
	rapid.Check(t, func(r *rapid.T) {
		c, a := drawConfig(r), drawAudio(r)
		// Logarithms and deviations magnify the rounding of values near zero.
		c.Log, c.PCEN, c.Normalize, c.Rescale = melspec.LogConfig{}, melspec.PCENConfig{}, melspec.NormalizeConfig{}, melspec.RescaleConfig{}
		c.Power = max(c.Power, 1)
		want := process(r, c, a)
		edge = !edge
		a.Samples = kerneltest.Guarded(t, edge, a.Samples)
		for _, set := range kernel.Available() {
			p, err := melspec.NewOn(set, c)
			require.NoError(r, err)
			memory := kerneltest.Guarded(t, edge, make([]float32, len(want.Data)))
			require.NoError(r, p.ProcessInto(&melspec.Spectrogram{Data: memory}, a))
			require.LessOrEqual(r, largestGap(r, want.Data, memory), 1e-4*(1+largestGap(r, want.Data, make([]float32, len(memory)))), set)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	c := melspec.LibrosaMFCC(22050)
	p, a := newProcessor(t, c), speech()
	want := process(t, c, a)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			got, err := p.Process(a)
			assert.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
	group.Wait()
}

func TestProcessIntoAllocatesNothing(t *testing.T) {
	check := func(t *testing.T, c melspec.Config) {
		p, dst := newProcessor(t, c), new(melspec.Spectrogram)
		clips := []melspec.Audio{noise(20000), {Samples: noise(60000).Samples, SampleRate: 44100, Channels: 2}, mono(noise(3000).Samples, 16001)}
		requireNoAllocations(t, func() {
			for _, a := range clips {
				if err := p.ProcessInto(dst, a); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
	eachPreset(t, check)
	check(t, everyStep())

	p, dst, long := newProcessor(t, melspec.TorchaudioMFCC(16000)), new(melspec.Spectrogram), noise(1700000)
	requireNoAllocations(t, func() { _ = p.ProcessInto(dst, long) })
	assert.Equal(t, 8501, dst.Frames)
}

func allocatedBy(f func()) uint64 {
	runtime.GC()
	runtime.GC() // which empties the pool of scratch memory
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestScratchDoesNotGrowWithTheClip(t *testing.T) {
	if testing.Short() {
		t.Skip("processes ten minutes of audio")
	}
	a := melspec.Audio{Samples: make([]float32, 600*22050*2), SampleRate: 22050, Channels: 2}
	scratch := func(c melspec.Config) uint64 {
		p := newProcessor(t, c)
		dst := &melspec.Spectrogram{Data: make([]float32, p.NumFrames(600*22050, 22050)*p.Bands())}
		return allocatedBy(func() { require.NoError(t, p.ProcessInto(dst, a)) })
	}
	assert.Less(t, scratch(melspec.NeMo(80)), uint64(8<<20))
	assert.Less(t, scratch(melspec.TorchaudioMFCC(16000).Streamable()), uint64(8<<20))
	// A cepstrum after the clamp has to hold the bands until their peak is known.
	assert.Less(t, scratch(melspec.TorchaudioMFCC(16000)), uint64(8<<20+48001*128*4))
}

func TestResultMayStartInTheMemoryOfTheAudio(t *testing.T) {
	a := noise(20000)
	dst := &melspec.Spectrogram{Data: a.Samples}
	require.NoError(t, newProcessor(t, asr()).ProcessInto(dst, a))
	requireSame(t, process(t, asr(), noise(20000)), dst)
}

func TestMelMajor(t *testing.T) {
	for _, shape := range [][2]int{{0, 3}, {1, 80}, {17, 23}, {300, 16}, {531, 100}} {
		s := &melspec.Spectrogram{Data: kerneltest.Noise(1, shape[0]*shape[1]), Frames: shape[0], Bands: shape[1]}
		for i, x := range s.MelMajor(kerneltest.Guarded(t, kerneltest.End, s.Data)) {
			require.EqualValues(t, s.T().At(i/s.Frames, i%s.Frames), x)
		}
	}
}

func TestReusedResultHidesEarlierClips(t *testing.T) {
	p, dst, batch := newProcessor(t, asr()), process(t, asr(), noise(16000)), new(melspec.Batch)
	require.NoError(t, p.ProcessInto(dst, noise(1600)))
	assert.Panics(t, func() { dst.Frame(dst.Frames) })
	assert.Panics(t, func() { dst.At(dst.Frames, 0) })
	for _, clips := range [][]melspec.Audio{{noise(900), noise(900)}, {noise(900)}} {
		require.NoError(t, p.ProcessBatch(t.Context(), batch, clips, melspec.BatchOptions{}))
	}
	assert.Panics(t, func() { batch.Clip(1) })
}
