package main

import (
	"cmp"
	"errors"
	"io"
	"math"

	"github.com/melspec-go/melspec"
)

// withDuration returns c, changed to cut each clip to so many seconds or extend
// it to that. As in librosa's load and then fix_length, this follows resampling.
func withDuration(c melspec.Config, seconds float64) melspec.Config {
	n := samplesIn(seconds, c.SampleRate)
	c.MaxSamples = min(n, cmp.Or(c.MaxSamples, n))
	if missing := c.MaxSamples - c.MinSamples; missing > 0 {
		step := max(c.StepSamples, 1)
		c.MinSamples += (missing + step - 1) / step * step
	}
	return c
}

func samplesIn(seconds float64, rate int) int {
	return int(min(max(math.Round(seconds*float64(rate)), 1), math.MaxInt/2))
}

// withFormat1Duration cuts or pads a clip before it is resampled, as the first
// release did. A folder which that began must not get other values.
func withFormat1Duration(in input, seconds float64) melspec.Source {
	p, layout := in.processor, in.Layout()
	n, rate, own := samplesIn(seconds, layout.SampleRate), layout.SampleRate, p.Config().SampleRate
	// Resampling rounds up, which must not give a frame more or less.
	want := p.NumFrames(samplesIn(seconds, own), own)
	for n > 1 && p.NumFrames(n, rate) > want {
		n--
	}
	for limit := n + rate; n < limit && p.NumFrames(n, rate) < want; {
		n++
	}
	return &paddedSource{Source: in, left: int64(n) * int64(layout.Channels)}
}

// A paddedSource gives so many values, with zeros after the clip's end. An empty clip stays so.
type paddedSource struct {
	melspec.Source
	left           int64
	started, ended bool
}

func (s *paddedSource) Read(dst []float32) (n int, err error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	dst = dst[:min(int64(len(dst)), s.left)]
	if !s.ended {
		n, err = s.Source.Read(dst)
		s.started, s.ended = s.started || n > 0, s.started && errors.Is(err, io.EOF)
	}
	if s.ended {
		clear(dst)
		n, err = len(dst), nil
	}
	s.left -= int64(n)
	return n, err
}
