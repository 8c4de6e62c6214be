package engine

import (
	"math"

	"github.com/melspec-go/melspec/internal/kernel"
)

// framingScratch holds a block's samples after each thing that is done to them.
type framingScratch struct{ mono, emphasized, padded, apart []float32 }

// noPeak is the peak of no frames.
var noPeak = float32(math.Inf(-1))

// computeFrames fills dst with the frames from first on, and returns their peak.
// in is at the plan's rate, and has n samples in all, or so far.
//
// Clips, batches and streams all come here, which is why they give the same bits.
func (p *Pipeline) computeFrames(s *scratch, dst []float32, first int64, in *signal, n int64) float32 {
	width := p.width()
	end := first + int64(len(dst)/width)
	silent := p.firstSilent(first, end, n)
	if silent == end {
		return p.computeBlocks(s, dst, first, in, n)
	}
	// Silent frames are all alike, so one is computed and the others are copies.
	at := int(silent-first) * width
	peak := p.computeBlocks(s, dst[:at+width], first, in, n)
	repeat(dst[at:], width)
	return peak
}

// firstSilent returns the frame from which those up to end see only the zeros
// after a clip of n samples, or end if the last of them sees more.
func (p *Pipeline) firstSilent(first, end, n int64) int64 {
	if first == end || p.noise != nil || p.Frames.Start(end-1) < n {
		return end
	}
	silent := max(p.Frames.startingBefore(n), first)
	if lo, _ := reach(p.Frames.Start(silent), p.Frames.end(end-1), p.paddedLength(n)); lo < n {
		return end // the padding mirrors audio
	}
	return silent
}

// lanesPerLoneFrame is about how many lanes of a block cost as much as one
// frame by itself.
const lanesPerLoneFrame = 5

func (p *Pipeline) computeBlocks(s *scratch, dst []float32, first int64, in *signal, n int64) float32 {
	peak, width, rows := noPeak, p.width(), &s.resampling.Scratch
	for lanes := p.Set.Lanes(); len(dst) > 0; {
		frames, program := lanes, p.program
		if len(dst) < lanes*width {
			frames = len(dst) / width
		}
		if frames*lanesPerLoneFrame < lanes && p.loneProgram().Program != nil {
			frames, program = 1, p.loneProgram()
		}
		samples, stride := p.blockSamples(&s.framing, first, frames, in, n)
		program.Run(rows, dst[:frames*width], samples, stride)
		if program.peak != kernel.Zero {
			for _, x := range rows.Lanes(program.peak, frames) {
				if x > peak {
					peak = x
				}
			}
		}
		dst, first = dst[frames*width:], first+int64(frames)
	}
	return peak
}

// blockSamples returns the samples of some frames, and the distance from one
// frame's to the next's.
func (p *Pipeline) blockSamples(s *framingScratch, first int64, frames int, in *signal, n int64) (samples []float32, stride int) {
	f := &p.Frames
	if p.noise == nil && f.Hop <= 2*f.Size {
		return p.padded(s, in, n, f.Start(first), f.end(first+int64(frames)-1)), f.Hop
	}
	// Each frame gets a copy of its own, to take noise or to skip the wide gaps between them.
	samples = kernel.Grow(&s.apart, frames*f.Size)
	for i := range frames {
		t, frame := first+int64(i), samples[i*f.Size:][:f.Size]
		copy(frame, p.padded(s, in, n, f.Start(t), f.end(t)))
		if p.noise != nil {
			p.noise.addTo(p.Set, frame, t)
		}
	}
	return samples, f.Size
}

// padded returns positions lo to hi-1 of the clip, with its edges.
func (p *Pipeline) padded(s *framingScratch, in *signal, n, lo, hi int64) []float32 {
	length := p.paddedLength(n)
	if p.Frames.Edge == Zeros || 0 <= lo && hi <= length {
		return p.emphasized(s, in, n, lo, hi)
	}
	from, to := reach(lo, hi, length)
	inner, out := p.emphasized(s, in, n, from, to), kernel.Grow(&s.padded, int(hi-lo))
	p.Frames.Edge.pad(out, lo, inner, from, length)
	return out
}

// emphasized returns samples lo to hi-1 after pre-emphasis, with zeros outside the clip.
func (p *Pipeline) emphasized(s *framingScratch, in *signal, n, lo, hi int64) []float32 {
	if p.PreEmphasis == 0 {
		return in.View(&s.mono, lo, hi)
	}
	samples, out := in.View(&s.mono, lo-1, hi), kernel.Grow(&s.emphasized, int(hi-lo))
	p.Set.Mix(out, samples[1:], samples, -p.PreEmphasis)
	if lo <= n && n < hi {
		out[n-lo] = 0 // the last sample must not leak into the padding
	}
	return out
}
