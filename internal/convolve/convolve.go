// Package convolve applies long filters, such as a room's impulse response.
//
// The signal and the filter are cut into blocks of one size, and each block is
// transformed at twice that size. A block of the result is the way back from the
// sum, over the filter's blocks, of each one's spectrum times that of the signal
// so many blocks earlier (uniformly partitioned overlap-save). The transforms
// thus stay in cache, and have a block in each lane, however long the filter is.
package convolve

import (
	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/fft"
	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// A Filter convolves signals with the response of its last Reset. It keeps
// scratch memory between calls, which must not overlap.
type Filter struct {
	transforms
	// response holds the spectra of its blocks, the last first.
	response []float32

	scratch                   kernel.Scratch
	samples, history, spectra []float32
}

// Reset makes f convolve with response, which must not be empty and is not kept.
func (f *Filter) Reset(set kernel.Set, response []float32) {
	f.transforms = known.Get(shape{set, blockSize(len(response))}, newTransforms)
	blocks := (len(response) + f.block - 1) / f.block
	padded := kernel.Grow(&f.samples, 2*blocks*f.block)
	clear(padded)
	for i := range blocks {
		copy(padded[2*(blocks-1-i)*f.block:][:f.block], response[i*f.block:])
	}
	f.response = f.response[:cap(f.response)]
	f.response = kernel.Grow(&f.response, blocks*f.forward.Outputs())
	f.forward.Apply(&f.scratch, f.response, padded, 2*f.block)
}

// blockSize weighs the transforms, which cost more for each sample as blocks
// grow, against the products, which cost less.
func blockSize(taps int) int {
	const smallest, largest, mostBlocks = 256, 4096, 8
	size := smallest
	for size < largest && size*mostBlocks < taps {
		size *= 2
	}
	return size
}

// Apply returns len(src) samples of the convolution, from sample skip on, in dst
// if it has the capacity. They must not overlap.
func (f *Filter) Apply(dst, src []float32, skip int) []float32 {
	dst = rawfloat.Resize(dst, len(src))
	lanes, size := f.set.Lanes(), f.forward.Outputs()
	// history is the spectra of the blocks that still ring, and then of the new ones.
	ringing := len(f.response) - size
	history := kernel.Grow(&f.history, ringing+lanes*size)
	clear(history[:ringing])
	for start := 0; start < skip+len(src); start += lanes * f.block {
		blocks := min(lanes, (skip+len(src)-start+f.block-1)/f.block)
		f.forward.Run(&f.scratch, history[ringing:][:blocks*size], f.excerpt(src, start-f.block, (blocks+1)*f.block), f.block)
		spectra := kernel.Grow(&f.spectra, blocks*size)
		f.set.SpectrumProducts(spectra, history, f.response, size/2)
		copy(history, history[blocks*size:][:ringing])

		if at, length := start-skip, blocks*f.block; at >= 0 && at+length <= len(dst) {
			f.inverse.Run(&f.scratch, dst[at:at+length], spectra, size)
		} else if at+length > 0 {
			out := kernel.Grow(&f.samples, length)
			f.inverse.Run(&f.scratch, out, spectra, size)
			copy(dst[max(at, 0):], out[max(-at, 0):])
		}
	}
	return dst
}

// excerpt returns n samples of src from start on, with zeros outside it.
func (f *Filter) excerpt(src []float32, start, n int) []float32 {
	if start >= 0 && start+n <= len(src) {
		return src[start : start+n]
	}
	padded := kernel.Grow(&f.samples, n)
	clear(padded)
	copy(padded[max(-start, 0):], src[min(max(start, 0), len(src)):])
	return padded
}

type shape struct {
	set   kernel.Set
	block int
}

// transforms takes two blocks of samples to a spectrum, and the output of
// [kernel.Set.SpectrumProducts] back to the second block.
type transforms struct {
	shape
	forward, inverse *kernel.Program
}

var known cache.Cache[shape, transforms]

func newTransforms(s shape) transforms {
	n, half := 2*s.block, s.block+kernel.MaxLanes // room for bins 0 to block

	b := kernel.NewBuilder(s.set)
	grid := fft.NewReal(b, n, kernel.Finish{}, false)
	terms := make([]kernel.Term, n)
	for i, row := range b.Load(grid.Rows(n), s.block) {
		terms[i] = kernel.Term{Row: row, Weight: 1}
	}
	bins, rows := grid.Transform(terms), make([]kernel.Row, 2*half)
	for k, bin := range bins {
		rows[k], rows[half+k] = bin.Re, bin.Im
	}
	forward := b.Store(rows)

	b = kernel.NewBuilder(s.set)
	rows = b.Load(b.NewRows(2*half), 2*half)
	for k, bin := range bins {
		// A bin that was stored as its conjugate has its two Hartley values swapped.
		own, mirrored := rows[k], rows[half+k]
		if bin.Sign < 0 {
			own, mirrored = mirrored, own
		}
		terms[(n-k)%n], terms[k] = kernel.Term{Row: mirrored, Weight: 1 / float32(n)}, kernel.Term{Row: own, Weight: 1 / float32(n)}
	}
	bins = fft.NewReal(b, n, kernel.Finish{}, false).Transform(terms)
	samples := make([][]kernel.Term, s.block)
	for i := range samples {
		samples[i] = fft.Hartley(bins, n, s.block+i, 1)
	}
	return transforms{s, forward, b.Store(b.Filter(samples))}
}
