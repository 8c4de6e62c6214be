package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/settings"
)

// A processor is settings with their Processor, or one for each rate if they
// follow the audio's. It is safe for concurrent use.
type processor struct {
	settings settings.Settings
	melMajor bool
	// first is the only Processor unless the settings follow the audio. Every
	// other has the same bands.
	first  *melspec.Processor
	byRate cache.Cache[int, built]
}

type built struct {
	processor *melspec.Processor
	err       error
}

func newProcessor(keywords string) (*processor, error) {
	s, err := settings.Parse([]byte(keywords))
	if err != nil {
		return nil, err
	}
	first := build(s.ResolveAny())
	return &processor{settings: s, melMajor: s.MelMajor(), first: first.processor}, first.err
}

func build(config melspec.Config, err error) built {
	if err != nil {
		return built{err: err}
	}
	p, err := melspec.New(config)
	return built{p, err}
}

// at returns the Processor for audio at a rate.
func (p *processor) at(rate int64) (*melspec.Processor, error) {
	if rate < 1 || rate > melspec.MaxSampleRate {
		return nil, fmt.Errorf("the sample rate is %d; it must be from 1 to %d", rate, melspec.MaxSampleRate)
	}
	if !p.settings.FollowsAudio() {
		return p.first, nil
	}
	b := p.byRate.Get(int(rate), func(rate int) built { return build(p.settings.Resolve(rate)) })
	return b.processor, b.err
}

func (p *processor) describe() ([]byte, error) {
	d := struct {
		Bands      int             `json:"bands"`
		MelMajor   bool            `json:"mel_major"`
		Kernel     string          `json:"kernel"`
		SampleRate *int            `json:"sample_rate"`
		Config     *melspec.Config `json:"config"`
		EmptyBands []int           `json:"empty_bands"`
	}{Bands: p.first.Bands(), MelMajor: p.melMajor, Kernel: p.first.Kernel()}
	if !p.settings.FollowsAudio() {
		config := p.first.Config()
		d.SampleRate, d.Config, d.EmptyBands = &config.SampleRate, &config, p.first.MelBank().EmptyBands()
	}
	return json.Marshal(d)
}

func describePresets() ([]byte, error) {
	summaries := map[string]string{}
	for _, p := range melspec.Presets() {
		summaries[p.Name] = p.Summary
	}
	return json.Marshal(summaries)
}

// frames returns the frames for a clip of so many samples.
func (p *processor) frames(samples, rate int64) (int, error) {
	mel, err := p.at(rate)
	if err = cmp.Or(err, checkCount("samples", samples)); err != nil {
		return 0, err
	}
	frames := mel.NumFrames(int(samples), int(rate))
	return frames, checkResult(1, frames, mel.Bands())
}

// process writes the features of one mono clip to out.
func (p *processor) process(out, samples []float32, rate int64) error {
	frames, err := p.frames(int64(len(samples)), rate)
	if err = cmp.Or(err, checkRoom(out, frames*p.first.Bands())); err != nil {
		return err
	}
	mel, _ := p.at(rate) // frames has checked it
	audio := melspec.Audio{Samples: samples, SampleRate: int(rate), Channels: 1}
	if !p.melMajor {
		return mel.ProcessInto(&melspec.Spectrogram{Data: out}, audio)
	}
	s := borrow()
	defer s.release()
	if err = mel.ProcessInto(&s.features, audio); err == nil {
		s.features.MelMajor(out)
	}
	return err
}

func checkCount(name string, n int64) error {
	if n < 0 || n > melspec.MaxValues {
		return fmt.Errorf("there are %d %s; there must be from 0 to %d", n, name, int64(melspec.MaxValues))
	}
	return nil
}

// checkResult refuses a size before the caller tries to allocate it.
func checkResult(clips, frames, bands int) error {
	if float64(clips)*float64(frames)*float64(bands) > melspec.MaxValues {
		return fmt.Errorf("the result would have %d × %d × %d values; the limit is %d", clips, frames, bands, int64(melspec.MaxValues))
	}
	return nil
}

// checkRoom matters because, short of room, melspec would allocate and leave
// out as it was.
func checkRoom(out []float32, values int) error {
	if len(out) < values {
		return fmt.Errorf("the result has %d values, but there is room for %d", values, len(out))
	}
	return nil
}

// A scratch is memory that one clip borrows.
type scratch struct {
	audio          melspec.Audio
	mixed, channel []float32
	features       melspec.Spectrogram
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrow() *scratch { return scratches.Get().(*scratch) }

// mostKept is the size, in values, past which memory is not kept for the next call.
const mostKept = 1 << 24

func (s *scratch) release() {
	if cap(s.audio.Samples)+cap(s.mixed)+cap(s.channel)+cap(s.features.Data) <= mostKept {
		scratches.Put(s)
	}
}
