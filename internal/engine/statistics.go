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
	st.begin(m.Bands)
	scratch := kernel.Grow(&st.scratch, 2*m.Bands)
	sums, squares := scratch[:m.Bands], scratch[m.Bands:]
	for frames := range slices.Chunk(m.Data, framesPerSum*m.Bands) {
		// The sums are of the distances from the first frame, which keeps them small.
		set.Moments(sums, squares, frames)
		n := float64(len(frames) / m.Bands)
		for band := range sums {
			sum, square := float64(sums[band]), float64(squares[band])
			if !(square <= math.MaxFloat32) {
				sum, square = wideMoments(frames[band:], m.Bands)
			}
			shift := sum / n
			st.mergeBand(band, n, float64(frames[band])+shift, max(square-shift*sum, 0))
		}
		st.Frames += n
	}
}

// Merge counts the frames of other, which must have some, and the same bands.
func (st *Statistics) Merge(other *Statistics) {
	st.begin(len(other.Means))
	for band, mean := range other.Means {
		st.mergeBand(band, other.Frames, mean, other.scatter[band])
	}
	st.Frames += other.Frames
}

func (st *Statistics) begin(bands int) {
	if len(st.Means) == 0 {
		st.Means, st.scatter = rawfloat.Resize(st.Means, bands), rawfloat.Resize(st.scatter, bands)
		clear(st.Means)
		clear(st.scatter)
	}
}

// mergeBand adds the mean and scatter of n more frames, by Chan's formula.
func (st *Statistics) mergeBand(band int, n, mean, scatter float64) {
	gap, weight := mean-st.Means[band], n/(st.Frames+n)
	st.Means[band] += gap * weight
	st.scatter[band] += scatter + gap*gap*st.Frames*weight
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
