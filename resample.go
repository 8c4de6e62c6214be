package melspec

import (
	"cmp"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/resample"
)

// Resampling is a filter for changing the sample rate. With either, n samples
// become ⌈n·to/from⌉, and the signal is zero outside the clip.
type Resampling string

const (
	// ResampleKaiser is a sharp sinc under a Kaiser taper. It follows soxr HQ,
	// which librosa uses, down to the zero that librosa may end with.
	ResampleKaiser Resampling = "kaiser"
	// ResampleHann is a short sinc under a Hann taper, torchaudio's default.
	ResampleHann Resampling = "hann"
)

// between returns the resampler for two valid rates, or nil if they are equal.
func (r Resampling) between(set kernel.Set, from, to int) (*resample.Resampler, error) {
	var k checker
	switch {
	case from == to:
	case r == "":
		k.require(false, "the audio is at %d Hz, but the Config is for %d Hz and its Resampling is off", from, to)
	case int64(max(from, to)) > int64(min(from, to))*MaxRateRatio:
		k.require(false, "cannot resample from %d Hz to %d Hz; the limit is a factor of %d", from, to, MaxRateRatio)
	case r == ResampleHann:
		return resample.For(set, resample.Hann, from, to), nil
	default:
		return resample.For(set, resample.Kaiser, from, to), nil
	}
	return nil, k.err
}

// A Resampler changes the rate of mono clips. It is immutable and safe for
// concurrent use.
type Resampler struct {
	set      kernel.Set
	from, to int
	engine   *resample.Resampler
}

// NewResampler returns a Resampler between two rates in Hz.
func NewResampler(from, to int, filter Resampling) (*Resampler, error) {
	var k checker
	k.integer("the rate to resample from", from, 1, MaxSampleRate)
	k.integer("the rate to resample to", to, 1, MaxSampleRate)
	oneOf(&k, "Resampling", filter, ResampleKaiser, ResampleHann)
	set, err := kernels()
	if err = cmp.Or(k.err, err); err != nil {
		return nil, err
	}
	engine, err := filter.between(set, from, to)
	if err != nil {
		return nil, err
	}
	return &Resampler{set, from, to, engine}, nil
}

// Resample returns src at the new rate, in dst if it has the capacity.
func (r *Resampler) Resample(dst, src []float32) ([]float32, error) {
	if len(src) == 0 {
		return nil, ErrEmpty
	}
	length := resample.Length(int64(len(src)), r.from, r.to)
	if err := checkSize(length, 1); err != nil {
		return nil, err
	}
	w := newWorkspace()
	defer w.release()
	in := w.open(r.set, Audio{Samples: src, Channels: 1})
	in.watch(0, in.end(), 1e30)
	if dst = resizeApart(dst, int(length), src); r.engine == nil {
		copy(dst, src)
	} else {
		r.engine.Fill(&w.Scratch, dst, 0, in, length)
		r.engine.Finish(dst, 0, in.end())
	}
	if err := in.finishWatch(); err != nil {
		return nil, err
	}
	return dst, nil
}
