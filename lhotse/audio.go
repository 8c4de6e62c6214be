package lhotse

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// AudioSpan says where a cut's audio is.
type AudioSpan struct {
	Path string
	// Channel is the channel's place in the file, from 0.
	Channel int
	// SampleRate is the manifest's. Start and Length count samples at this
	// rate, so a file with another rate is not the one described.
	SampleRate    int
	Start, Length int64
}

// HasAudio reports whether c has a recording, or for a mix whether its first
// track that is not padding has.
func (c *Cut) HasAudio() bool {
	main := c.mainCut()
	return main.Recording != nil || main.Padding != nil && main.Padding.NumSamples != nil
}

// SampleRate returns the rate of c's audio, after any transforms, or 0 if it has none.
func (c *Cut) SampleRate() int {
	switch main := c.mainCut(); {
	case main.Recording != nil:
		return main.Recording.SamplingRate
	case main.Padding != nil:
		return main.Padding.SamplingRate
	}
	return 0
}

// Audio returns the span of a cut's channel, or of a MultiCut's first, which as
// in Lhotse is first in the recording's sources, however the cut lists them. It
// opens nothing. It refuses audio that is not simply part of a file, such as a
// mix or a recording with transforms: [Cut.LoadAudio] and [AudioReader] give those.
func (c *Cut) Audio() (AudioSpan, error) {
	const advice = "its samples are not a span of a file, so use LoadAudio"
	p, err := c.planAudio()
	switch {
	case err != nil:
		return AudioSpan{}, c.blame(err)
	case p.channels == nil:
		return AudioSpan{}, c.blame(unsupported("the cut type", c.Type, advice))
	case len(p.transforms) > 0:
		return AudioSpan{}, c.blame(unsupported("the transform", p.transforms[0].name, advice))
	}
	return p.channels[0], nil
}

// AudioFiles returns the files that c's audio is made from, or the error that
// [Cut.LoadAudio] would give for what the manifest says of c. It opens nothing.
func (c *Cut) AudioFiles() ([]string, error) {
	p, err := c.planAudio()
	if err != nil {
		return nil, c.blame(err)
	}
	return slices.Compact(p.appendFiles(nil)), nil
}

// An audioPlan says how a cut's audio is made: from a recording, as a mix, or,
// with neither channels nor tracks, as silence.
type audioPlan struct {
	rate   int
	length int64

	// channels are in the files, before the transforms. The first is the cut's
	// audio. Others are here only where they count toward a track's energy.
	channels   []AudioSpan
	transforms []transform
	// toEnd says that the transforms get all the rest of the file.
	toEnd bool

	// tracks leaves out padding, which only makes the mix reach paddedTo.
	tracks   []trackPlan
	paddedTo int64
}

type trackPlan struct {
	mixPart
	audio *audioPlan
}

func (p *audioPlan) appendFiles(paths []string) []string {
	for _, span := range p.channels {
		paths = append(paths, span.Path)
	}
	for _, t := range p.tracks {
		paths = t.audio.appendFiles(paths)
	}
	return paths
}

func (c *Cut) planAudio() (*audioPlan, error) { return c.planChannels(false) }

func (c *Cut) planChannels(all bool) (*audioPlan, error) {
	if !c.HasAudio() {
		return nil, errors.New("it has no recording")
	}
	p := &audioPlan{rate: c.SampleRate()}
	if err := errors.Join(c.checkExtent(), checkRate(p.rate)); err != nil {
		return nil, err
	}
	p.length = numSamples(c.Duration, p.rate)
	if c.Recording != nil {
		return p, p.addRecording(c, all)
	}
	if p.length > maxValues {
		return nil, fmt.Errorf("its %d samples are above the limit of %d for a %s", p.length, maxValues, c.Type)
	}
	return p, p.addTracks(c, all)
}

func (p *audioPlan) addRecording(c *Cut, allChannels bool) (err error) {
	r := c.Recording
	var span AudioSpan
	if p.transforms, span.SampleRate, err = r.parseTransforms(); err != nil {
		return err
	}
	const wholeTolerance = 1e-3 // Lhotse's
	p.toEnd = math.Abs(c.Duration-r.Duration) <= wholeTolerance
	start, duration := c.Start, c.Duration
	for _, t := range slices.Backward(p.transforms) {
		if start, duration = t.timeBefore(start), t.timeBefore(duration); max(start, duration) > maxSeconds {
			return fmt.Errorf("before its %s, it is beyond the limit of %v s", t.name, maxSeconds)
		}
	}
	span.Start, span.Length = numSamples(start, span.SampleRate), numSamples(duration, span.SampleRate)
	wanted := slices.Sorted(slices.Values(c.Channel.IDs))
	for _, source := range r.Sources {
		for place, id := range source.Channels {
			if _, found := slices.BinarySearch(wanted, id); !found {
				continue
			}
			if source.Type != "file" {
				return unsupported("the audio source type", source.Type, "write the audio to files with Lhotse's save_audios")
			}
			span.Path, span.Channel = source.Source, place
			if p.channels = append(p.channels, span); !allChannels {
				return nil
			}
		}
	}
	if p.channels == nil {
		return fmt.Errorf("no source of recording %q has channel %d", r.ID, c.Channel.IDs[0])
	}
	return nil
}

// addTracks refuses a mix of several channels if allChannels is set, since only
// the first channel of a mix is ever made.
func (p *audioPlan) addTracks(c *Cut, allChannels bool) error {
	if len(c.Transforms) > 0 {
		return unsupportedOnMix(c.Transforms[0])
	}
	parts, err := c.mixParts()
	if err != nil {
		return err
	}
	for _, part := range parts {
		if part.Cut.Type == PaddingCut {
			if part.audible && isStart(part.Cut.Duration) {
				p.paddedTo = max(p.paddedTo, numSamples(part.Offset, p.rate)+numSamples(part.Cut.Duration, p.rate))
			}
			continue
		}
		audio, err := part.Cut.planChannels(allChannels || part.isReference || part.scaled)
		switch {
		case err != nil:
			return part.blame(err)
		case audio.rate != p.rate:
			return part.blame(fmt.Errorf("it is at %d Hz, and the mix at %d Hz", audio.rate, p.rate))
		case audio.length > maxValues:
			return part.blame(fmt.Errorf("its %d samples are above the limit of %d for a track", audio.length, maxValues))
		case allChannels && len(audio.channels) > 1:
			return unsupported("in a mix that has an SNR in another, the cut type", MultiCut, "mix its channels as MonoCuts")
		}
		p.tracks = append(p.tracks, trackPlan{part, audio})
	}
	return nil
}
