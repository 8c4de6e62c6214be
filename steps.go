package melspec

import (
	"cmp"

	"github.com/melspec-go/melspec/internal/engine"
	"github.com/melspec-go/melspec/internal/kernel"
)

// steps lists the settings of the steps on finished frames, in the order in
// which they run. A new step is added here, to Config, and in a file of its own.
func (c *Config) steps() []step {
	// Normalize has two places. The one that AfterStack does not choose is off.
	normalize, normalizeLast := &c.Normalize, new(NormalizeConfig)
	if c.Normalize.AfterStack {
		normalize, normalizeLast = normalizeLast, normalize
	}
	return []step{
		c.PCEN,
		(*peakStep)(&c.Log),
		cepstrumStep{c.Cepstrum, c.Frame.Energy != ""},
		normalize,
		(*fixedFrames)(&c.FixedFrames),
		c.Rescale,
		c.Deltas,
		c.Stack,
		normalizeLast,
	}
}

// A step is the settings, in a Config, from which an engine.Step is made.
type step interface {
	// compile returns the step for frames of so many bands, or nil if it is off.
	// It tells k what is wrong with its settings, and may then return nil too.
	compile(k *checker, set kernel.Set, bands int) engine.Step
}

// A wholeClipStep has settings that need the whole clip, and so cannot stream.
type wholeClipStep interface {
	// dropWholeClip turns those off, and returns the names of the ones that were on.
	dropWholeClip() []string
}

// compileSteps returns the steps that are on, for frames of so many bands.
func (c *Config) compileSteps(k *checker, set kernel.Set, bands int) (compiled []engine.Step) {
	shape := engine.Shape{Bands: bands}
	for _, settings := range c.steps() {
		if step := settings.compile(k, set, shape.Bands); step != nil && k.err == nil {
			compiled = append(compiled, step)
			shape, _ = step.Shape(shape) // only the size matters: an error would be about this clip of no frames
			k.err = engine.CheckSize(shape.Frames, shape.Bands, MaxValues)
		}
	}
	return compiled
}

// applyAlone sets dst, which may be src, to the result of one step on src.
func applyAlone(dst, src *Spectrogram, name string, settings step) error {
	set, err := kernels()
	if err = cmp.Or(src.checkInput(set), checkDestination(dst), err); err != nil {
		return err
	}
	var k checker
	step := settings.compile(&k, set, src.Bands)
	if k.require(step != nil, "%s is off", name); k.err != nil {
		return k.err
	}
	return applyStep(dst, src, set, step)
}

func applyStep(dst, src *Spectrogram, set kernel.Set, step engine.Step) error {
	result, shape, err := engine.ApplyStep(set, step, dst.Data, src.matrix(), src.Padding)
	if err == nil {
		dst.set(result.Data, shape)
	}
	return err
}
