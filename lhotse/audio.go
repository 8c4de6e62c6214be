package lhotse

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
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
			Start: NumSamples(c.Start, r.SamplingRate), Length: NumSamples(c.Duration, r.SamplingRate),
		}, nil
	}
	return AudioSpan{}, fmt.Errorf("no source of recording %q has channel %d", r.ID, c.Channel.IDs[0])
}

// LoadAudio fills dst with the cut's own samples, reusing its memory, as
// Lhotse's load_audio does: one channel at the recording's rate, from
// [Cut.Audio] and through [AudioSpan.Complete]. On error dst has no samples.
// Calls may overlap.
func (c *Cut) LoadAudio(dst *melspec.Audio) error {
	*dst = melspec.Audio{Samples: dst.Samples[:0], Channels: 1}
	span, err := c.audio()
	if err == nil {
		dst.SampleRate = span.SampleRate
		err = span.load(dst)
	}
	return c.blame(err)
}

func (s AudioSpan) load(dst *melspec.Audio) error {
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	samples := dst.Samples
	// Length is only a claim, so memory grows with the samples that arrive.
	for left := s.Length; left > 0; left = s.Length - int64(len(samples)) {
		const firstRead = 1 << 18
		size := int(min(left, int64(max(len(samples), firstRead))))
		samples = slices.Grow(samples, size)
		n, err := r.Read(samples[len(samples):][:size])
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		samples = samples[:len(samples)+n]
	}
	if samples, err = s.complete(samples); err == nil {
		dst.Samples = samples
	}
	return err
}

// open returns a reader of the span's channel, from its start to the file's end.
func (s AudioSpan) open() (*audiofile.Reader, error) {
	if info, err := os.Stat(s.Path); err == nil && !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return nil, fmt.Errorf("%s is not a regular file", s.Path)
	}
	r, err := audiofile.Open(s.Path)
	if err != nil {
		return nil, err
	}
	if rate := r.Info().SampleRate; rate != s.SampleRate {
		err = fmt.Errorf("%s is at %d Hz, but the manifest gives %d", s.Path, rate, s.SampleRate)
	} else if err = r.SelectChannel(s.Channel); err == nil {
		err = r.SelectRange(s.Start, -1)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Complete takes the span's samples as the file has them, from Start on, and
// returns exactly Length of them, in the same memory if it has room. As in
// Lhotse, up to half a second missing at the file's end is filled by
// reflection, and more is an error.
func (s AudioSpan) Complete(samples []float32) ([]float32, error) {
	samples, err := s.complete(samples)
	if err != nil {
		return nil, fmt.Errorf("lhotse: %w", err)
	}
	return samples, nil
}

func (s AudioSpan) complete(samples []float32) ([]float32, error) {
	have := len(samples)
	missing := s.Length - int64(have)
	if missing <= 0 {
		return samples[:s.Length], nil
	}
	if have == 0 || float64(missing) > durationTolerance*float64(s.SampleRate) {
		return nil, fmt.Errorf("%s has only %d of the cut's %d samples from sample %d on", s.Path, have, s.Length, s.Start)
	}
	// Mirrored about its ends, which are not repeated, a signal has this period.
	period := max(1, 2*(have-1))
	for i := have; int64(i) < s.Length; i++ {
		phase := i % period
		samples = append(samples, samples[min(phase, period-phase)])
	}
	return samples, nil
}
