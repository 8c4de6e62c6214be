// Package kerneltest helps to test code on every kernel set.
package kerneltest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/melspec-go/melspec/internal/kernel"
)

// Each runs test as a subtest for every set, skipping those that the CPU lacks.
func Each(t *testing.T, test func(*testing.T, kernel.Set)) {
	for _, s := range []kernel.Set{kernel.Go, kernel.AVX2, kernel.AVX512, kernel.NEON} {
		t.Run(s.String(), func(t *testing.T) {
			if !slices.Contains(kernel.Available(), s) {
				t.Skip("not available on this CPU or in this build")
			}
			test(t, s)
		})
	}
}

// Noise returns n values spread evenly over ±1.
func Noise(seed uint64, n int) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float32, n)
	for i := range values {
		values[i] = 2*random.Float32() - 1
	}
	return values
}

// An Edge is the end of a slice that touches a guard page.
type Edge bool

// The two edges.
const (
	Start Edge = false
	End   Edge = true
)
