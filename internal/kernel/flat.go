package kernel

// The kernels on plain arrays. Each panics if a slice is too short. Unless it
// says otherwise, each works on len(dst) elements, and dst may be src.

// SumSquares returns the sum of x² over src, in float32.
func (s Set) SumSquares(src []float32) float32 {
	return flatKernels[s].sumSquares(first(src), len(src), 0)
}

// SquaresBound returns SumSquares plus a trifle, which keeps faint input from
// making subnormal numbers. Those are slow on most CPUs.
func (s Set) SquaresBound(src []float32) float32 {
	return flatKernels[s].sumSquares(first(src), len(src), 0x1p-100)
}

// Largest returns the largest element of src, or -Inf if there is none.
func (s Set) Largest(src []float32) float32 {
	return flatKernels[s].largest(first(src), len(src))
}

// FromInt16 sets dst[i] = float32(src[i]) * scale.
func (s Set) FromInt16(dst []float32, src []int16, scale float32) {
	flatKernels[s].fromInt16(first(dst), span(src, len(dst)), len(dst), scale)
}

// FromInt32 sets dst[i] = float32(src[i]) * scale.
func (s Set) FromInt32(dst []float32, src []int32, scale float32) {
	flatKernels[s].fromInt32(first(dst), span(src, len(dst)), len(dst), scale)
}

// PairSums sets dst[i] = (src[2i] + src[2i+1]) * scale.
func (s Set) PairSums(dst, src []float32, scale float32) {
	flatKernels[s].pairSums(first(dst), span(src, 2*len(dst)), len(dst), scale)
}

// Mix sets dst[i] = src[i] + other[i]*weight.
func (s Set) Mix(dst, src, other []float32, weight float32) {
	flatKernels[s].mix(first(dst), span(src, len(dst)), len(dst), span(other, len(dst)), weight)
}

// Rescale sets dst[i] = src[i]*scale + offset, limited to [lo, hi].
func (s Set) Rescale(dst, src []float32, scale, offset, lo, hi float32) {
	flatKernels[s].rescale(first(dst), span(src, len(dst)), len(dst), scale, offset, lo, hi)
}

// Log is the function max(Scale·log2(x + Addend) + Offset, Floor).
type Log struct{ Addend, Scale, Offset, Floor float32 }

// Log applies l to each element, or to its magnitude.
func (s Set) Log(dst, src []float32, l Log, magnitude bool) {
	mirror := float32(0)
	if magnitude {
		mirror = -1
	}
	flatKernels[s].logarithms(first(dst), span(src, len(dst)), len(dst), l.Addend, l.Scale, l.Offset, l.Floor, mirror)
}

// Power sets dst[i] = (src[i] + addend)^exponent + offset.
func (s Set) Power(dst, src []float32, addend, exponent, offset float32) {
	flatKernels[s].powers(first(dst), span(src, len(dst)), len(dst), addend, exponent, offset)
}

// ControlGain moves levels[i] the share smoothing of the way to src[i], and
// sets dst[i] = src[i] * (levels[i] + epsilon)^exponent.
func (s Set) ControlGain(dst, src, levels []float32, smoothing, epsilon, exponent float32) {
	flatKernels[s].controlGain(first(dst), span(src, len(dst)), len(dst), span(levels, len(dst)), smoothing, epsilon, exponent)
}

// Moments sums each column of src, a matrix of len(sums) columns and at least
// one row, and also its squares, after taking the first row off every row.
func (s Set) Moments(sums, squares, src []float32) {
	n := len(sums)
	flatKernels[s].moments(first(sums), span(src, n), n, span(squares, n), len(src)/n, n*floatBytes)
}

// Standardize sets each row x of data to (x - means) * scales.
func (s Set) Standardize(data, means, scales []float32) {
	flatKernels[s].standardize(first(data), first(means), span(scales, len(means)), len(data)/len(means), len(means))
}

// Transpose sets dst[c*dstStride+r] = src[r*columns+c]. They must not overlap.
func (s Set) Transpose(dst []float32, dstStride int, src []float32, rows, columns int) {
	if rows < s.Lanes() || columns < s.Lanes() {
		s = Go
	}
	// A strip of rows stays in cache while its columns are written.
	const strip = 256
	lanes := s.Lanes()
	for r := 0; r < rows; {
		// Where the size is not a multiple, the last square overlaps the one before.
		r = min(r, rows-lanes)
		height := min(strip, rows-r) / lanes * lanes
		for c := 0; c < columns; c += lanes {
			c = min(c, columns-lanes)
			flatKernels[s].transpose(span(dst[c*dstStride+r:], (lanes-1)*dstStride+height),
				span(src[r*columns+c:], (height-1)*columns+lanes), height/lanes, dstStride*floatBytes, columns*floatBytes)
		}
		r += height
	}
}

// A Dot says where the two vectors of one dot product start.
type Dot struct{ src, weights uint32 }

// DotAt returns the product of the vectors that start at the given elements.
func DotAt(src, weights int) Dot { return Dot{uint32(src * floatBytes), uint32(weights * floatBytes)} }

// Dots returns dot products of taps elements, a multiple of MaxLanes. The
// result is the start of scratch, which needs MaxLanes elements for each.
func (s Set) Dots(scratch, src, weights []float32, dots []Dot, taps int) []float32 {
	var last Dot
	for _, d := range dots {
		last = Dot{max(last.src, d.src), max(last.weights, d.weights)}
	}
	n := len(dots) * s.Lanes()
	flatKernels[s].dots(span(scratch, n), span(src, int(last.src/floatBytes)+taps), len(dots),
		span(weights, int(last.weights/floatBytes)+taps), first(dots), taps)
	for ; n > len(dots); n /= 2 {
		s.PairSums(scratch[:n/2], scratch, 1)
	}
	return scratch[:n]
}
