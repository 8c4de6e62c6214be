package lhotse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/melspec-go/melspec"
)

const maxTransforms = 64

// A transform is a Speed, a Resample or a Volume.
type transform struct {
	name     string
	factor   float64 // of a Speed or a Volume
	from, to int     // the rates that a Speed or a Resample goes between
}

const (
	speedName    = "Speed"
	resampleName = "Resample"
	volumeName   = "Volume"
)

const saveAudios = "apply it with Lhotse's save_audios"

func transformName(o Object) string { return strings.Trim(string(o["name"]), `"`) }

func unsupportedOnMix(o Object) error {
	return unsupported("on a MixedCut, the transform", transformName(o), saveAudios)
}

// parseTransform takes the rate that the recording has after all its
// transforms, which is what Lhotse gives each of them, wherever it stands.
func parseTransform(o Object, rate int) (t transform, err error) {
	switch t.name = transformName(o); t.name {
	case speedName, volumeName:
		var args struct{ Factor *float64 }
		if err = decodeStrictly(o["kwargs"], &args); err != nil || args.Factor == nil {
			return t, fmt.Errorf("%s takes a factor and nothing else, not %.80s", t.name, o["kwargs"])
		}
		if t.factor = *args.Factor; t.name == volumeName {
			return t, nil
		}
		if t.factor < 1.0/melspec.MaxRateRatio || t.factor > melspec.MaxRateRatio {
			return t, fmt.Errorf("the factor of Speed is %v, outside 1/%d to %[2]d", t.factor, melspec.MaxRateRatio)
		}
		t.from, t.to = int(min(math.RoundToEven(float64(rate)*t.factor), maxRate+1)), rate
	case resampleName:
		var args struct {
			From int `json:"source_sampling_rate"`
			To   int `json:"target_sampling_rate"`
		}
		if decodeStrictly(o["kwargs"], &args) != nil {
			return t, fmt.Errorf("%s takes two whole rates and nothing else, not %.80s", t.name, o["kwargs"])
		}
		t.from, t.to = args.From, args.To
	default:
		return t, unsupported("the transform", t.name, "only Speed, Resample and Volume are; "+saveAudios)
	}
	if !isRate(t.from) || !isRate(t.to) {
		return t, fmt.Errorf("%s goes from %d Hz to %d Hz, but rates must be from 1 to %d", t.name, t.from, t.to, maxRate)
	}
	return t, nil
}

func decodeStrictly(text []byte, dst any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(dst)
}

// parseTransforms also returns the rate that the recording's files must have.
func (r *Recording) parseTransforms() (transforms []transform, fileRate int, err error) {
	if len(r.Transforms) > maxTransforms {
		return nil, 0, fmt.Errorf("it has %d transforms, and the limit is %d", len(r.Transforms), maxTransforms)
	}
	transforms, fileRate = make([]transform, len(r.Transforms)), r.SamplingRate
	for i, o := range slices.Backward(r.Transforms) {
		t, err := parseTransform(o, r.SamplingRate)
		if err != nil {
			return nil, 0, err
		}
		if transforms[i] = t; t.name != resampleName {
			continue
		}
		if t.to != fileRate {
			return nil, 0, fmt.Errorf("a Resample gives %d Hz, but what follows it is at %d Hz", t.to, fileRate)
		}
		fileRate = t.from
	}
	return transforms, fileRate, nil
}

// timeBefore takes a start or a duration back to the audio that goes into t,
// with Lhotse's rounding.
func (t transform) timeBefore(seconds float64) float64 {
	switch {
	case t.name == speedName:
		inverse := 1 / t.factor
		return float64(roundCount(float64(numSamples(seconds, t.to))/inverse, inverse >= 1)) / float64(t.to)
	case t.name == resampleName && t.from != t.to:
		return float64(numSamples(seconds, t.from)) / float64(t.from)
	}
	return seconds
}

// Resample changes the rate at which c's audio is loaded, as Lhotse's resample
// does: each recording at another rate gains a Resample transform, and its entry
// describes the result. Stored features no longer fit, and are dropped. On error
// c is left as it was.
func (c *Cut) Resample(rate int) error {
	err := checkRate(rate)
	if err == nil {
		var changed *Cut
		if changed, err = c.resampled(rate); err == nil {
			*c = *changed
		}
	}
	return c.blame(err)
}

func (c *Cut) resampled(rate int) (_ *Cut, err error) {
	if !c.HasAudio() {
		return nil, errors.New("it has no recording")
	}
	changed := *c
	changed.Features, changed.Tracks = nil, slices.Clone(c.Tracks)
	for i, t := range c.Tracks {
		if changed.Tracks[i].Cut, err = t.Cut.resampled(rate); err != nil {
			return nil, t.blame(err)
		}
	}
	if p := c.Padding; p != nil {
		changed.Padding = &Padding{SamplingRate: rate, FeatValue: p.FeatValue, NumSamples: new(numSamples(c.Duration, rate)), Video: p.Video}
	}
	if c.Recording != nil && c.Recording.SamplingRate != rate {
		r := *c.Recording
		r.Transforms = append(slices.Clip(r.Transforms), Object{
			"name":   fmt.Appendf(nil, "%q", resampleName),
			"kwargs": fmt.Appendf(nil, `{"source_sampling_rate":%d,"target_sampling_rate":%d}`, r.SamplingRate, rate),
		})
		r.SamplingRate, r.NumSamples = rate, numSamples(r.Duration, rate)
		r.Duration = float64(r.NumSamples) / float64(rate)
		changed.Recording = &r
	}
	return &changed, nil
}
