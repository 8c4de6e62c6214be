package melspec

import (
	"cmp"
	"math"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A step works on finished frames. It takes a clip whole or in pieces, and
// gives the same bits either way. It is immutable; what it must remember
// between pieces is in a stepState.
type step interface {
	// apply replaces the frames in s with the results that they settle. last
	// says that no more will follow.
	apply(w *workspace, state *stepState, s *Spectrogram, last bool)
	// shape returns the size of the result for a whole clip.
	shape(frames int64, bands int) (int64, int)
}

// sameShape is embedded by the steps that work in place.
type sameShape struct{}

func (sameShape) shape(frames int64, bands int) (int64, int) { return frames, bands }

// A stepState is the progress of one clip through the steps.
type stepState struct {
	// What is known of the whole clip.
	peak          float32
	statistics    Statistics
	means, scales []float32

	// Where each step has got to.
	levels        []float32
	frames        int64
	deltas, stack neighbourhood
}

func (s *stepState) reset() {
	s.peak = float32(math.Inf(-1))
	s.statistics.Reset()
	s.rewind()
}

// rewind goes back to the start of the same clip.
func (s *stepState) rewind() {
	s.levels, s.frames = s.levels[:0], 0
	s.deltas.reset()
	s.stack.reset()
}

// A chain is the steps of a Config, in order.
type chain struct {
	steps []step
	// perClip is the index of the step that needs the clip's statistics, or -1.
	perClip int
	// reshapes reports whether a step cannot work in the result's own memory.
	reshapes bool
}

func newChain(set kernel.Set, c Config, bands int) chain {
	ch := chain{perClip: -1}
	add := func(on bool, s step) {
		if on {
			ch.steps = append(ch.steps, s)
		}
	}
	add(c.PCEN != PCENConfig{}, pcen{set: set, PCENConfig: c.PCEN})
	add(c.Log.usesPeak(), rescaler{set: set, log: c.Log})
	if c.Cepstrum.Coefficients > 0 {
		add(true, newCepstrum(cepstrumKey{set, c.Cepstrum, bands, c.Frame.Energy != ""}))
	}
	if c.Normalize.PerClip != "" {
		ch.perClip = len(ch.steps)
	}
	add(c.Normalize.on(), newNormalizer(set, c.Normalize))
	add(c.FixedFrames > 0, framePadder(c.FixedFrames))
	if c.Rescale != (RescaleConfig{}) {
		r := rescaler{set: set, RescaleConfig: c.Rescale}
		if c.Log.usesPeak() && len(ch.steps) == 1 {
			r.log, ch.steps = c.Log, nil // one pass does both
		}
		add(true, r)
	}
	add(c.Deltas.Order > 0, newDeltas(set, c.Deltas))
	add(c.Stack != StackConfig{}, stacker(c.Stack))
	ch.reshapes = c.Cepstrum.Coefficients > 0 || c.Deltas.Order > 0 || c.Stack != StackConfig{}
	return ch
}

func (ch chain) shape(frames int64, bands int) (int64, int) {
	for _, s := range ch.steps {
		frames, bands = s.shape(frames, bands)
	}
	return frames, bands
}

// checkSizes refuses a clip that would be too large before or after any step.
func (ch chain) checkSizes(frames int64, bands int) error {
	err := checkSize(frames, bands)
	for _, s := range ch.steps {
		frames, bands = s.shape(frames, bands)
		err = cmp.Or(err, checkSize(frames, bands))
	}
	return err
}

func (ch chain) onlyRescales() (r rescaler, ok bool) {
	if len(ch.steps) == 1 {
		r, ok = ch.steps[0].(rescaler)
	}
	return r, ok
}

// applyWhole runs the steps on a whole clip, whose peak is in w.state.
func (ch chain) applyWhole(w *workspace, set kernel.Set, s *Spectrogram) {
	for i, st := range ch.steps {
		if i == ch.perClip {
			w.state.statistics.add(set, s)
		}
		st.apply(w, &w.state, s, true)
	}
}

func applySteps(steps []step, w *workspace, state *stepState, s *Spectrogram, last bool) {
	for _, st := range steps {
		st.apply(w, state, s, last)
	}
}

// applyAlone runs one step of a Config on src, for the functions that export it.
func applyAlone(dst, src *Spectrogram, check func(*checker), build func(kernel.Set) chain) error {
	if err := src.validate(); err != nil {
		return err
	}
	var k checker
	check(&k)
	set, err := kernels()
	if err = cmp.Or(checkDestination(dst), k.err, err, checkFinite(set, src.Data)); err != nil {
		return err
	}
	ch := build(set)
	if err := ch.checkSizes(int64(src.Frames), src.Bands); err != nil {
		return err
	}
	w := newWorkspace()
	defer w.release()
	w.state.reset()
	if !ch.reshapes {
		dst.set(src)
		ch.applyWhole(w, set, dst)
		return nil
	}
	// A step that reshapes only reads its input, and swaps it for w.spare.
	spare := w.spare
	defer func() { w.spare = spare }()
	w.view, w.spare = *src, *dst
	frames, bands := ch.shape(int64(src.Frames), src.Bands)
	w.spare.reshapeApart(int(frames), bands, src.Data)
	ch.applyWhole(w, set, &w.view)
	*dst = w.view
	return nil
}

// set copies src, which may be s.
func (s *Spectrogram) set(src *Spectrogram) {
	if s != src {
		s.Data, s.Frames, s.Bands = append(s.Data[:0], src.Data...), src.Frames, src.Bands
	}
}

// A framePadder adds frames of zeros to reach its length.
type framePadder int64

func (p framePadder) shape(_ int64, bands int) (int64, int) { return int64(p), bands }

func (p framePadder) apply(_ *workspace, state *stepState, s *Spectrogram, last bool) {
	if state.frames += int64(s.Frames); last {
		clear(s.extend(int(int64(p) - state.frames)))
	}
}
