package augment

import (
	"cmp"
	"math/rand/v2"

	"github.com/melspec-go/melspec"
)

// Resample brings a clip to another sample rate, and draws no random numbers.
// With the Processor's rate and filter, at the start of a list, it saves the
// later transforms their work on frequencies that the features leave out. A
// [Noise]'s ratio then holds in the band that the model hears.
type Resample struct {
	SampleRate int
	// Filter is [melspec.ResampleKaiser] if it is empty.
	Filter melspec.Resampling
}

// Validate reports a setting that is out of range.
func (r Resample) Validate() error {
	_, err := r.from(r.SampleRate)
	return cmp.Or(checkRange("Resample.SampleRate", r.SampleRate, 1, melspec.MaxSampleRate), err)
}

func (r Resample) from(rate int) (*melspec.Resampler, error) {
	return melspec.NewResampler(rate, r.SampleRate, cmp.Or(r.Filter, melspec.ResampleKaiser))
}

// Apply replaces the samples and the rate of a, in the same memory if it has room.
func (r Resample) Apply(a *melspec.Audio, _ *rand.Rand) error {
	_, badAudio := checkTimed(a)
	resampler, err := r.from(a.SampleRate)
	if err = cmp.Or(r.Validate(), badAudio, err); err != nil || a.SampleRate == r.SampleRate {
		return err
	}
	w := scratches.Get().(*scratch)
	defer scratches.Put(w)
	if err = w.eachChannel(a, resampler.Resample); err == nil {
		a.SampleRate = r.SampleRate
	}
	return err
}
