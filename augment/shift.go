package augment

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/melspec-go/melspec"
)

// Shift moves a clip earlier or later, by a whole number of samples drawn evenly
// from -Max to Max. The length stays: what passes one end is lost, and silence
// enters at the other. So that some of it is left, a clip moves by at most half
// its length.
type Shift struct {
	Max time.Duration
	// Wrap brings what passes one end back at the other, and lifts that limit.
	Wrap bool
}

// Validate reports a Max that is out of range.
func (s Shift) Validate() error { return checkRange("Shift.Max", s.Max, time.Microsecond, maxDuration) }

// Apply moves the samples of a.
func (s Shift) Apply(a *melspec.Audio, random *rand.Rand) error {
	_, err := checkTimed(a)
	if err = cmp.Or(s.Validate(), err); err != nil {
		return err
	}
	samples, length, most := a.Samples, int64(len(a.Samples)/a.Channels), samplesIn(s.Max, a.SampleRate)
	if !s.Wrap {
		most = min(most, length/2)
	}
	delay := int((random.Int64N(2*most+1)-most)%length) * a.Channels
	early, late := max(-delay, 0), max(delay, 0)
	leaving, entering := samples[len(samples)-late:], samples[:late]
	if early > 0 {
		leaving, entering = samples[:early], samples[len(samples)-early:]
	}
	w := scratches.Get().(*scratch)
	defer scratches.Put(w)
	w.out = append(w.out[:0], leaving...)
	if !s.Wrap {
		clear(w.out)
	}
	copy(samples[late:], samples[early:])
	copy(entering, w.out)
	return nil
}
