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
	perPart   int
}

// partSamples is about how many samples a part covers.
const partSamples = 1 << 18

func (p *Processor) newClip(a Audio) (clip, error) {
	if err := a.validate(); err != nil {
		return clip{}, err
	}
	resampler, err := p.config.Resampling.between(p.framer.set, a.SampleRate, p.config.SampleRate)
	length := resample.Length(a.length(), a.SampleRate, p.config.SampleRate)
	frames := p.countFrames(length)
	results, bands := p.chain.shape(frames, p.framer.program.Outputs())
	if err = cmp.Or(err, p.checkLength(frames), checkSize(frames, p.framer.program.Outputs()), checkSize(results, bands)); err != nil {
		return clip{}, err
	}
	perPart := max(partSamples/p.framer.Hop, 1)
	if perPart > kernel.MaxLanes {
		perPart -= perPart % kernel.MaxLanes
	}
	return clip{p, a, resampler, length, int(frames), int(p.framer.audible(length, frames)), int(results), perPart}, nil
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
	s.reshape(c.frames, width)
	w.state.reset()
	if spread == nil {
		w.state.peak, err = c.runParts(w, s.Data)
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

func (c *clip) runParts(w *workspace, frames []float32) (peak float32, err error) {
	peak, err = c.runPart(w, frames, 0)
	for i := 1; err == nil && i < c.parts(); i++ {
		var next float32
		next, err = c.runPart(w, frames, i)
		peak = max(peak, next)
	}
	return peak, err
}

// spreadParts takes c by value, so that other clips can stay off the heap.
func (c clip) spreadParts(spread spreader, frames []float32) (peak float32, err error) {
	peaks, errs := make([]float32, c.parts()), make([]error, c.parts())
	err = spread(c.parts(), func(w *workspace, i int) { peaks[i], errs[i] = c.runPart(w, frames, i) })
	return slices.Max(peaks), cmp.Or(append(errs, err)...)
}

// runPart computes part i of frames, and tests its share of the samples.
func (c *clip) runPart(w *workspace, frames []float32, i int) (peak float32, err error) {
	f := &c.p.framer
	first, end := i*c.perPart, min((i+1)*c.perPart, c.audible)
	in := w.open(f.set, c.audio)
	in.watch(c.partStart(i), c.partStart(i+1), f.limit)
	peak = float32(math.Inf(-1))
	if first < end {
		s, width := in, f.program.Outputs()
		if c.resampler != nil {
			s = c.resample(w, in, f.Start(int64(first)), f.End(int64(end-1)))
		}
		peak = f.run(w, frames[first*width:end*width], int64(first), s, c.length)
	}
	return peak, in.finishWatch()
}

// partStart shares out the samples of the audio among the parts.
func (c *clip) partStart(i int) int64 {
	if i == c.parts() {
		return c.audio.length()
	}
	start := int64(i) * int64(c.perPart) * int64(c.p.framer.Hop)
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
	w.resampled = signal{set: in.set, body: samples, start: lo, channels: 1}
	return &w.resampled
}
