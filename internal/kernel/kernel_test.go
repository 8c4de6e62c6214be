package kernel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
)

func TestChoose(t *testing.T) {
	for _, s := range kernel.Available() {
		got, err := kernel.Choose(s.String())
		require.NoError(t, err)
		assert.Equal(t, s, got)
	}
	for _, s := range []kernel.Set{kernel.AVX2, kernel.AVX512, kernel.NEON} {
		_, err := kernel.Choose(s.String())
		assert.Equal(t, slices.Contains(kernel.Available(), s), err == nil, s)
	}
	_, err := kernel.Choose("sse")
	assert.ErrorContains(t, err, `MELSPEC_KERNEL is "sse"`)
}

// eachLength runs a test on lengths around the vector sizes, with each array
// that it makes against a guard page.
func eachLength(t *testing.T, test func(t *testing.T, s kernel.Set, n int, array func(length int) []float32)) {
	kerneltest.Each(t, func(t *testing.T, s kernel.Set) {
		for _, n := range []int{1, 3, 4, 7, 8, 15, 16, 17, 33, 127, 128, 300} {
			for _, edge := range []kerneltest.Edge{kerneltest.Start, kerneltest.End} {
				seed := uint64(0)
				test(t, s, n, func(length int) []float32 {
					seed++
					return kerneltest.Guarded(t, edge, kerneltest.Noise(seed, length))
				})
			}
		}
	})
}

// requireEach allows a few float32 roundings of values near 1, or of larger ones.
func requireEach(t *testing.T, name string, got []float32, want func(i int) float64) {
	for i, x := range got {
		if w := want(i); !(math.Abs(float64(x)-w) <= 2e-6*max(math.Abs(w), 1)) {
			t.Fatalf("%s of %d: element %d is %g, want %g", name, len(got), i, x, w)
		}
	}
}

func TestElementwise(t *testing.T) {
	eachLength(t, func(t *testing.T, s kernel.Set, n int, array func(int) []float32) {
		dst, a, b, pairs := array(n), array(n), array(n), array(2*n)
		x := func(i int) float64 { return float64(a[i]) }

		s.Mix(dst, a, b, -0.5)
		requireEach(t, "Mix", dst, func(i int) float64 { return x(i) - 0.5*float64(b[i]) })
		s.PairSums(dst, pairs, 3)
		requireEach(t, "PairSums", dst, func(i int) float64 { return 3 * float64(pairs[2*i]+pairs[2*i+1]) })
		s.Rescale(dst, a, 4, 1, -2, 3)
		requireEach(t, "Rescale", dst, func(i int) float64 { return min(max(4*x(i)+1, -2), 3) })
		s.Power(dst, a, 1, 1.7, 2)
		requireEach(t, "Power", dst, func(i int) float64 { return math.Pow(x(i)+1, 1.7) + 2 })

		levels := array(n)
		s.Rescale(levels, levels, 0, 2, 0, 2)
		s.ControlGain(dst, a, levels, 0.25, 0.5, -0.9)
		requireEach(t, "the levels", levels, func(i int) float64 { return 1.5 + x(i)/4 })
		requireEach(t, "ControlGain", dst, func(i int) float64 { return x(i) * math.Pow(2+x(i)/4, -0.9) })

		short, long := make([]int16, n), make([]int32, n)
		for i := range n {
			short[i], long[i] = int16(a[i]*32767), int32(b[i]*2e9)
		}
		s.FromInt16(dst, kerneltest.Guarded(t, kerneltest.End, short), 0.5)
		requireEach(t, "FromInt16", dst, func(i int) float64 { return float64(short[i]) / 2 })
		s.FromInt32(dst, kerneltest.Guarded(t, kerneltest.End, long), 0.5)
		requireEach(t, "FromInt32", dst, func(i int) float64 { return float64(long[i]) / 2 })
	})
}

func TestReductions(t *testing.T) {
	eachLength(t, func(t *testing.T, s kernel.Set, n int, array func(int) []float32) {
		a := array(n)
		s.Rescale(a, a, 1, -2, -9, 9) // all negative, so that a stray zero would show
		require.Equal(t, slices.Max(a), s.Largest(a))
		requireEach(t, "SumSquares", []float32{s.SumSquares(a)}, func(int) float64 { return dot(a, a) })

		const taps = 3 * kernel.MaxLanes
		src, weights, dots := array(n+taps-1), array(2*taps), make([]kernel.Dot, n)
		for i := range dots {
			dots[i] = kernel.DotAt(i, i%2*taps)
		}
		requireEach(t, "Dots", s.Dots(array(n*kernel.MaxLanes), src, weights, dots, taps), func(i int) float64 {
			return dot(src[i:][:taps], weights[i%2*taps:])
		})
	})
}

func dot(x, y []float32) (sum float64) {
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return sum
}

func TestMatrices(t *testing.T) {
	eachLength(t, func(t *testing.T, s kernel.Set, columns int, array func(int) []float32) {
		const rows = 19
		src, dst, sums, squares := array(rows*columns), array(rows*columns), array(columns), array(columns)
		s.Transpose(dst, rows, src, rows, columns)
		requireEach(t, "Transpose", dst, func(i int) float64 { return float64(src[i%rows*columns+i/rows]) })

		s.Moments(sums, squares, src)
		for c := range columns {
			shifted := slices.Clone(dst[c*rows:][:rows])
			for r := range shifted {
				shifted[r] -= src[c]
			}
			require.InDelta(t, dot(shifted, slices.Repeat([]float32{1}, rows)), sums[c], 1e-5)
			require.InEpsilon(t, dot(shifted, shifted), squares[c], 1e-6)
		}

		copy(dst, src)
		s.Standardize(dst, sums, squares)
		requireEach(t, "Standardize", dst, func(i int) float64 { return float64((src[i] - sums[i%columns]) * squares[i%columns]) })
	})
}

func TestLogAndPowerOverTheWholeRange(t *testing.T) {
	var values []float32
	for x := 1e-37; x < 3e38; x *= 1.0123 {
		values = append(values, float32(x))
	}
	kerneltest.Each(t, func(t *testing.T, s kernel.Set) {
		dst, decibels := make([]float32, len(values)), kernel.Log{Scale: float32(10 * math.Log10(2)), Floor: -380}
		s.Log(dst, values, decibels, false)
		for i, x := range values {
			// float32 itself is 3e-5 apart at the ends of the range.
			require.InDelta(t, 10*math.Log10(float64(x)), dst[i], 8e-5)
		}
		for _, exponent := range []float32{0.05, 0.5, -0.98} {
			s.Power(dst, values, 0, exponent, 0)
			for i, x := range values {
				if want := math.Pow(float64(x), float64(exponent)); want > 1e-37 {
					require.InEpsilon(t, want, dst[i], 1e-6)
				}
			}
		}

		special := []float32{0, 1, -10, 1e-42}
		s.Log(dst[:4], special, kernel.Log{Scale: 1, Floor: -100}, false)
		assert.Equal(t, []float32{-100, 0, -100, -100}, dst[:4])
		s.Power(dst[:2], special, 0, 0.05, 0)
		assert.Equal(t, []float32{0, 1}, dst[:2])
	})
}

func TestShortSlicesPanicBeforeAssembly(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, s kernel.Set) {
		long, short := make([]float32, 64), make([]float32, 63, 64)
		assert.Panics(t, func() { s.Mix(long, long, short, 1) })
		assert.Panics(t, func() { s.PairSums(long[:32], short, 1) })
		assert.Panics(t, func() { s.Transpose(short, 8, long, 8, 8) })
	})
}
