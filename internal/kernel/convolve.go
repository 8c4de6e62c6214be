package kernel

// SpectrumProducts sets spectrum i of dst to the sum, over the spectra j of other,
// of that one times spectrum i+j of src. A spectrum is so many real parts, a
// multiple of MaxLanes, and then the imaginary ones. But dst gets Re-Im and then
// Re+Im, which are the two halves of a Hartley spectrum.
func (s Set) SpectrumProducts(dst, src, other []float32, bins int) {
	size := 2 * bins
	if bins%MaxLanes != 0 || len(dst)%size != 0 || len(other)%size != 0 || len(src) < len(dst)+len(other)-size {
		panic("kernel: the spectra are not whole")
	}
	// A strip of bins stays in cache while every sum reads it.
	const strip = 64
	for bin := 0; bin < bins; bin += strip {
		for at := bin; at < len(dst); at += size {
			convolveKernels[s].spectrumProducts(first(dst[at:]), first(src[at:]), min(strip, bins-bin), first(other[bin:]), len(other)/size, bins*floatBytes)
		}
	}
}
