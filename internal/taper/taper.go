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
	peak := besselI0(beta)
	return func(x float64) float64 { return besselI0(beta*math.Sqrt(max(1-x*x, 0))) / peak }
}

// besselI0 sums the power series, whose terms are all positive.
func besselI0(x float64) float64 {
	sum, quarter := 1.0, x*x/4
	for k, term := 1.0, 1.0; term > 1e-17*sum; k++ {
		term *= quarter / (k * k)
		sum += term
	}
	return sum
}
