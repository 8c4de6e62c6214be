package lhotse

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// maxMixDepth bounds mixes inside mixes.
const maxMixDepth = 16

// Track is one of the cuts that a MixedCut adds up.
type Track struct {
	Cut *Cut `json:"-"`
	// Offset counts from the start of the mix.
	Offset float64 `json:"offset"`
	// SNR, unless it is nil, scales the track to so many dB below the reference.
	SNR *float64 `json:"snr,omitzero"`
	Tag *string  `json:"tag,omitzero"`
	// IsSNRReference marks the reference. If no track has it, that is the first
	// with no SNR that is not padding.
	IsSNRReference bool `json:"is_snr_reference,omitzero"`
	// Mute leaves the track out of the sum. It can still be the reference.
	Mute bool `json:"mute,omitzero"`
}

// givenMix holds the keys of a MixedCut, as they are parsed.
type givenMix struct {
	Tracks     []givenTrack `json:"tracks"`
	Transforms []Object     `json:"transforms"`
	// SNRReference is how some versions of Lhotse wrote a muted reference.
	SNRReference *givenTrack `json:"snr_reference"`
}

type givenTrack struct {
	Track
	Given *givenCut `json:"cut"`
	Type  string    `json:"type"`
}

func (g *givenCut) completeMix(depth int) (*Cut, error) {
	if depth == maxMixDepth {
		return nil, fmt.Errorf("cut %q is a mix inside %d others, which is the limit", g.ID, depth)
	}
	tracks := g.givenMix.Tracks
	if t := g.SNRReference; t != nil {
		t.IsSNRReference, t.Mute = true, true
		tracks = append(tracks, *t)
	}
	if len(tracks) == 0 {
		return nil, fmt.Errorf("cut %q has no tracks", g.ID)
	}
	c := &Cut{ID: g.ID, Type: MixedCut, Transforms: g.givenMix.Transforms}
	for i, t := range tracks {
		if t.Given == nil {
			return nil, fmt.Errorf("cut %q: track %d has no cut", g.ID, i)
		}
		if t.Type != "" {
			t.Given.Type = t.Type
		}
		var err error
		if t.Cut, err = t.Given.complete(depth + 1); err != nil {
			return nil, fmt.Errorf("cut %q: track %d: %w", g.ID, i, err)
		}
		c.Tracks = append(c.Tracks, t.Track)
	}
	for _, t := range c.audible() {
		c.Duration = max(c.Duration, roundTime(t.Offset+t.Cut.Duration))
		for _, s := range t.Cut.Supervisions {
			s.Start = roundTime(s.Start + t.Offset)
			c.Supervisions = append(c.Supervisions, s)
		}
	}
	return c, nil
}

func (c *Cut) writtenMix() any {
	type track struct {
		Written any    `json:"cut"`
		Type    string `json:"type"`
		Track
	}
	tracks := make([]track, len(c.Tracks))
	for i, t := range c.Tracks {
		tracks[i] = track{t.Cut.written(), t.Cut.Type, t}
	}
	return struct {
		ID         string   `json:"id"`
		Tracks     []track  `json:"tracks"`
		Type       string   `json:"type"`
		Transforms []Object `json:"transforms,omitzero"`
	}{c.ID, tracks, c.Type, c.Transforms}
}

func (c *Cut) checkTracks() error {
	if len(c.Tracks) == 0 {
		return errors.New("it has no tracks")
	}
	for _, t := range c.Tracks {
		if !isStart(t.Offset) {
			return t.blame(fmt.Errorf("offset is %v, outside 0 to %v s", t.Offset, maxSeconds))
		}
	}
	return nil
}

func (t *Track) blame(err error) error { return fmt.Errorf("track %q: %w", t.Cut.ID, err) }

// audible returns the tracks that are added up. As in Lhotse, if all are muted, none is.
func (c *Cut) audible() []*Track {
	var all, unmuted []*Track
	for i := range c.Tracks {
		if all = append(all, &c.Tracks[i]); !c.Tracks[i].Mute {
			unmuted = append(unmuted, &c.Tracks[i])
		}
	}
	if unmuted == nil {
		return all
	}
	return unmuted
}

// mainCut returns the cut that gives c its rate and its kind of features: for
// a mix, the first audible one that is not padding.
func (c *Cut) mainCut() *Cut {
	tracks := c.audible()
	if tracks == nil {
		return c
	}
	first := slices.IndexFunc(tracks, func(t *Track) bool { return t.Cut.Type != PaddingCut })
	return tracks[max(first, 0)].Cut.mainCut()
}

// A mixPart is a track that must be loaded to make a mix.
type mixPart struct {
	*Track
	// isReference says that the track's energy is what the SNRs refer to.
	isReference bool
	audible     bool
	// scaled says that its SNR applies.
	scaled bool
}

// mixParts puts the reference first, if an SNR needs one. So each track is
// loaded once, and only one at a time.
func (c *Cut) mixParts() ([]mixPart, error) {
	var parts []mixPart
	for _, t := range c.audible() {
		parts = append(parts, mixPart{Track: t, audible: true, scaled: t.SNR != nil})
	}
	if !slices.ContainsFunc(parts, func(p mixPart) bool { return p.scaled }) {
		return parts, nil
	}
	i := slices.IndexFunc(c.Tracks, func(t Track) bool { return t.IsSNRReference })
	if i < 0 {
		i = slices.IndexFunc(c.Tracks, func(t Track) bool { return t.SNR == nil && t.Cut.Type != PaddingCut })
	}
	if i < 0 {
		return nil, errors.New("its tracks have SNRs, but none is the reference")
	}
	reference := mixPart{Track: &c.Tracks[i], isReference: true}
	if place := slices.IndexFunc(parts, func(p mixPart) bool { return p.Track == reference.Track }); place >= 0 {
		// Lhotse never scales a reference that is the first track.
		reference.audible, reference.scaled = true, place > 0 && parts[place].scaled
		parts = slices.Delete(parts, place, place+1)
	}
	return slices.Insert(parts, 0, reference), nil
}

// energyGain returns the factor that takes the part's energy to its SNR.
// Silence on either side leaves it as it is.
func (p mixPart) energyGain(energy, reference float64) float64 {
	if !p.scaled || energy <= 0 || reference <= 0 {
		return 1
	}
	return reference * math.Pow(10, -*p.SNR/10) / energy
}

// asMonoCut returns what a MixedCut is once its features are stored.
func (c *Cut) asMonoCut() Cut {
	mono := Cut{ID: c.ID, Duration: c.Duration, Channel: Channels{IDs: []int{0}}, Supervisions: []Supervision{}, Custom: Object{}, Type: MonoCut}
	for _, s := range c.Supervisions {
		// Lhotse keeps the channel, and then fails its own validation.
		s.RecordingID, s.Channel = c.ID, Channels{IDs: []int{0}}
		mono.Supervisions = append(mono.Supervisions, s)
	}
	c.gatherCustom(mono.Custom)
	return mono
}

func (c *Cut) gatherCustom(dst Object) {
	maps.Copy(dst, c.Custom)
	for _, t := range c.audible() {
		t.Cut.gatherCustom(dst)
	}
}
