package lhotse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// givenCut shadows the required fields for which 0 is a value, so that their
// absence shows.
type givenCut struct {
	Cut
	Start        *float64 `json:"start"`
	Supervisions []struct {
		Supervision
		Start *float64 `json:"start"`
	} `json:"supervisions"`
	Features *struct {
		Features
		Start *float64 `json:"start"`
	} `json:"features"`

	givenMix
	*Padding
}

// ParseCut parses one line of a manifest. As in Lhotse, an unknown key is an
// error, so nothing is dropped, and the cut is not validated. A null counts as
// an absent field.
func ParseCut(line []byte) (*Cut, error) {
	c, err := parseCut(line)
	if err != nil {
		return nil, fmt.Errorf("lhotse: %w", err)
	}
	return c, nil
}

func parseCut(line []byte) (*Cut, error) {
	if !utf8.Valid(line) {
		return nil, errors.New("the text is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	var given givenCut
	if err := decoder.Decode(&given); err != nil {
		return nil, explain(line, err)
	}
	if len(bytes.TrimSpace(line[decoder.InputOffset():])) > 0 {
		return nil, errors.New("text follows the cut: a manifest has one cut a line")
	}
	return given.complete(0)
}

// complete checks that the keys are those of the cut's type. Its depth is the
// number of mixes that it is inside.
func (g *givenCut) complete(depth int) (*Cut, error) {
	if err := checkType(g.Type); err != nil {
		return nil, err
	}
	if g.ID == "" {
		return nil, errors.New("the cut has no id")
	}
	ofRecording := g.Start != nil || g.Channel.IDs != nil || g.Supervisions != nil || g.Features != nil || g.Recording != nil
	ofMix := g.givenMix.Tracks != nil || g.givenMix.Transforms != nil || g.SNRReference != nil
	switch {
	case g.Type == MixedCut && !ofRecording && g.Padding == nil && g.Duration == 0 && g.Custom == nil:
		return g.completeMix(depth)
	case g.Type == PaddingCut && !ofRecording && !ofMix:
		return g.completePadding()
	case g.Type != MixedCut && g.Type != PaddingCut && !ofMix && g.Padding == nil:
		return g.completeRecorded()
	}
	return nil, fmt.Errorf("cut %q has keys that a %s cannot have", g.ID, g.Type)
}

func (g *givenCut) completeRecorded() (*Cut, error) {
	c := g.Cut
	if g.Start == nil || c.Duration == 0 || len(c.Channel.IDs) == 0 {
		return nil, fmt.Errorf("cut %q needs a start, a duration above 0 and a channel", c.ID)
	}
	c.Start = *g.Start
	if g.Supervisions != nil {
		c.Supervisions = make([]Supervision, len(g.Supervisions))
	}
	for i, s := range g.Supervisions {
		if s.Start == nil {
			return nil, fmt.Errorf("cut %q: supervision %q has no start", c.ID, s.ID)
		}
		c.Supervisions[i] = s.Supervision
		c.Supervisions[i].Start = *s.Start
	}
	if g.Features != nil {
		if g.Features.Start == nil {
			return nil, fmt.Errorf("cut %q: the features have no start", c.ID)
		}
		f := g.Features.Features
		f.Start = *g.Features.Start
		if f.FrameShift == 0 && f.NumFrames > 0 && isDuration(f.Duration) { // an old manifest
			f.FrameShift = math.RoundToEven(1000*f.Duration/float64(f.NumFrames)) / 1000
		}
		c.Features = &f
	}
	return &c, nil
}

func checkType(name string) error {
	switch name {
	case MonoCut, MultiCut, MixedCut, PaddingCut, oldMonoCut:
		return nil
	case "":
		return errors.New("the cut has no type")
	}
	return unsupported("the cut type", name, "only MonoCut, MultiCut, MixedCut and PaddingCut are")
}

// explain says what a line is, if it failed to parse for being something else.
func explain(line []byte, err error) error {
	var keys Object
	if json.Unmarshal(line, &keys) != nil {
		return fmt.Errorf("not one JSON object on one line, as in a .jsonl manifest: %w", err)
	}
	const advice = "make cuts with Lhotse's CutSet.from_manifests"
	var name string
	switch typed := json.Unmarshal(keys["type"], &name) == nil; {
	case keys["sources"] != nil:
		return unsupported("a manifest of", "recordings", advice)
	case keys["storage_key"] != nil:
		return unsupported("a manifest of", "features", advice)
	case !typed && keys["recording_id"] != nil:
		return unsupported("a manifest of", "supervisions", advice)
	case typed && checkType(name) != nil:
		return checkType(name)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return fmt.Errorf("%q cannot be a JSON %s", field, wrong.Value)
	}
	return err
}

// AppendLine appends c to dst as one line of a manifest, newline included.
// The same cut always gives the same bytes.
func (c *Cut) AppendLine(dst []byte) ([]byte, error) {
	line := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(c.written()); err != nil {
		return dst, c.blame(err)
	}
	return line.Bytes(), nil
}

// written returns a value with just the keys of c's type.
func (c *Cut) written() any {
	switch c.Type {
	case MixedCut:
		return c.writtenMix()
	case PaddingCut:
		return c.writtenPadding()
	}
	return c
}
