package melspec

import (
	"math"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/plan"
)

// A framer cuts a signal into frames and runs a program on them, a block at a
// time. Clips, batches and streams all go through it, and so give the same bits.
type framer struct {
	plan.Frames
	set         kernel.Set
	preEmphasis float32
	minLength   int64
	dither      *dither
	program     program
	// lone, unless it or its Program is nil, gives the same bits for one frame, sooner.
	lone  func() program
	limit float32 // on the size of a sample
}

type program struct {
	*kernel.Program
	peak kernel.Row // holds each frame's largest value, unless it is Zero
}

// lanesPerLoneFrame is about how many lanes of a block cost as much as one
// frame on its own.
const lanesPerLoneFrame = 5

// paddedLength returns the length of the signal that the edges are added to.
func (f *framer) paddedLength(n int64) int64 { return max(n, f.minLength) }

// run fills dst with frames from first on, of a clip of n samples, and returns
// their peak.
func (f *framer) run(w *workspace, dst []float32, first int64, s *signal, n int64) float32 {
	peak, width := float32(math.Inf(-1)), f.program.Outputs()
	for lanes := f.set.Lanes(); len(dst) > 0; {
		frames, program := lanes, f.program
		if len(dst) < lanes*width {
			frames = len(dst) / width
		}
		if frames*lanesPerLoneFrame < lanes && f.lone != nil && f.lone().Program != nil {
			frames, program = 1, f.lone()
		}
		samples, stride := f.block(w, first, frames, s, n)
		program.Run(&w.Scratch.Scratch, dst[:frames*width], samples, stride)
		if program.peak != kernel.Zero {
			for _, x := range w.Lanes(program.peak, frames) {
				if x > peak {
					peak = x
				}
			}
		}
		dst, first = dst[frames*width:], first+int64(frames)
	}
	return peak
}

// block returns the samples of some frames, and the distance between them.
func (f *framer) block(w *workspace, first int64, frames int, s *signal, n int64) (samples []float32, stride int) {
	if f.dither == nil && f.Hop <= 2*f.Size {
		return f.padded(w, s, n, f.Start(first), f.End(first+int64(frames)-1)), f.Hop
	}
	samples = kernel.Grow(&w.apart, frames*f.Size)
	for i := range frames {
		t, frame := first+int64(i), samples[i*f.Size:][:f.Size]
		copy(frame, f.padded(w, s, n, f.Start(t), f.End(t)))
		if f.dither != nil {
			f.dither.add(f.set, frame, t)
		}
	}
	return samples, f.Size
}

// padded returns samples lo to hi-1 of the clip with its edges.
func (f *framer) padded(w *workspace, s *signal, n, lo, hi int64) []float32 {
	length := f.paddedLength(n)
	if f.Edge == plan.Zeros || 0 <= lo && hi <= length {
		return f.emphasized(w, s, n, lo, hi)
	}
	from, to := plan.Reach(lo, hi, length)
	inner, out := f.emphasized(w, s, n, from, to), kernel.Grow(&w.edged, int(hi-lo))
	f.Edge.Pad(out, lo, inner, from, length)
	return out
}

// emphasized returns samples lo to hi-1 after pre-emphasis, with zeros outside the clip.
func (f *framer) emphasized(w *workspace, s *signal, n, lo, hi int64) []float32 {
	if f.preEmphasis == 0 {
		return s.View(&w.mono, lo, hi)
	}
	in, out := s.View(&w.mono, lo-1, hi), kernel.Grow(&w.emphasized, int(hi-lo))
	f.set.Mix(out, in[1:], in, -f.preEmphasis)
	if lo <= n && n < hi {
		out[n-lo] = 0
	}
	return out
}

// audible returns how many of the frames of n samples must be computed. If
// that is not all of them, the last is silent, as are the rest.
func (f *framer) audible(n, frames int64) int64 {
	if frames == 0 || f.dither != nil {
		return frames
	}
	silent := f.StartingBefore(n)
	if lo, _ := plan.Reach(f.Start(silent), f.End(frames-1), f.paddedLength(n)); silent >= frames || lo < n {
		return frames
	}
	return silent + 1
}
