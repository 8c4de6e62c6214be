package melspec

import (
	"cmp"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/plan"
	"github.com/melspec-go/melspec/internal/resample"
)

// A clip is valid audio with the sizes of its work. Its frames are computed in
// parts, which bound the scratch memory and can run in any order.
type clip struct {
	p         *Processor
	audio     Audio
	resampler *resample.Resampler
	length    int64 // at the Config's rate
	frames    int   // that the framer gives
	audible   int   // of those, the ones that must be computed
	results   int   // frames after all the steps
	heard     int   // of those, the ones that hold audio
	perPart   int
}

// partSamples is about how many samples a part covers.
const partSamples = 1 << 18

func (p *Processor) newClip(a Audio) (clip, error) {
	if err := cmp.Or(a.validate(), p.config.Channel.checkAgainst(a.Channels)); err != nil {
		return clip{}, err
	}
	resampler, err := p.config.Resampling.between(p.framer.set, a.SampleRate, p.config.SampleRate)
	length := resample.Length(a.length(), a.SampleRate, p.config.SampleRate)
	frames := p.countFrames(length)
	results, _ := p.chain.shape(frames, p.framer.program.Outputs())
	if err = cmp.Or(err, p.checkLength(frames), p.chain.checkSizes(frames, p.framer.program.Outputs())); err != nil {
		return clip{}, err
	}
	perPart := max(partSamples/p.framer.Hop, 1)
	if perPart > kernel.MaxLanes {
		perPart -= perPart % kernel.MaxLanes
	}
	return clip{p, a, resampler, length, int(frames), int(p.framer.audible(length, frames)), int(results), int(p.countAudioFrames(length)), perPart}, nil
}

// checkLength refuses a clip with too few frames for the steps.
func (p *Processor) checkLength(frames int64) error {
	var k checker
	p.config.Deltas.checkLength(&k, max(frames, int64(p.config.FixedFrames)))
	return k.err
}

func (c *clip) parts() int { return max((c.audible+c.perPart-1)/c.perPart, 1) }

// A spreader calls task for 0 to n-1 on several goroutines, unless it fails.
type spreader func(n int, task func(w *workspace, i int)) error

// process fills dst with the result, on its own goroutine if spread is nil.
func (c *clip) process(w *workspace, dst []float32, spread spreader) (err error) {
	ch, width, s := &c.p.chain, c.p.framer.program.Outputs(), &w.held
	if !ch.reshapes {
		w.view, s = Spectrogram{Data: dst}, &w.view
	}
	w.state.reset()
	if ch.reshapes && spread == nil && c.frames > 4*c.p.pieceFrames() {
		return c.processInPieces(w, dst)
	}
	s.reshape(c.frames, width)
	if spread == nil {
		w.state.peak, err = c.run(w, s.Data, 0, c.audible)
	} else {
		w.state.peak, err = c.spreadParts(spread, s.Data)
	}
	if err != nil {
		return err
	}
	if c.audible < c.frames {
		repeat(s.Data[(c.audible-1)*width:], width)
	}
	if r, ok := ch.onlyRescales(); ok && spread != nil {
		return r.spread(spread, s.Data, w.state.peak)
	}
	if ch.applyWhole(w, c.p.framer.set, s); ch.reshapes {
		copy(dst, s.Data)
	}
	return nil
}

// processInPieces keeps the scratch small, at the price of computing the frames
// again for a peak or for statistics.
func (c *clip) processInPieces(w *workspace, dst []float32) error {
	w.clip = *c // so that c can stay off the heap
	w.clip.audible = c.frames
	long := longClip{c.p, w, &w.state, int64(c.frames), &w.clip}
	if c.p.config.Log.usesPeak() {
		if err := long.pass(nil, func(*Spectrogram) error { return nil }); err != nil {
			return err
		}
	}
	return long.finish(func(piece *Spectrogram) error {
		dst = dst[copy(dst, piece.Data):]
		return nil
	})
}

func (c *clip) read(w *workspace, dst []float32, first int64) error {
	peak, err := c.run(w, dst, int(first), int(first)+len(dst)/c.p.framer.program.Outputs())
	w.state.peak = max(w.state.peak, peak)
	return err
}

// spreadParts takes c by value, so that other clips can stay off the heap.
func (c clip) spreadParts(spread spreader, frames []float32) (peak float32, err error) {
	peaks, errs := make([]float32, c.parts()), make([]error, c.parts())
	err = spread(c.parts(), func(w *workspace, i int) {
		first := i * c.perPart
		peaks[i], errs[i] = c.run(w, frames[first*c.p.framer.program.Outputs():], first, min(first+c.perPart, c.audible))
	})
	return slices.Max(peaks), cmp.Or(append(errs, err)...)
}

// run puts frames first to end-1 in dst, a part at a time, and returns their
// peak. It also tests their share of the samples.
func (c *clip) run(w *workspace, dst []float32, first, end int) (peak float32, err error) {
	f, in := &c.p.framer, w.open(c.p.framer.set, c.audio)
	in.channel = c.p.config.Channel
	in.watch(c.shareStart(first, 0), c.shareStart(end, c.audio.length()), f.limit)
	peak = float32(math.Inf(-1))
	for ; first < end && in.err == nil; first += c.perPart {
		s, frames := in, min(c.perPart, end-first)
		if c.resampler != nil {
			s = c.resample(w, in, f.Start(int64(first)), f.End(int64(first+frames-1)))
		}
		size := frames * f.program.Outputs()
		peak, dst = max(peak, f.run(w, dst[:size], int64(first), s, c.length)), dst[size:]
	}
	return peak, in.finishWatch()
}

// shareStart returns the first sample that is frame t's to test, or past if there
// is no such frame.
func (c *clip) shareStart(t int, past int64) int64 {
	if t == c.audible {
		return past
	}
	start := int64(t) * int64(c.p.framer.Hop)
	if c.resampler != nil {
		start = c.resampler.Position(start)
	}
	return min(start, c.audio.length())
}

// resample returns what positions lo to hi-1 need of the clip at the Config's rate.
func (c *clip) resample(w *workspace, in *signal, lo, hi int64) *signal {
	lo, hi = plan.Reach(lo, hi, c.p.framer.paddedLength(c.length))
	hi = min(hi, c.length)
	lo = min(max(lo-1, 0), hi) // pre-emphasis looks one sample back
	samples := kernel.Grow(&w.atRate, int(hi-lo))
	c.resampler.Fill(&w.Scratch, samples, lo, in, c.length)
	c.resampler.Finish(samples, lo, in.end())
	w.framed = signal{set: in.set, body: samples, start: lo, channels: 1}
	return &w.framed
}
