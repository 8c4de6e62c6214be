package cuda

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
)

// These tests run on a real card, or on the simulated one that .ci/cuda builds.
var needGPU = flag.Bool("need-gpu", false, "fail, and do not skip, if there is no GPU")

func open(t testing.TB, c melspec.Config) (*melspec.Processor, *Processor, error) {
	p, err := melspec.New(c)
	require.NoError(t, err)
	g, err := Open(p, 0)
	if errors.Is(err, ErrNoGPU) && !*needGPU {
		t.Skip(err)
	}
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, g.Close()) })
	}
	return p, g, err
}

func mustOpen(t testing.TB, c melspec.Config) (*melspec.Processor, *Processor) {
	p, g, err := open(t, c)
	require.NoError(t, err)
	return p, g
}

func noise(n int, gain float32) melspec.Audio {
	samples := kerneltest.Noise(uint64(n), n)
	for i := range samples {
		samples[i] *= gain
	}
	return melspec.Audio{Samples: samples, SampleRate: 16000, Channels: 1}
}

func asr() melspec.Config {
	c := melspec.Torchaudio(16000)
	c.STFT.HopLength, c.Log.TopDB = 160, 80
	return c
}

func requireEqualsCPU(t *testing.T, p *melspec.Processor, got *melspec.Batch, clips []melspec.Audio, o melspec.BatchOptions, tolerance float64) {
	var want melspec.Batch
	require.NoError(t, p.ProcessBatch(t.Context(), &want, clips, o))
	require.Equal(t, []any{want.Lengths, want.Frames, want.Bands, want.MelMajor, len(want.Data)}, []any{got.Lengths, got.Frames, got.Bands, got.MelMajor, len(got.Data)})
	for i, x := range want.Data {
		if !(math.Abs(float64(x-got.Data[i])) <= tolerance) {
			t.Fatalf("value %d is %g, and %g on the CPU, with %+v", i, got.Data[i], x, p.Config())
		}
	}
}

func TestEachClipHasItsOwnLengthAndPeak(t *testing.T) {
	whisper := melspec.Whisper(80)
	whisper.MinSamples = 8000
	clips := []melspec.Audio{noise(9001, 1), noise(1, 1), noise(5120, 1e-4), noise(700, 0)}
	clips[0].Samples = append(clips[0].Samples, make([]float32, 3000)...) // which the clamp raises
	for _, c := range []melspec.Config{asr(), melspec.Lhotse(16000), melspec.Simli(16000), melspec.MSWC(16000), whisper} {
		p, g := mustOpen(t, c)
		var got melspec.Batch
		for _, o := range []melspec.BatchOptions{{PadValue: 99}, {PadValue: -7, PadMultiple: 100, MelMajor: true}} {
			require.NoError(t, g.ProcessBatch(t.Context(), &got, clips, o))
			requireEqualsCPU(t, p, &got, clips, o, 1e-4)
		}
	}
}

func TestRandomConfigsEqualTheCPU(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(values ...int) int { return values[random.IntN(len(values))] }
	for i := 0; i < 4 || i < 16 && !testing.Short(); i++ {
		c := melspec.Simli(16000) // linear, so that the error has one scale
		c.STFT.NFFT = []int{2 + random.IntN(60), 6 * (10 + random.IntN(20)), 1024, 23 * 23, 400}[i%5]
		c.STFT.WinLength, c.STFT.HopLength = random.IntN(c.STFT.NFFT), 1+c.STFT.NFFT/8+random.IntN(c.STFT.NFFT*3/4)
		c.STFT.Window.Shape = melspec.Hamming
		c.STFT.Padding = []melspec.Padding{melspec.PadZeros, melspec.PadReflect, melspec.PadSymmetric, melspec.PadEdge}[i%4]
		c.STFT.Framing = []melspec.Framing{melspec.Centered, melspec.Snipped, melspec.MidHop}[i%3]
		c.PreEmphasis, c.Power = 0.97*float64(pick(0, 1)), float64(pick(2, 3, 4))/2
		c.MinSamples, c.MaxSamples = pick(0, 0, 3*c.STFT.NFFT), pick(0, 0, 2*c.STFT.NFFT)
		c.Frame.RemoveMean, c.PowerFloor = pick(0, 1) == 1, 0.01*float64(pick(0, 0, 1))
		c.Mel = melspec.MelConfig{Bands: 1 + random.IntN(50), Scale: melspec.ScaleHTK}
		p, g := mustOpen(t, c)
		clips := []melspec.Audio{noise(1+random.IntN(c.STFT.NFFT), 1), noise(c.STFT.NFFT+random.IntN(12*c.STFT.HopLength), 1)}
		o, got := melspec.BatchOptions{MelMajor: i%2 == 0}, new(melspec.Batch)
		require.NoError(t, g.ProcessBatch(t.Context(), got, clips, o))
		requireEqualsCPU(t, p, got, clips, o, 1e-5*float64(slices.Max(got.Data)))
	}
}

func TestMoreClipsThanOneLaunchTakes(t *testing.T) {
	c := asr()
	c.STFT.NFFT, c.Mel.Bands, c.Log.RefPeak = 16, 3, true
	p, g := mustOpen(t, c)
	var clips []melspec.Audio
	for i := range clipsPerLaunch + 2 {
		clips = append(clips, noise(200+i, 1/float32(1+i)))
	}
	var got melspec.Batch
	require.NoError(t, g.ProcessBatch(t.Context(), &got, clips, melspec.BatchOptions{}))
	requireEqualsCPU(t, p, &got, clips, melspec.BatchOptions{}, 1e-4)
}

// onDevice runs Enqueue on clips that lie stride apart in samples.
func onDevice(t *testing.T, g *Processor, samples []float32, stride int, lengths []int) *melspec.Batch {
	batch, err := g.Measure(lengths, melspec.BatchOptions{})
	require.NoError(t, err)
	batch.Data = make([]float32, len(lengths)*batch.Frames*batch.Bands)
	require.NoError(t, g.card.use(func() error {
		src, err := g.card.allocate(len(samples), 0)
		require.NoError(t, err)
		defer g.card.Free(src, 0)
		dst, err := g.card.allocate(len(batch.Data), 0)
		require.NoError(t, err)
		defer g.card.Free(dst, 0)
		return errors.Join(upload(g.card, src, samples, 0), g.Enqueue(0, dst, src, stride, lengths, melspec.BatchOptions{}), g.card.download(batch.Data, dst, 0))
	}))
	return &batch
}

func TestDevicePointers(t *testing.T) {
	p, g := mustOpen(t, asr())
	clips := []melspec.Audio{noise(3000, 1), noise(4000, 0.01)}
	nan := float32(math.NaN())
	samples := slices.Concat(clips[0].Samples, slices.Repeat([]float32{nan}, 1001), clips[1].Samples)
	requireEqualsCPU(t, p, onDevice(t, g, samples, 4001, []int{3000, 4000}), clips, melspec.BatchOptions{}, 1e-4)

	samples[1600] = nan
	got := onDevice(t, g, samples, 4001, []int{3000, 4000})
	for i, x := range got.Data {
		frame := i / got.Bands
		require.Equal(t, 9 <= frame && frame <= 11, math.IsNaN(float64(x)), "frame %d", frame)
	}
	assert.ErrorContains(t, g.Enqueue(0, 0, 0, 1, []int{400}, melspec.BatchOptions{}), "pointers")
}

func TestConcurrentUse(t *testing.T) {
	p, g := mustOpen(t, asr())
	clips, results := []melspec.Audio{noise(2000, 1)}, make([]melspec.Batch, 4)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { assert.NoError(t, g.ProcessBatch(t.Context(), &results[i], clips, melspec.BatchOptions{})) })
	}
	group.Wait()
	for i := range results {
		requireEqualsCPU(t, p, &results[i], clips, melspec.BatchOptions{}, 1e-4)
	}
}

func TestErrors(t *testing.T) {
	p, g := mustOpen(t, melspec.Lhotse(16000))
	run := func(ctx context.Context, clips ...melspec.Audio) error {
		return g.ProcessBatch(ctx, new(melspec.Batch), clips, melspec.BatchOptions{})
	}
	assert.NoError(t, run(t.Context()))
	assert.NoError(t, run(t.Context(), noise(3, 1)), "a clip with no frames")
	assert.EqualError(t, run(t.Context(), noise(900, 1), noise(9, float32(math.NaN()))), "clip 1: melspec: sample 0 is NaN")
	assert.ErrorIs(t, run(t.Context(), noise(0, 1)), melspec.ErrEmpty)
	assert.ErrorContains(t, run(t.Context(), melspec.Audio{Samples: []float32{0}, SampleRate: 8000, Channels: 1}), "make it mono at 16000 Hz")
	_, err := g.Measure([]int{math.MaxInt32}, melspec.BatchOptions{})
	assert.ErrorIs(t, err, ErrUnsupported)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, run(cancelled, noise(900, 1)), context.Canceled)
	_, err = Open(p, 99)
	assert.ErrorIs(t, err, ErrNoGPU)

	huge := asr()
	huge.STFT.NFFT = melspec.MaxFFT
	_, _, err = open(t, huge)
	assert.ErrorContains(t, err, "STFT.NFFT is too large")
	require.NoError(t, g.Close())
	assert.ErrorContains(t, run(t.Context(), noise(900, 1)), "closed")
}

func TestUnsupportedSettingsAreNamed(t *testing.T) {
	c := melspec.KaldiMFCC(16000)
	c.Frame.Dither = 1
	_, _, err := open(t, c)
	assert.ErrorIs(t, err, ErrUnsupported)
	assert.ErrorContains(t, err, "Cepstrum, Frame.Dither")
}

func TestPTXIsCurrent(t *testing.T) {
	hash := sha256.New()
	for _, name := range []string{"kernels_gen.cu", "batch.cu"} {
		source, err := os.ReadFile("device/" + name)
		require.NoError(t, err)
		hash.Write(source)
	}
	assert.Contains(t, ptx[:200], fmt.Sprintf("%x", hash.Sum(nil)), "run .ci/cuda ptx")
}

// BenchmarkHostToHost times 256 clips of 10 s, copies included, beside all the CPU's cores.
func BenchmarkHostToHost(b *testing.B) {
	p, g := mustOpen(b, asr())
	clips, batch := slices.Repeat([]melspec.Audio{noise(160000, 1)}, 256), new(melspec.Batch)
	for name, process := range map[string]func(context.Context, *melspec.Batch, []melspec.Audio, melspec.BatchOptions) error{"GPU": g.ProcessBatch, "CPU": p.ProcessBatch} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, process(b.Context(), batch, clips, melspec.BatchOptions{}))
			}
		})
	}
}
