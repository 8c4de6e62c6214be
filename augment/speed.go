package augment

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// Speed plays a clip faster or slower, which moves its pitch too, as sox's
// speed effect and Kaldi's recipes do. The sample rate stays the same.
type Speed struct {
	// Factors holds the speeds to draw from, each from 0.1 to 10 and taken to
	// three decimals. The usual ones are 0.9, 1 and 1.1. A clip of n samples
	// gets ⌈n/factor⌉.
	Factors []float64
	// Filter is [melspec.ResampleKaiser] if it is empty.
	Filter melspec.Resampling
}

// Apply replaces the samples of a, in the same memory if it has room.
func (s Speed) Apply(a *melspec.Audio, random *rand.Rand) error {
	if len(s.Factors) == 0 {
		return errors.New("augment: Speed.Factors is empty; the usual ones are 0.9, 1 and 1.1")
	}
	for _, factor := range s.Factors {
		if err := checkRange("one of Speed.Factors", factor, 0.1, 10); err != nil {
			return err
		}
	}
	const unit = 1000
	from := int(math.Round(s.Factors[random.IntN(len(s.Factors))] * unit))
	resampler, err := melspec.NewResampler(from, unit, cmp.Or(s.Filter, melspec.ResampleKaiser))
	if err != nil {
		return err
	}
	if _, err := checkAudio(a); err != nil || from == unit {
		return err
	}
	w := scratches.Get().(*scratch)
	defer scratches.Put(w)
	samples, err := w.resample(resampler, *a)
	if err == nil {
		a.Samples = append(a.Samples[:0], samples...)
	}
	return err
}

// resample returns interleaved samples that are part of w.
func (w *scratch) resample(r *melspec.Resampler, a melspec.Audio) (_ []float32, err error) {
	if a.Channels == 1 {
		w.out, err = r.Resample(w.out, a.Samples)
		return w.out, err
	}
	w.in = rawfloat.Resize(w.in, len(a.Samples)/a.Channels)
	for c := range a.Channels {
		for i := range w.in {
			w.in[i] = a.Samples[i*a.Channels+c]
		}
		if w.out, err = r.Resample(w.out, w.in); err != nil {
			return nil, err
		}
		w.all = rawfloat.Resize(w.all, len(w.out)*a.Channels)
		for i, x := range w.out {
			w.all[i*a.Channels+c] = x
		}
	}
	return w.all, nil
}
