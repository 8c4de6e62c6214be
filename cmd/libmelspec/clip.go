package main

// #include "melspec.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// A clip is the caller's samples, of any type and at any strides.
type clip C.melspec_clip

func kernels() kernel.Set {
	set, _ := kernel.Default() // a bad choice is reported when a Processor is made
	return set
}

func (c *clip) check() error {
	switch {
	case c.format < C.MELSPEC_FLOAT32 || c.format > C.MELSPEC_INT32:
		return fmt.Errorf("there is no sample format %d", c.format)
	case c.channels < 1 || c.channels > melspec.MaxChannels:
		return fmt.Errorf("the audio has %d channels; it must have from 1 to %d", c.channels, melspec.MaxChannels)
	case c.data == nil && c.samples > 0:
		return errors.New("the samples are NULL")
	}
	return cmp.Or(checkCount("samples", c.samples), checkCount("samples", c.samples*c.channels))
}

func (c *clip) size() int { return int(c.samples * c.channels) }

// only returns one of the channels.
func (c clip) only(channel int) clip {
	c.data, c.channels = unsafe.Add(c.data, channel*int(c.channel_stride)), 1
	return c
}

// take cuts off and returns the start of c, at most so many samples in each channel.
func (c *clip) take(most int) clip {
	start := *c
	start.samples = min(c.samples, C.int64_t(most))
	if c.samples -= start.samples; c.samples > 0 {
		c.data = unsafe.Add(c.data, start.samples*c.sample_stride)
	}
	return start
}

// interleaved reports whether the samples lie as those of a melspec.Audio do.
func (c *clip) interleaved(bytesEach C.int64_t) bool {
	return c.sample_stride == bytesEach*c.channels && (c.channels == 1 || c.channel_stride == bytesEach)
}

// inPlace returns the caller's own memory, or nil if the samples need converting.
func (c *clip) inPlace() []float32 {
	if c.format != C.MELSPEC_FLOAT32 || !c.interleaved(4) {
		return nil
	}
	return unsafe.Slice((*float32)(c.data), c.size())
}

// convert sets dst, which has c.size() values, to the samples as interleaved float32.
func (c *clip) convert(dst []float32) []float32 {
	const perInt16, perInt32 = -1.0 / math.MinInt16, -1.0 / math.MinInt32
	switch {
	case c.channels == 2 && c.sample_stride != 2*c.channel_stride:
		c.interleave(dst)
	case c.format == C.MELSPEC_FLOAT32:
		gather[float32](dst, c, 1)
	case c.format == C.MELSPEC_FLOAT64:
		gather[float64](dst, c, 1)
	case c.format == C.MELSPEC_INT16 && c.interleaved(2):
		kernels().FromInt16(dst, unsafe.Slice((*int16)(c.data), len(dst)), perInt16)
	case c.format == C.MELSPEC_INT16:
		gather[int16](dst, c, perInt16)
	case c.interleaved(4):
		kernels().FromInt32(dst, unsafe.Slice((*int32)(c.data), len(dst)), perInt32)
	default:
		gather[int32](dst, c, perInt32)
	}
	return dst
}

// interleave converts two channels that lie apart, with vector kernels where they are contiguous.
func (c *clip) interleave(dst []float32) {
	const piece = 1 << 14
	memory, _ := borrow(2 * piece)
	defer memory.release()
	for rest := *c; rest.samples > 0; {
		next := rest.take(piece)
		var pair [2][]float32
		for channel := range pair {
			one := next.only(channel)
			if pair[channel] = one.inPlace(); pair[channel] == nil {
				pair[channel] = one.convert(memory.Data[channel*piece:][:one.samples])
			}
		}
		kernels().Interleave(dst[:next.size()], pair[0], pair[1])
		dst = dst[next.size():]
	}
}

func gather[T float32 | float64 | int16 | int32](dst []float32, c *clip, scale float32) {
	channels, stride := int(c.channels), int(c.sample_stride)
	for channel := range channels {
		start := unsafe.Add(c.data, channel*int(c.channel_stride))
		for i, at := channel, 0; i < len(dst); i, at = i+channels, at+stride {
			dst[i] = float32(*(*T)(unsafe.Add(start, at))) * scale
		}
	}
}

// A clipSource converts a clip piece by piece, as a melspec.Source.
type clipSource struct {
	rest clip
	rate int
}

func (s *clipSource) Layout() melspec.Layout {
	return melspec.Layout{SampleRate: s.rate, Channels: int(s.rest.channels), Length: int64(s.rest.samples)}
}

func (s *clipSource) Read(dst []float32) (int, error) {
	if s.rest.samples == 0 {
		return 0, io.EOF
	}
	piece := s.rest.take(len(dst) / int(s.rest.channels))
	return len(piece.convert(dst[:piece.size()])), nil
}

// audioOf returns clips as Audio, which is valid until the scratch is released.
// A clip is copied only if it needs converting, or lies where the result will.
func audioOf(clips []clip, rate C.int64_t, result []float32) ([]melspec.Audio, *scratch, error) {
	audio, copied := make([]melspec.Audio, len(clips)), 0
	for i := range clips {
		audio[i] = melspec.Audio{Samples: clips[i].inPlace(), SampleRate: int(rate), Channels: int(clips[i].channels)}
		if audio[i].Samples == nil || rawfloat.Overlap(audio[i].Samples, result) {
			audio[i].Samples, copied = nil, copied+clips[i].size()
		}
	}
	memory, err := borrow(copied)
	for i, rest := 0, memory.Data; err == nil && i < len(clips); i++ {
		if n := clips[i].size(); audio[i].Samples == nil {
			audio[i].Samples, rest = clips[i].convert(rest[:n:n]), rest[n:]
		}
	}
	return audio, memory, err
}

// inTime makes an error about a sample count along time, as the caller does, and
// not through the interleaved channels.
func (c *clip) inTime(err error) error {
	if bad, ok := errors.AsType[*melspec.SampleError](err); ok {
		bad.Index /= int64(c.channels)
	}
	return err
}
