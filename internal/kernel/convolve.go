package kernel

// SpectrumProducts multiplies each spectrum in src by the one at its place in
// other, and adds them up. A spectrum has len(dst) elements: its real parts and
// then its imaginary ones, a multiple of MaxLanes of each. dst gets Re-Im of the
// sum and then Re+Im, which are the two halves of its Hartley spectrum.
func (s Set) SpectrumProducts(dst, src, other []float32) {
	bins := len(dst) / 2
	if len(dst)%(2*MaxLanes) != 0 || len(src)%len(dst) != 0 {
		panic("kernel: the spectra are not whole")
	}
	convolveKernels[s].spectrumProducts(first(dst), first(src), bins, span(other, len(src)), len(src)/len(dst), bins*floatBytes)
}
