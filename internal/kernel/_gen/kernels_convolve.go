package main

// The kernel of convolution. Its wrapper is in the kernel package's convolve.go.

func init() {
	families = append(families, family{name: "convolve", kernels: []kernel{{name: "spectrumProducts", body: spectrumProducts}}})
}

// spectrumProducts walks down the spectra for each vector of bins. half is the
// distance in bytes from real parts to imaginary ones, and from those to the next spectrum.
func spectrumProducts(b *builder) {
	dst, src, n := arrayKernel(b)
	other, spectra, half := b.pointerParam("other"), b.intParam("spectra"), b.intParam("half")
	x, y, left := b.copyOf(src), b.copyOf(other), b.copyOf(spectra)
	// Each of the four products has its own sum, so that none waits for another.
	sums := b.variables(4, b.constant(0))
	reRe, imIm, reIm, imRe := sums[0], sums[1], sums[2], sums[3]
	b.countDown(n, b.lanes, func() {
		for _, sum := range sums {
			b.update(sum, opMove, b.constant(0))
		}
		b.assign(x, src)
		b.assign(y, other)
		b.assign(left, spectra)
		b.countDown(left, 1, func() {
			nextX, nextY := b.loadEvery(x, half), b.loadEvery(y, half)
			xRe, xIm, yRe, yIm := nextX(0), nextX(1), nextY(0), nextY(1)
			b.update(reRe, opMulAdd, xRe, yRe, reRe)
			b.update(imIm, opMulAdd, xIm, yIm, imIm)
			b.update(reIm, opMulAdd, xRe, yIm, reIm)
			b.update(imRe, opMulAdd, xIm, yRe, imRe)
		})
		re, im := b.sub(reRe, imIm), b.add(reIm, imRe)
		b.assign(x, dst)
		store := b.storeEvery(x, half)
		store(0, b.sub(re, im))
		store(1, b.add(re, im))
		for _, pointer := range []*scalar{dst, src, other} {
			b.advance(pointer, b.lanes*word)
		}
	})
}
