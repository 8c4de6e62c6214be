package fft

import "github.com/melspec-go/melspec/internal/kernel"

// The Hartley transform is Re - Im of the Fourier transform. It is real and its
// own inverse, so the way back from a spectrum needs no other butterflies.

// Hartley returns Re - Im of factor times bin k of a real transform of size n,
// for any k from 0 to n-1.
func Hartley(bins []Bin, n, k int, factor complex128) []kernel.Term {
	bin := bins[min(k, n-k)]
	if 2*k > n {
		bin.Sign = -bin.Sign
	}
	return bin.Part(factor * (1 + 1i))
}

// Inverse transforms a Hartley spectrum of size n that is zero but for rows,
// the first of which is value lowest. The Hartley values of the bins that it
// returns are n times the signal.
func Inverse(b *kernel.Builder, rows []kernel.Row, lowest, n int) []Bin {
	terms := make([]kernel.Term, n)
	for i, row := range rows {
		terms[(lowest+i+n)%n] = kernel.Term{Row: row, Weight: 1}
	}
	return NewReal(b, n, kernel.Finish{}, false).Transform(terms)
}
