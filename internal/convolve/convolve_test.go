package convolve

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/internal/kernel"
)

func noise(random *rand.Rand, n int) []float32 {
	samples := make([]float32, n)
	for i := range samples {
		samples[i] = float32(random.NormFloat64())
	}
	return samples
}

func TestApplyEqualsTheDirectSum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var f Filter // reused, so that stale scratch would show
	var got []float32
	for _, set := range kernel.Available() {
		for _, taps := range []int{40_000, 1, 2, 255, 256, 257, 3000, 9000} {
			response := noise(random, taps)
			f.Reset(set, response)
			for _, length := range []int{1, 300, 4096, 70_001} {
				src, skip := noise(random, length), []int{0, random.IntN(taps), taps - 1}[random.IntN(3)]
				got = f.Apply(got, src, skip)
				require.Len(t, got, length)
				for i := 0; i < length; i = min(i+1+random.IntN(length/50+1), max(length-1, i+1)) {
					want := 0.0
					for k := max(0, i+skip-length+1); k < min(taps, i+skip+1); k++ {
						want += float64(response[k]) * float64(src[i+skip-k])
					}
					// A few roundings of float32, on a result whose deviation is √taps.
					require.InDelta(t, want, got[i], 3e-6*math.Sqrt(float64(taps)), "%v: %d taps, sample %d+%d of %d", set, taps, i, skip, length)
				}
			}
		}
	}
}

func BenchmarkTenSeconds(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	set, _ := kernel.Default()
	for _, taps := range []int{2000, 8000, 16000, 32000} {
		b.Run(fmt.Sprint(taps, " taps"), func(b *testing.B) {
			var f Filter
			response, src, dst := noise(random, taps), noise(random, 160_000), make([]float32, 160_000)
			for b.Loop() {
				f.Reset(set, response)
				f.Apply(dst, src, 100)
			}
		})
	}
}
