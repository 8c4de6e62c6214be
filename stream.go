package melspec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
	"github.com/melspec-go/melspec/internal/resample"
)

// A Stream processes audio as it arrives. Its frames equal those of Process on
// the whole clip bit for bit, or to within rounding if it resamples. It holds
// about one window of samples. It is not safe for concurrent use, but any
// number of Streams can share a Processor.
type Stream struct {
	p          *Processor
	chain      chain
	resampler  *resample.Resampler
	sampleRate int
	channels   int

	partial []float32 // the first channels of a sample that a chunk ended in
	input   history   // at the audio's rate, if that must be changed
	atRate  history
	frames  int64 // that the framer has given
	state   stepState
	flushed bool
}

// A history is the mono end of a signal.
type history struct {
	kept []float32
	end  int64
}

// followedBy returns the history and then the interleaved samples.
func (h *history) followedBy(set kernel.Set, samples []float32, channels int) signal {
	return signal{set: set, head: h.kept, body: slices.Clip(samples), start: h.end, channels: channels}
}

// keep makes h the samples of s from position from on.
func (h *history) keep(s *signal, from int64) {
	h.end = s.end()
	from = min(max(from, s.start-int64(len(s.head))), h.end)
	h.kept = rawfloat.Resize(h.kept, int(h.end-from))
	s.read(h.kept, from)
}

// ErrFlushed is the error for using a Stream after Flush and before Reset.
var ErrFlushed = errors.New("melspec: the stream has been flushed")

// NewStream starts a stream of audio in the given format. It fails if the
// Config has a step that needs the whole clip; see [Config.Streamable] and
// [Processor.NewRecording].
func (p *Processor) NewStream(sampleRate, channels int) (*Stream, error) {
	c := p.config
	if steps := c.dropWholeClipSteps(); steps != nil {
		return nil, fmt.Errorf("melspec: a stream cannot do what needs the whole clip: %s; Config.Streamable leaves that out", strings.Join(steps, ", "))
	}
	return p.newStream(sampleRate, channels, p.chain)
}

func (p *Processor) newStream(sampleRate, channels int, ch chain) (*Stream, error) {
	if err := cmp.Or(validateFormat(sampleRate, channels), p.config.Channel.checkAgainst(channels)); err != nil {
		return nil, err
	}
	resampler, err := p.config.Resampling.between(p.framer.set, sampleRate, p.config.SampleRate)
	if err != nil {
		return nil, err
	}
	s := &Stream{p: p, chain: ch, resampler: resampler, sampleRate: sampleRate, channels: channels}
	s.partial = make([]float32, 0, channels)
	s.atRate.kept = make([]float32, 0, p.framer.Wait()+2)
	if resampler != nil {
		s.input.kept = make([]float32, 0, 2*resampler.Reach()+1)
	}
	s.Reset()
	return s, nil
}

// Reset makes s ready for a new clip in the same format.
func (s *Stream) Reset() {
	s.partial, s.frames, s.flushed = s.partial[:0], 0, false
	s.input, s.atRate = history{kept: s.input.kept[:0]}, history{kept: s.atRate.kept[:0]}
	s.state.reset()
}

// Latency returns how far past [Processor.FrameTime] the audio must reach for
// that frame to come out: half a window, plus what the resampler, deltas and
// stacking look ahead.
func (s *Stream) Latency() time.Duration {
	c := s.p.config
	samples := s.p.framer.Wait() - s.p.middle()
	samples += int64(c.Deltas.reach()+c.Deltas.margin()+c.Stack.After) * int64(c.STFT.HopLength)
	latency := duration(samples, c.SampleRate)
	if s.resampler != nil {
		latency += duration(int64(s.resampler.Reach()+1), s.sampleRate)
	}
	return latency
}

// Push takes interleaved samples, which may end between two channels, and
// appends to dst the frames that they finish. It allocates nothing once warm.
// After an error the stream and dst are as they were.
func (s *Stream) Push(dst *Spectrogram, samples []float32) error {
	w := newWorkspace()
	defer w.release()
	return s.checkAndPush(w, dst, samples)
}

func (s *Stream) checkAndPush(w *workspace, dst *Spectrogram, samples []float32) error {
	if err := s.prepare(dst); err != nil {
		return err
	}
	pushed := s.received()*int64(s.channels) + int64(len(s.partial))
	if err := checkSamples(s.p.framer.set, samples, pushed, s.channels, s.p.framer.limit); err != nil {
		return err
	}
	s.push(w, dst, samples)
	return nil
}

// PushInt16 is Push for 16-bit PCM, where 32768 is full scale.
func (s *Stream) PushInt16(dst *Spectrogram, samples []int16) error {
	w := newWorkspace()
	defer w.release()
	converted := kernel.Grow(&w.converted, len(samples))
	s.p.framer.set.FromInt16(converted, samples, 0x1p-15)
	return s.checkAndPush(w, dst, converted)
}

// Flush ends the clip and appends its last frames to dst. It fails, leaving
// the stream as it was, where Process would: if there were no samples, or the
// last one lacks channels.
func (s *Stream) Flush(dst *Spectrogram) error {
	if err := s.prepare(dst); err != nil {
		return err
	}
	if len(s.partial) > 0 {
		return fmt.Errorf("melspec: the stream ends after %d of the %d channels of a sample", len(s.partial), s.channels)
	}
	if s.received() == 0 {
		return ErrEmpty
	}
	if err := s.p.checkLength(s.p.countFrames(s.length())); err != nil {
		return err
	}
	w := newWorkspace()
	defer w.release()
	s.flushed = true
	s.advance(w, dst, nil)
	return nil
}

// prepare checks that s can go on and that dst can take its frames.
func (s *Stream) prepare(dst *Spectrogram) error {
	_, bands := s.chain.shape(0, s.p.framer.program.Outputs())
	switch {
	case s.flushed:
		return ErrFlushed
	case dst == nil:
		return checkDestination(dst)
	case dst.Frames == 0:
		dst.Data, dst.Bands = dst.Data[:0], bands
	case dst.Bands != bands:
		return fmt.Errorf("melspec: the destination holds frames of %d bands, but the stream gives %d", dst.Bands, bands)
	}
	return dst.validate()
}

// received returns how many whole samples have been pushed.
func (s *Stream) received() int64 {
	if s.resampler != nil {
		return s.input.end
	}
	return s.atRate.end
}

// length returns how many those are at the Config's rate.
func (s *Stream) length() int64 {
	return resample.Length(s.received(), s.sampleRate, s.p.config.SampleRate)
}

func (s *Stream) push(w *workspace, dst *Spectrogram, samples []float32) {
	if len(s.partial) > 0 {
		n := min(s.channels-len(s.partial), len(samples))
		if s.partial, samples = append(s.partial, samples[:n]...), samples[n:]; len(s.partial) < s.channels {
			return
		}
		s.advance(w, dst, s.partial)
	}
	whole := len(samples) - len(samples)%s.channels
	s.partial = append(s.partial[:0], samples[whole:]...)
	// Pieces keep the resampled signal small, however much is pushed at once.
	piece := min(partSamples*int64(s.sampleRate)/int64(s.p.config.SampleRate)*int64(s.channels), math.MaxInt32/int64(s.channels)*int64(s.channels))
	for part := range slices.Chunk(samples[:whole], int(piece)) {
		s.advance(w, dst, part)
	}
}

// advance takes whole samples through every stage.
func (s *Stream) advance(w *workspace, dst *Spectrogram, samples []float32) {
	f, channels := &s.p.framer, s.channels
	if s.resampler != nil {
		samples, channels = s.resample(w, samples), 1
	}
	w.framed = s.atRate.followedBy(f.set, samples, channels)
	w.framed.channel = s.p.config.Channel
	n := w.framed.end()
	end := min(f.Settled(n), s.p.mostFrames())
	if s.flushed {
		end = s.p.countFrames(n)
	}
	if frames := int(end - s.frames); frames > 0 || s.flushed {
		out := &w.held
		if !s.chain.reshapes {
			w.view, out = Spectrogram{Data: dst.extend(frames)}, &w.view
		}
		out.reshape(frames, f.program.Outputs())
		s.state.peak = max(s.state.peak, f.run(w, out.Data, s.frames, &w.framed, n))
		if applySteps(s.chain.steps, w, &s.state, out, s.flushed); s.chain.reshapes {
			copy(dst.extend(out.Frames), out.Data)
		}
		s.frames = end
	}
	// The padding at the end can mirror a window and one sample more, and
	// pre-emphasis reads the one before that.
	from := n - int64(f.Size)
	if end < s.p.mostFrames() {
		from = min(from, f.Start(end))
	}
	s.atRate.keep(&w.framed, from-2)
}

func (s *Stream) resample(w *workspace, samples []float32) []float32 {
	w.input = s.input.followedBy(s.p.framer.set, samples, s.channels)
	w.input.channel = s.p.config.Channel
	first, end := s.atRate.end, s.resampler.Settled(w.input.end())
	if s.flushed {
		end = s.length()
	}
	out := kernel.Grow(&w.atRate, int(end-first))
	s.resampler.Fill(&w.Scratch, out, first, &w.input, end-first)
	if s.flushed {
		s.resampler.Finish(out, first, s.received())
	}
	s.input.keep(&w.input, s.resampler.Position(end)-int64(s.resampler.Reach()))
	return out
}
