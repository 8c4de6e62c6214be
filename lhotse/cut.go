// Package lhotse reads and writes the cut manifests and stored features of
// Lhotse, the Python toolkit for speech data.
//
// It handles all four kinds of cut, audio in local files with the transforms
// Speed, Resample and Volume, and features stored as lilcom_chunky, numpy_files
// or (for reading) lilcom_files. Anything else is refused by name, with an error
// that wraps [errors.ErrUnsupported]. Nothing in a manifest is ever run or
// fetched. As in Lhotse, times are in seconds and relative paths start from the
// working directory.
package lhotse

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// The kinds of cut.
const (
	MonoCut    = "MonoCut"
	MultiCut   = "MultiCut"
	MixedCut   = "MixedCut"
	PaddingCut = "PaddingCut"
	// oldMonoCut is MonoCut in early manifests.
	oldMonoCut = "Cut"
)

// Cut is a stretch of a recording, with its labels and stored features. Read
// and write it with [ParseCut] and [Cut.AppendLine], which know each kind's keys.
//
// A [MixedCut] is a sum of Tracks. Parsing works out its Duration and
// Supervisions from those, and they are not written. A [PaddingCut] is silence.
// Neither has a Start, Channel, Recording or Features of its own.
type Cut struct {
	ID string `json:"id"`
	// Start counts from the recording's start.
	Start        float64       `json:"start"`
	Duration     float64       `json:"duration"`
	Channel      Channels      `json:"channel"`
	Supervisions []Supervision `json:"supervisions,omitzero"`
	Features     *Features     `json:"features,omitzero"`
	Recording    *Recording    `json:"recording,omitzero"`
	Custom       Object        `json:"custom,omitzero"`
	// Type is [MonoCut], [MultiCut], [MixedCut] or [PaddingCut].
	Type string `json:"type"`

	// Tracks are a MixedCut's, and Transforms apply to their sum.
	Tracks     []Track  `json:"-"`
	Transforms []Object `json:"-"`
	// Padding is a PaddingCut's.
	Padding *Padding `json:"-"`
}

// Supervision labels a part of a cut.
type Supervision struct {
	ID          string `json:"id"`
	RecordingID string `json:"recording_id"`
	// Start counts from the cut's start, and may be negative.
	Start    float64  `json:"start"`
	Duration float64  `json:"duration"`
	Channel  Channels `json:"channel,omitzero"`
	Text     *string  `json:"text,omitzero"`
	Language *string  `json:"language,omitzero"`
	// Speaker and Gender are strings, or a [json.Number] where a corpus numbers them.
	Speaker   any    `json:"speaker,omitzero"`
	Gender    any    `json:"gender,omitzero"`
	Custom    Object `json:"custom,omitzero"`
	Alignment Object `json:"alignment,omitzero"`
}

// Recording describes the audio that cuts are taken from.
type Recording struct {
	ID           string        `json:"id"`
	Sources      []AudioSource `json:"sources"`
	SamplingRate int           `json:"sampling_rate"`
	NumSamples   int64         `json:"num_samples"`
	Duration     float64       `json:"duration"`
	ChannelIDs   []int         `json:"channel_ids,omitzero"`
	Transforms   []Object      `json:"transforms,omitzero"`
}

// AudioSource holds some of a recording's channels.
type AudioSource struct {
	Type string `json:"type"`
	// Channels[j] is the recording's id for the source's j-th channel.
	Channels []int  `json:"channels"`
	Source   string `json:"source"`
	Video    Object `json:"video,omitzero"`
}

// Features describes a stored matrix of frames × bands.
type Features struct {
	// Type names the extractor, such as "kaldi-fbank" or "librosa-fbank".
	Type         string  `json:"type"`
	NumFrames    int     `json:"num_frames"`
	NumFeatures  int     `json:"num_features"`
	FrameShift   float64 `json:"frame_shift"`
	SamplingRate int     `json:"sampling_rate"`
	// Start counts from the recording's start.
	Start    float64 `json:"start"`
	Duration float64 `json:"duration"`
	Location
	RecordingID string   `json:"recording_id,omitzero"`
	Channels    Channels `json:"channels,omitzero"`
}

// Object is a JSON object that this package passes on without looking inside.
type Object map[string]json.RawMessage

// Channels is a field that Lhotse writes as one number or as a list. The zero
// value means that the field is absent.
type Channels struct {
	IDs []int
	// List makes a single id a list in JSON. Any other count always is one.
	List bool
}

// MarshalJSON implements [json.Marshaler].
func (c Channels) MarshalJSON() ([]byte, error) {
	if len(c.IDs) == 1 && !c.List {
		return json.Marshal(c.IDs[0])
	}
	return json.Marshal(append([]int{}, c.IDs...))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Channels) UnmarshalJSON(text []byte) error {
	var err error
	switch *c = (Channels{}); {
	case string(text) == "null":
	case len(text) > 0 && text[0] == '[':
		c.List = true
		err = json.Unmarshal(text, &c.IDs)
	default:
		c.IDs = make([]int, 1)
		err = json.Unmarshal(text, &c.IDs[0])
	}
	if err != nil {
		return fmt.Errorf("a channel must be an integer or a list of them, not %.40s", text)
	}
	return nil
}

// SetFeatures gives c the features that were extracted from exactly its own
// audio. The caller fills in f's Type, NumFrames, NumFeatures, FrameShift,
// SamplingRate and Location, and the rest is taken from c. If the result would
// not pass [Cut.Validate], c is left as it was.
//
// As in Lhotse, a MixedCut becomes a MonoCut with features and no recording, and
// a PaddingCut takes only their shape, since nothing is stored for it.
func (c *Cut) SetFeatures(f Features) error {
	changed := *c
	if c.Type == MixedCut {
		changed = c.asMonoCut()
	}
	if c.Type == PaddingCut && c.Padding != nil {
		padding := *c.Padding
		padding.NumFrames, padding.NumFeatures, padding.FrameShift = &f.NumFrames, &f.NumFeatures, &f.FrameShift
		changed.Padding = &padding
	} else {
		f.Start, f.Duration, f.RecordingID = changed.Start, changed.Duration, c.recordingID()
		f.Channels = Channels{IDs: slices.Clone(changed.Channel.IDs), List: changed.Channel.List}
		changed.Features = &f
	}
	if err := changed.Validate(); err != nil {
		return err
	}
	*c = changed
	return nil
}

func (c *Cut) recordingID() string {
	switch {
	case c.Type == MixedCut:
		return c.ID
	case c.Recording != nil:
		return c.Recording.ID
	case c.Features != nil:
		return c.Features.RecordingID
	}
	return ""
}

// blame names c in err, unless that is nil.
func (c *Cut) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("lhotse: cut %q: %w", c.ID, err)
}

// unsupportedError is a message that counts as [errors.ErrUnsupported].
type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

func unsupported(what, name, advice string) error {
	return unsupportedError(fmt.Sprintf("%s %.60q is not supported: %s", what, name, advice))
}
