package lhotse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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

// Audio returns the span of a cut's channel, or of a MultiCut's first, which as
// in Lhotse is first in the recording's sources, however the cut lists them. It
// opens nothing. It refuses a recording with transforms, and any source but a
// file.
func (c *Cut) Audio() (AudioSpan, error) {
	span, err := c.audio()
	return span, c.blame(err)
}

func (c *Cut) audio() (AudioSpan, error) {
	r := c.Recording
	if r == nil {
		return AudioSpan{}, errors.New("it has no recording")
	}
	if err := errors.Join(c.checkExtent(), checkRate(r.SamplingRate)); err != nil {
		return AudioSpan{}, err
	}
	if len(r.Transforms) > 0 {
		name := strings.Trim(string(r.Transforms[0]["name"]), `"`)
		return AudioSpan{}, unsupported("the transform", name, "apply it with Lhotse's save_audios")
	}
	wanted := slices.Sorted(slices.Values(c.Channel.IDs))
	for _, source := range r.Sources {
		place := slices.IndexFunc(source.Channels, func(id int) bool {
			_, found := slices.BinarySearch(wanted, id)
			return found
		})
		if place < 0 {
			continue
		}
		if source.Type != "file" {
			return AudioSpan{}, unsupported("the audio source type", source.Type, "write the audio to files with Lhotse's save_audios")
		}
		return AudioSpan{
			Path: source.Source, Channel: place, SampleRate: r.SamplingRate,
			Start: numSamples(c.Start, r.SamplingRate), Length: numSamples(c.Duration, r.SamplingRate),
		}, nil
	}
	return AudioSpan{}, fmt.Errorf("no source of recording %q has channel %d", r.ID, c.Channel.IDs[0])
}

// maxShortfall is the most samples that reflection may fill.
func (s AudioSpan) maxShortfall() int { return int(durationTolerance * float64(s.SampleRate)) }

func (s AudioSpan) checkShortfall(have int64) error {
	if have == 0 || s.Length-have > int64(s.maxShortfall()) {
		return fmt.Errorf("%s has only %d of the cut's %d samples from sample %d on", s.Path, have, s.Length, s.Start)
	}
	return nil
}

func appendReflection(samples []float32, n int) []float32 {
	// Mirrored about its ends, which are not repeated, a signal has this period.
	have := len(samples)
	period := max(1, 2*(have-1))
	for i := have; i < have+n; i++ {
		phase := i % period
		samples = append(samples, samples[min(phase, period-phase)])
	}
	return samples
}
