package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A Stream runs a plan on samples that arrive in chunks, and keeps only those
// that later frames will read.
type Stream struct {
	p          *Pipeline
	steps      *steps
	sampleRate int
	channels   int
	// live asks for each frame as soon as it can be known. Otherwise work waits until
	// it fills the lanes, and resampling gives the bits of a clip in memory.
	live bool
	// afterPiece, if set, may take the frames out of dst each time some are added.
	afterPiece func(dst *Matrix) error

	partial  []float32 // the first channels of a sample in which a chunk ended
	rate     rateChange
	history  history // at the plan's rate
	frames   int64   // computed so far
	progress progress
	flushed  bool
}

// NewStream starts a live stream. No step of the plan may need the whole clip.
func (p *Pipeline) NewStream(format Audio) *Stream {
	s := &Stream{live: true, partial: make([]float32, 0, format.Channels)}
	s.start(p, &p.steps, format)
	s.history.kept = make([]float32, 0, p.Frames.Wait()+2)
	if r := s.rate.resampler; r != nil {
		s.rate.input.kept = make([]float32, 0, 2*r.Reach()+1)
	}
	return s
}

// noSteps leaves a stream's frames as they are, for steps that must wait for its end.
var noSteps steps

func (s *Stream) start(p *Pipeline, st *steps, format Audio) {
	s.p, s.steps, s.sampleRate, s.channels = p, st, format.SampleRate, format.Channels
	s.rate.resampler, s.rate.exact = p.resamplerFrom(format.SampleRate), !s.live
	s.Reset()
}

// Reset makes s ready for a new clip in the same format.
func (s *Stream) Reset() {
	s.partial, s.frames, s.flushed = s.partial[:0], 0, false
	s.rate.reset()
	s.history.reset()
	s.progress.reset(s.steps)
}

// Flushed reports whether the clip has ended.
func (s *Stream) Flushed() bool { return s.flushed }

// Wait returns how many samples must arrive, from the start of a frame, for its
// result to come out. Those that the resampler adds are at the audio's own rate.
func (s *Stream) Wait() (framing, resampling int64) {
	framing = s.p.Frames.Wait()
	for _, needs := range s.steps.needs {
		framing += int64(needs.Lookahead) * int64(s.p.Frames.Hop)
	}
	if r := s.rate.resampler; r != nil {
		resampling = int64(r.Reach() + 1)
	}
	return framing, resampling
}

// Push takes interleaved samples, which may end between two channels, and appends
// to dst the results that they complete. A bad sample leaves s and dst as they were.
func (s *Stream) Push(dst *Matrix, chunk []float32) error {
	scratch := borrowScratch()
	defer scratch.release()
	return s.push(scratch, dst, chunk)
}

// PushInt16 is Push for 16-bit PCM.
func (s *Stream) PushInt16(dst *Matrix, chunk []int16) error {
	scratch := borrowScratch()
	defer scratch.release()
	converted := kernel.Grow(&scratch.converted, len(chunk))
	s.p.Set.FromInt16(converted, chunk, 0x1p-15)
	return s.push(scratch, dst, converted)
}

func (s *Stream) push(scratch *scratch, dst *Matrix, chunk []float32) error {
	if s.flushed {
		return ErrFlushed
	}
	pushed := s.received()*int64(s.channels) + int64(len(s.partial))
	if err := checkSamples(s.p.Set, chunk, pushed, s.channels, s.p.Limit); err != nil {
		return err
	}
	if len(s.partial) > 0 {
		n := min(s.channels-len(s.partial), len(chunk))
		if s.partial, chunk = append(s.partial, chunk[:n]...), chunk[n:]; len(s.partial) < s.channels {
			return nil
		}
		if err := s.advance(scratch, dst, s.partial); err != nil {
			return err
		}
	}
	whole := len(chunk) - len(chunk)%s.channels
	s.partial = append(s.partial[:0], chunk[whole:]...)
	// However much is pushed at once, only a piece is resampled at a time.
	samples := min(pieceSize*int64(s.sampleRate)/int64(s.p.SampleRate), math.MaxInt32/int64(s.channels))
	for piece := range slices.Chunk(chunk[:whole], int(samples)*s.channels) {
		if err := s.advance(scratch, dst, piece); err != nil {
			return err
		}
	}
	return nil
}

// Flush ends the clip and appends its last results to dst. If the clip is not
// one that the plan takes, it leaves s and dst as they were.
func (s *Stream) Flush(dst *Matrix) error {
	switch {
	case s.flushed:
		return ErrFlushed
	case len(s.partial) > 0:
		return fmt.Errorf("melspec: the stream ends after %d of the %d channels of a sample", len(s.partial), s.channels)
	case s.received() == 0:
		return ErrEmpty
	}
	if _, err := s.result(math.MaxInt64); err != nil {
		return err
	}
	scratch := borrowScratch()
	defer scratch.release()
	s.flushed = true
	return s.advance(scratch, dst, nil)
}

// received returns how many whole samples have been pushed.
func (s *Stream) received() int64 {
	if s.rate.resampler != nil {
		return s.rate.input.end
	}
	return s.history.end
}

// result returns the shape after all the plan's steps, if the clip ended here.
func (s *Stream) result(limit int64) (Shape, error) {
	return s.p.steps.shape(s.p.framedShape(ResampledLength(s.rate.resampler, s.received())), limit)
}

// advance takes whole samples through resampling, framing and the steps.
func (s *Stream) advance(scratch *scratch, dst *Matrix, chunk []float32) error {
	p, channels, in := s.p, s.channels, &scratch.resampled
	if s.rate.resampler != nil {
		scratch.input = s.rate.input.followedBy(p.Set, chunk, channels, p.Channel)
		scratch.input.complete = s.flushed
		chunk, channels = s.rate.next(scratch), 1
	}
	*in = s.history.followedBy(p.Set, chunk, channels, p.Channel)
	n := in.end()
	end := s.knownFrames(n)
	// At the end the steps are called even with no frames, to give up what they have held back.
	for last := false; s.frames < end || s.flushed && !last; {
		frames := s.steps.input(scratch, dst, int(min(end-s.frames, int64(p.pieceFrames))), p.width())
		s.progress.peak = max(s.progress.peak, p.computeFrames(scratch, frames.Data, s.frames, in, n))
		s.frames += int64(frames.Frames)
		last = s.flushed && s.frames == end
		s.steps.apply(scratch, &s.progress, dst, frames, last)
		if s.afterPiece != nil {
			if err := s.afterPiece(dst); err != nil {
				return err
			}
		}
	}
	// Besides the next frame's samples, keep what the padding would mirror if the clip ended
	// here: a window and one sample more. Pre-emphasis reads the one before that.
	from := n - int64(p.Frames.Size)
	if end < p.mostFrames() {
		from = min(from, p.Frames.Start(end))
	}
	s.history.keep(in, from-2)
	return nil
}

// knownFrames returns how many frames to have computed once n samples have arrived.
func (s *Stream) knownFrames(n int64) int64 {
	if s.flushed {
		return s.p.framedShape(n).Frames
	}
	frames := s.p.Frames.settled(n)
	if !s.live && s.p.pieceFrames >= kernel.MaxLanes {
		frames -= frames % kernel.MaxLanes
	}
	return min(frames, s.p.mostFrames())
}
