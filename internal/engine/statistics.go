package engine

import (
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// Statistics gathers the mean and deviation of each band. The zero value is empty.
type Statistics struct {
	Frames  float64
	Means   []float64
	scatter []float64 // the sum of squared distances from the mean
	scratch []float32
}

// framesPerSum is how many frames are summed in float32, before the sums go on
// in float64. Adding a clip in multiples of it gives the bits of adding it whole.
const framesPerSum = 256

// Reset empties st and keeps its memory.
func (st *Statistics) Reset() { st.Frames, st.Means = 0, st.Means[:0] }

// Add counts the frames of m, which must have the same bands as those before.
func (st *Statistics) Add(set kernel.Set, m *Matrix) {
	if len(st.Means) == 0 {
		st.Means, st.scatter = rawfloat.Resize(st.Means, m.Bands), rawfloat.Resize(st.scatter, m.Bands)
		clear(st.Means)
		clear(st.scatter)
	}
	scratch := kernel.Grow(&st.scratch, 2*m.Bands)
	sums, squares := scratch[:m.Bands], scratch[m.Bands:]
	for frames := range slices.Chunk(m.Data, framesPerSum*m.Bands) {
		// The sums are of the distances from the first frame, which keeps them small.
		set.Moments(sums, squares, frames)
		// Chan's formula merges their mean and scatter with the totals.
		n := float64(len(frames) / m.Bands)
		weight := n / (st.Frames + n)
		for band := range sums {
			sum, square := float64(sums[band]), float64(squares[band])
			if !(square <= math.MaxFloat32) {
				sum, square = wideMoments(frames[band:], m.Bands)
			}
			shift := sum / n
			gap := float64(frames[band]) + shift - st.Means[band]
			st.Means[band] += gap * weight
			st.scatter[band] += max(square-shift*sum, 0) + gap*gap*st.Frames*weight
		}
		st.Frames += n
	}
}

// wideMoments is Moments for one band whose squares overflow float32.
func wideMoments(values []float32, stride int) (sum, squares float64) {
	for i := 0; i < len(values); i += stride {
		x := float64(values[i]) - float64(values[0])
		sum, squares = sum+x, squares+x*x
	}
	return sum, squares
}

// Deviation returns that of a band. unbiased divides by n-1 and not by n.
func (st *Statistics) Deviation(band int, unbiased bool) float64 {
	n := st.Frames
	if unbiased {
		n--
	}
	return math.Sqrt(st.scatter[band] / max(n, 1))
}
