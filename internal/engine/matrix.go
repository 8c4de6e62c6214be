package engine

import (
	"slices"
	"unsafe"

	"github.com/melspec-go/melspec/internal/rawfloat"
)

// A Matrix holds frames: Data[t*Bands+m].
type Matrix struct {
	Data   []float32
	Frames int
	Bands  int
}

// Frame returns the values of frame t.
func (m *Matrix) Frame(t int) []float32 { return m.Data[t*m.Bands:][:m.Bands] }

// Extend adds frames and returns their values, which are undefined.
func (m *Matrix) Extend(frames int) []float32 {
	used, more := len(m.Data), frames*m.Bands
	m.Data, m.Frames = slices.Grow(m.Data, more)[:used+more], m.Frames+frames
	return m.Data[used:]
}

// resize sets the shape of m, and leaves its values undefined.
func (m *Matrix) resize(frames, bands int) {
	*m = Matrix{rawfloat.Resize(m.Data, frames*bands), frames, bands}
}

// spare returns an empty matrix in the unused capacity of m.
func (m *Matrix) spare() Matrix { return Matrix{Data: m.Data[len(m.Data):]} }

// append adds the frames of more, which cost nothing if they lie in m.spare().
func (m *Matrix) append(more *Matrix) {
	m.Bands = more.Bands
	move(m.Extend(more.Frames), more.Data)
}

func move(dst, src []float32) {
	if unsafe.SliceData(dst) != unsafe.SliceData(src) {
		copy(dst, src)
	}
}

// SetAll sets every element of s to x.
func SetAll(s []float32, x float32) {
	if len(s) > 0 {
		s[0] = x
		repeat(s, 1)
	}
}

// repeat fills s with copies of its first n elements.
func repeat(s []float32, n int) {
	// The part that is copied doubles, but only while it still fits the cache.
	const enough = 2048
	for done := n; done < len(s); {
		done += copy(s[done:], s[:n])
		if n < enough {
			n = done
		}
	}
}
