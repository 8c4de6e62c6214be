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
// in is at the plan's rate, and e is its length in all, or so far.
//
// Clips, batches and streams all come here, which is why they give the same bits.
func (p *Pipeline) computeFrames(s *scratch, dst []float32, first int64, in *signal, e Extent) float32 {
	width := p.width()
	end := first + int64(len(dst)/width)
	silent := p.firstSilent(first, end, e)
	if silent == end {
		return p.computeBlocks(s, dst, first, in, e)
	}
	// Silent frames are all alike, so one is computed and the others are copies.
	at := int(silent-first) * width
	peak := p.computeBlocks(s, dst[:at+width], first, in, e)
	repeat(dst[at:], width)
	return peak
}

// firstSilent returns the frame from which those up to end see only the zeros
// after the audio, or end if the last of them sees more.
func (p *Pipeline) firstSilent(first, end int64, e Extent) int64 {
	if first == end || p.noise != nil || p.Frames.Start(end-1) < e.Audio {
		return end
	}
	silent := max(p.Frames.startingBefore(e.Audio), first)
	if lo, _ := reach(p.Frames.Start(silent), p.Frames.end(end-1), e.Padded); lo < e.Audio {
		return end // the padding mirrors audio
	}
	return silent
}

// lanesPerLoneFrame is about how many lanes of a block cost as much as one
// frame by itself.
const lanesPerLoneFrame = 5

func (p *Pipeline) computeBlocks(s *scratch, dst []float32, first int64, in *signal, e Extent) float32 {
	peak, width, rows := noPeak, p.width(), &s.resampling.Scratch
	for lanes := p.Set.Lanes(); len(dst) > 0; {
		frames, program := lanes, p.program
		if len(dst) < lanes*width {
			frames = len(dst) / width
		}
		if frames*lanesPerLoneFrame < lanes && p.loneProgram().Program != nil {
			frames, program = 1, p.loneProgram()
		}
		samples, stride := p.blockSamples(&s.framing, first, frames, in, e)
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
func (p *Pipeline) blockSamples(s *framingScratch, first int64, frames int, in *signal, e Extent) (samples []float32, stride int) {
	f := &p.Frames
	if p.noise == nil && f.Hop <= 2*f.Size {
		return p.padded(s, in, e, f.Start(first), f.end(first+int64(frames)-1)), f.Hop
	}
	// Each frame gets a copy of its own, to take noise or to skip the wide gaps between them.
	samples = kernel.Grow(&s.apart, frames*f.Size)
	for i := range frames {
		t, frame := first+int64(i), samples[i*f.Size:][:f.Size]
		copy(frame, p.padded(s, in, e, f.Start(t), f.end(t)))
		if p.noise != nil {
			p.noise.addTo(p.Set, frame, t)
		}
	}
	return samples, f.Size
}

// padded returns positions lo to hi-1 of the clip, with its edges.
func (p *Pipeline) padded(s *framingScratch, in *signal, e Extent, lo, hi int64) []float32 {
	if p.Frames.Edge == Zeros || 0 <= lo && hi <= e.Padded {
		return p.emphasized(s, in, e, lo, hi)
	}
	from, to := reach(lo, hi, e.Padded)
	inner, out := p.emphasized(s, in, e, from, to), kernel.Grow(&s.padded, int(hi-lo))
	p.Frames.Edge.pad(out, lo, inner, from, e.Padded)
	return out
}

// emphasized returns samples lo to hi-1 after pre-emphasis, with zeros outside the clip.
func (p *Pipeline) emphasized(s *framingScratch, in *signal, e Extent, lo, hi int64) []float32 {
	if p.PreEmphasis == 0 {
		return s.cut(in, e, lo, hi)
	}
	samples, out := s.cut(in, e, lo-1, hi), kernel.Grow(&s.emphasized, int(hi-lo))
	p.Set.Mix(out, samples[1:], samples, -p.PreEmphasis)
	if lo <= e.Audio && e.Audio < hi {
		out[e.Audio-lo] = 0 // the last sample must not leak into the padding
	}
	return out
}

// cut returns samples lo to hi-1, with zeros for those that the plan's Length leaves out.
func (s *framingScratch) cut(in *signal, e Extent, lo, hi int64) []float32 {
	if hi <= e.Audio {
		return in.View(&s.mono, lo, hi)
	}
	out, kept := kernel.Grow(&s.mono, int(hi-lo)), max(e.Audio-lo, 0)
	in.read(out[:kept], lo)
	clear(out[kept:])
	return out
}
