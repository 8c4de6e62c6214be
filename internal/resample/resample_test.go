package resample

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
	_ "github.com/melspec-go/melspec/internal/seeded"
)

var filters = map[string]Filter{"hann": Hann, "kaiser": Kaiser, "ffmpeg": FFmpeg}

// A window is the part of a signal from start on.
type window struct {
	samples []float32
	start   int64
	ended   bool
}

func (w *window) End() (int64, bool) { return w.start + int64(len(w.samples)), w.ended }

func (w *window) View(buffer *[]float32, lo, hi int64) []float32 {
	lo, hi = lo-w.start, hi-w.start
	n := int64(len(w.samples))
	if 0 <= lo && hi <= n {
		return w.samples[lo:hi]
	}
	out := kernel.Grow(buffer, int(hi-lo))
	clear(out)
	if lo < n && hi > 0 {
		copy(out[max(-lo, 0):], w.samples[max(lo, 0):])
	}
	return out
}

// fill returns all the outputs of a whole signal, by the method for job.
func fill(r *Resampler, samples []float32, job int64) []float32 {
	out := make([]float32, r.Length(int64(len(samples))))
	r.Fill(new(Scratch), out, 0, &window{samples, 0, true}, job)
	return out
}

func largestGap(want, got []float32) (gap float64) {
	for i, w := range want {
		gap = max(gap, math.Abs(float64(w-got[i])))
	}
	return gap
}

func signalToError(want, got []float32) float64 {
	var signal, difference float64
	for i, w := range want {
		signal, difference = signal+float64(w*w), difference+math.Pow(float64(w-got[i]), 2)
	}
	return 10 * math.Log10(signal/difference)
}

// eachGolden runs check on every case of a filter that testdata/make_golden.py has
// stored, with every kernel set and method.
func eachGolden(t *testing.T, filter string, check func(t *testing.T, r ratio, want, got []float32)) {
	archive, err := zip.OpenReader("testdata/golden.zip")
	require.NoError(t, err)
	defer archive.Close()
	read := func(name string) []float32 {
		raw, err := fs.ReadFile(archive, name)
		require.NoError(t, err)
		values := make([]float32, len(raw)/4)
		_, err = binary.Decode(raw, binary.LittleEndian, values)
		require.NoError(t, err)
		return values
	}
	names, err := fs.Glob(archive, filter+"/*")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	noise := read("noise")
	for _, name := range names {
		var from, to, n int
		_, err := fmt.Sscanf(name, filter+"/%d-%d-%d", &from, &to, &n)
		require.NoError(t, err)
		want := read(name)
		t.Run(name, func(t *testing.T) {
			for _, set := range kernel.Available() {
				r := For(set, filters[filter], from, to)
				for _, job := range []int64{1, r.LongJob() - 1, r.LongJob()} {
					got := fill(r, kerneltest.Guarded(t, kerneltest.End, noise[:n]), job)
					require.Len(t, got, len(want))
					check(t, r.ratio, want, got)
				}
			}
		})
	}
}

func TestKaiserEqualsSoxr(t *testing.T) {
	seen := map[ratio]bool{}
	eachGolden(t, "kaiser", func(t *testing.T, r ratio, want, got []float32) {
		least := 65.0 // the droop of soxr's interpolator is left out
		if _, simple := specialFits[r]; simple {
			least, seen[r] = 110, true
		}
		t.Logf("%.0f dB", signalToError(want, got))
		require.Greater(t, signalToError(want, got), least)
	})
	require.Len(t, seen, len(specialFits), "each special fit needs a golden case")
}

func TestHannEqualsTorchaudio(t *testing.T) {
	eachGolden(t, "hann", func(t *testing.T, r ratio, want, got []float32) {
		tolerance := 5e-7 // rounding in float32
		if !r.isCommon() {
			tolerance = 1.5e-6 // and the error of the cubics
		}
		t.Logf("%.2g", largestGap(want, got))
		require.Less(t, largestGap(want, got), tolerance)
	})
}

func TestFFmpegEqualsFFmpeg(t *testing.T) {
	eachGolden(t, "ffmpeg", func(t *testing.T, r ratio, want, got []float32) {
		tolerance := 1e-6 // rounding in float32, ffmpeg's too
		if !r.isCommon() {
			tolerance = 2e-6 // both sides interpolate their weights
		}
		t.Logf("%.2g", largestGap(want, got))
		require.Less(t, largestGap(want, got), tolerance)
	})
}

func TestFFmpegKeepsClipsThatFFmpegDrops(t *testing.T) {
	r := For(kernel.Go, FFmpeg, 48000, 16000)
	for n := 1; n <= 66; n++ {
		got := fill(r, slices.Repeat([]float32{0.5}, n), 0)
		require.Len(t, got, (n+2)/3)
		require.Greater(t, got[0], float32(0.1))
	}
}

func drawResampler(t *rapid.T) *Resampler {
	rate := rapid.OneOf(rapid.SampledFrom([]int{8000, 11025, 16000, 22050, 44100, 48000}), rapid.IntRange(4000, 50000))
	from := rate.Draw(t, "from")
	to := rate.Filter(func(to int) bool { return to != from }).Draw(t, "to")
	return For(rapid.SampledFrom(kernel.Available()).Draw(t, "set"), rapid.SampledFrom([]Filter{Hann, Kaiser, FFmpeg}).Draw(t, "filter"), from, to)
}

// slide feeds samples in chunks, and keeps only what r says that it needs.
func slide(r *Resampler, samples []float32, job int64, chunk func() int) (all []float32) {
	var s Scratch
	for w, n := new(window), 0; !w.ended; {
		n = min(n+chunk(), len(samples))
		w.samples, w.ended = samples[w.start:n:n], n == len(samples)
		end := r.Settled(int64(n), job)
		if w.ended {
			end = r.Length(int64(n))
		}
		out := make([]float32, end-int64(len(all)))
		r.Fill(&s, out, int64(len(all)), w, job)
		all, w.start = append(all, out...), min(r.Keep(end, job), int64(n))
	}
	return all
}

func TestASlidingWindowGivesTheSameOutputs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawResampler(t)
		samples := kerneltest.Noise(1, rapid.SampledFrom([]int{1, 50, 700, 9000, 40000}).Draw(t, "length"))
		chunk := func() int { return rapid.IntRange(1, len(samples)/3+1).Draw(t, "chunk") }
		job := rapid.SampledFrom([]int64{1, r.LongJob() / 2, r.LongJob()}).Draw(t, "job")
		want := fill(r, samples, max(job, 1))
		require.Equal(t, want, slide(r, samples, max(job, 1), chunk))
		live := slide(r, samples, 0, chunk)
		require.Len(t, live, len(want))
		require.Less(t, largestGap(want, live), 1e-5)
	})
}

// Few starts fall on the edge of a block of the middle signal, so all are tried.
func TestUpsamplingByAnOddRatioMayStartAtAnyOutput(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, set kernel.Set) {
		r, samples := For(set, Kaiser, 15013, 16000), kerneltest.Noise(1, 1500)
		var s Scratch
		got := make([]float32, 1)
		for first, want := range fill(r, samples, 1) {
			r.Fill(&s, got, int64(first), &window{samples, 0, true}, 1)
			require.Equal(t, want, got[0], "output %d", first)
		}
	})
}

// The filter's definition, summed in float64, checks the methods far from the start
// of a clip and at ratios that the golden cases lack.
func TestMethodsEqualTheFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawResampler(t)
		const days = 10 * 24 * 3600 * 48000
		w := &window{kerneltest.Noise(2, 6000), rapid.Int64Range(10000, days).Draw(t, "start"), false}
		first, got := r.before(w.start+2000), make([]float32, 100)
		r.Fill(new(Scratch), got, first, w, rapid.SampledFrom([]int64{1, r.LongJob()}).Draw(t, "job"))
		want := make([]float32, len(got))
		for i := range want {
			position, sum := float64((first+int64(i))*r.from-w.start*r.to)/float64(r.to), 0.0
			for j, x := range w.samples {
				sum += float64(x) * r.impulse.at(float64(j)-position)
			}
			want[i] = float32(sum)
		}
		if r.filter == Kaiser && !r.isCommon() {
			require.Greater(t, signalToError(want, got), 60.0)
		} else {
			require.Less(t, largestGap(want, got), 3e-6)
		}
	})
}
