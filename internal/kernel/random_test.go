package kernel_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mathext/prng"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
)

func TestGaussiansEqualBoxMullerOnGonumsTwister(t *testing.T) {
	const n, seed, half = 100 * kernel.GaussianGroup, 7, kernel.GaussianGroup / 2
	twister, uniforms := prng.NewMT19937(), make([]float64, n)
	twister.Seed(seed)
	for i := range uniforms {
		uniforms[i] = float64(twister.Uint32()%(1<<24)) / (1 << 24)
	}
	src := kerneltest.Noise(1, n)
	for _, set := range kernel.Available() {
		words, dst := kernel.SeedTwister(make([]uint32, kernel.TwisterWords+n+3), seed), make([]float32, n)
		set.Twist(words)
		set.AddGaussians(dst, src, words[kernel.TwisterWords:], 0.5)
		for i := range dst {
			radius := math.Sqrt(-2 * math.Log(1-uniforms[i&^half]))
			angle := 2*math.Pi*uniforms[i|half] - math.Pi/2*float64(i&half/half)
			require.InDelta(t, float64(src[i])+0.5*radius*math.Cos(angle), dst[i], 1e-5, "%s, value %d", set, i)
		}
	}
}
