package lhotse

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// durationTolerance is how far, in seconds, Lhotse lets audio differ from the
// length that a manifest gives.
const durationTolerance = 0.5

// Validate returns the first of Lhotse's validation rules that c breaks. It
// reads neither audio nor features.
func (c *Cut) Validate() error { return c.blame(c.validate()) }

func (c *Cut) validate() error {
	if err := c.checkExtent(); err != nil {
		return err
	}
	if !c.HasFeatures() && !c.HasAudio() {
		return errors.New("it has neither features nor a recording")
	}
	for _, t := range c.Tracks {
		if err := t.Cut.validate(); err != nil {
			return t.blame(err)
		}
	}
	if f := c.Features; f != nil {
		if err := f.validate(); err != nil {
			return fmt.Errorf("features: %w", err)
		}
		if !slices.Equal(f.Channels.IDs, c.Channel.IDs) {
			return fmt.Errorf("its channels %v are not those of its features, %v", c.Channel.IDs, f.Channels.IDs)
		}
	}
	if r := c.Recording; r != nil {
		if err := r.validate(c.Channel.IDs); err != nil {
			return fmt.Errorf("recording %q: %w", r.ID, err)
		}
	}
	if c.Type == MultiCut || c.Type == MixedCut {
		return nil
	}
	for _, s := range c.Supervisions {
		if err := s.validate(c.recordingID(), c.Channel.IDs); err != nil {
			return fmt.Errorf("supervision %q: %w", s.ID, err)
		}
	}
	return nil
}

// checkExtent checks what any use of a cut relies on.
func (c *Cut) checkExtent() error {
	if err := checkType(c.Type); err != nil {
		return err
	}
	switch n := len(c.Channel.IDs); {
	case c.Type == MixedCut:
		if err := c.checkTracks(); err != nil {
			return err
		}
	case c.Type == PaddingCut:
		if c.Padding == nil {
			return errors.New("a PaddingCut needs its Padding")
		}
		if err := checkRate(c.Padding.SamplingRate); err != nil {
			return err
		}
	case n == 0 || n > 1 && c.Type != MultiCut:
		return fmt.Errorf("a %s cannot have %d channels", c.Type, n)
	}
	return checkTimes(c.Start, c.Duration)
}

func checkTimes(start, duration float64) error {
	if !isStart(start) {
		return fmt.Errorf("start is %v, outside 0 to %v s", start, maxSeconds)
	}
	if !isDuration(duration) {
		return fmt.Errorf("duration is %v, but must be above 0 and at most %v s", duration, maxSeconds)
	}
	return nil
}

func checkRate(rate int) error {
	if !isRate(rate) {
		return fmt.Errorf("sampling_rate is %d, outside 1 to %d", rate, maxRate)
	}
	return nil
}

// checkSizes checks what reading the features relies on.
func (f *Features) checkSizes() error {
	if err := errors.Join(checkTimes(f.Start, f.Duration), checkRate(f.SamplingRate)); err != nil {
		return err
	}
	if f.NumFrames < 1 || f.NumFeatures < 1 {
		return fmt.Errorf("num_frames is %d and num_features %d, but both must be above 0", f.NumFrames, f.NumFeatures)
	}
	if !isDuration(f.FrameShift) || f.FrameShift*float64(f.SamplingRate) <= 0.5 {
		return fmt.Errorf("frame_shift is %v, outside one sample to %v s", f.FrameShift, maxSeconds)
	}
	return nil
}

func (f *Features) validate() error {
	if err := f.checkSizes(); err != nil {
		return err
	}
	// Lhotse rounds to 12 decimals.
	if hop := float64(f.FrameShift * float64(f.SamplingRate)); math.Abs(hop-math.Round(hop)) >= 0.5e-12 {
		return fmt.Errorf("frame_shift %v is %v samples at %d Hz, not a whole number", f.FrameShift, hop, f.SamplingRate)
	}
	if want := NumFrames(f.Duration, f.FrameShift, f.SamplingRate); int64(f.NumFrames) != want {
		return fmt.Errorf("there are %d frames, but Lhotse requires %d for %v s", f.NumFrames, want, f.Duration)
	}
	return nil
}

func (r *Recording) validate(used []int) error {
	if err := errors.Join(checkTimes(0, r.Duration), checkRate(r.SamplingRate)); err != nil {
		return err
	}
	if math.Abs(r.Duration-float64(r.NumSamples)/float64(r.SamplingRate)) > durationTolerance {
		return fmt.Errorf("duration is %v s, but num_samples is %d at %d Hz", r.Duration, r.NumSamples, r.SamplingRate)
	}
	channels := map[int]bool{}
	for _, id := range r.ChannelIDs {
		channels[id] = true
	}
	if r.ChannelIDs == nil {
		for _, source := range r.Sources {
			for _, id := range source.Channels {
				channels[id] = true
			}
		}
	}
	for _, id := range used {
		if !channels[id] {
			return fmt.Errorf("it has no channel %d", id)
		}
	}
	return nil
}

func (s *Supervision) validate(recordingID string, channel []int) error {
	own := s.Channel.IDs
	if own == nil {
		own = []int{0}
	}
	switch {
	case !isDuration(s.Duration):
		return checkTimes(0, s.Duration)
	case s.RecordingID != recordingID:
		return fmt.Errorf("recording_id is %q, but the cut's is %q", s.RecordingID, recordingID)
	case !slices.Equal(own, channel):
		return fmt.Errorf("its channel is %v, but the cut's is %v", own, channel)
	}
	return nil
}
