// Package taper holds the functions that windows and filters are both built from.
package taper

import "math"

// Sinc returns sin(πx)/(πx).
func Sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// Kaiser returns the Kaiser taper with the given β, as a function on [-1, 1].
func Kaiser(beta float64) func(float64) float64 {
	// I₀(β·√y) is a power series in y whose terms are all positive. Its even and
	// odd terms are kept apart, so that the two sums can be worked out side by side.
	var pairs [][2]float64
	peak, quarter := 0.0, beta*beta/4
	for k, even := 1.0, 1.0; even > 1e-17*peak; k += 2 {
		odd := even * quarter / (k * k)
		pairs, peak = append(pairs, [2]float64{even, odd}), peak+even+odd
		even = odd * quarter / ((k + 1) * (k + 1))
	}
	return func(x float64) float64 {
		y, even, odd := max(1-x*x, 0), 0.0, 0.0
		for i := len(pairs) - 1; i >= 0; i-- {
			even, odd = even*(y*y)+pairs[i][0], odd*(y*y)+pairs[i][1]
		}
		return (even + odd*y) / peak
	}
}
