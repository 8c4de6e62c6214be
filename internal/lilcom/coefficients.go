package lilcom

import (
	"math"

	"github.com/melspec-go/melspec/internal/rawfloat"
)

// chooseCoefficients regresses each value on its predecessor along each axis
// in turn. Every axis sees what the earlier ones left unexplained.
func (e *Encoder) chooseCoefficients(coefficients []int32, data []float32, shape []int) {
	e.residual = rawfloat.Resize(e.residual, len(data))
	stride := len(data)
	for axis, size := range shape {
		block := stride
		stride /= size
		if size == 1 {
			continue
		}
		r := regress(data, block, stride)
		coefficients[axis] = toCoefficient(r)
		if r != 0 && stride > 1 {
			subtractPredecessors(e.residual, data, block, stride, r)
			data = e.residual
		}
	}
}

// regress pairs the values that lie stride apart within a block.
func regress(data []float32, block, stride int) float32 {
	// A product of two float32 is exact in float64, so fusing changes nothing.
	var cross, square float64
	for start := 0; start < len(data); start += block {
		after := data[start+stride : start+block]
		before := data[start:][:len(after)]
		for i, v := range after {
			u := float64(before[i])
			cross += u * float64(v)
			square += u * u
		}
	}
	return slope(cross, square)
}

func toCoefficient(slope float32) int32 {
	return int32(math.RoundToEven(float64(slope) * coefficientUnit))
}

// slope takes the sums of u·v and of u·u.
func slope(cross, square float64) float32 {
	r := float32(cross / (square + 1e-20))
	const tooWeak = 0.02 // lilcom's threshold
	if magnitude := math.Abs(float64(r)); magnitude < tooWeak || math.IsNaN(magnitude) || math.IsInf(magnitude, 0) {
		return 0
	}
	return min(max(r, -1), 1)
}

// subtractPredecessors runs backwards so that dst may be src.
func subtractPredecessors(dst, src []float32, block, stride int, r float32) {
	for start := 0; start < len(src); start += block {
		after := src[start+stride : start+block]
		before, out := src[start:][:len(after)], dst[start+stride:][:len(after)]
		for i := len(after) - 1; i >= 0; i-- {
			out[i] = after[i] - float32(r*before[i])
		}
		copy(dst[start:start+stride], src[start:])
	}
}
