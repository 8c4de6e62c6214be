package kernel

// The kernels that compress a matrix as lilcom does. Codes and widths are whole
// numbers held as floats, so that the other kernels can move and compare them.

// Quantize replaces each of values with its code: the ticks from its prediction,
// rounded with halves away from 0 and mapped from 0, -1, 1, ... to 0, 1, 2, ...
// The prediction of values[i] is above[i]*byLeft + above[i+1]*byAbove, and what a
// decoder will get goes to decoded[i+1]. The tick must be a power of 2, and the
// ticks fewer than 2²². The Go set may fuse products, and must not be used.
func (s Set) Quantize(values, above, decoded []float32, byAbove, byLeft, tick float32) {
	n := len(values)
	lilcomKernels[s.narrow()].quantize(first(values), span(above, n+1), n, span(decoded, n+1), byAbove, byLeft, tick, 1/tick)
}

// BitLengths sets dst[i] to the number of binary digits of src[i].
func (s Set) BitLengths(dst, src []float32) {
	lilcomKernels[s.narrow()].bitLengths(first(dst), span(src, len(dst)), len(dst))
}

// SpreadWidths sets dst[i] to the largest of src[i+distance] and of src[i] and
// src[i+2*distance] less the distance. They must not overlap.
func (s Set) SpreadWidths(dst, src []float32, distance int) {
	n := len(dst)
	lilcomKernels[s.narrow()].spreadWidths(first(dst), span(src[distance:], n), n, first(src), span(src[2*distance:], n), float32(distance))
}

// WidthFields gives the bits that lilcom writes for each code, and how many they
// are. widths has one more entry at each end. A width of 0 gives a size above 64.
func (s Set) WidthFields(fields, sizes []uint32, codes, widths []float32) {
	n := len(codes)
	lilcomKernels[s.narrow()].widthFields(span(fields, n), first(codes), n, span(sizes, n), span(widths, n+2))
}

// JoinFields joins each two fields, of at most 32 bits together, into the first
// halves of the slices. Their length must be a multiple of 2*MaxLanes.
func (s Set) JoinFields(fields, sizes []uint32) {
	lilcomKernels[s.narrow()].joinFields(first(fields), span(sizes, len(fields)), len(fields)/2)
}
