package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
)

// The formats of melspec.h.
const (
	formatFloat32 = iota + 1
	formatFloat64
	formatInt16
	formatInt32
)

// A clip is a melspec_clip: the caller's samples, with strides in bytes.
type clip struct {
	data                    unsafe.Pointer
	format                  int64
	samples, sampleStride   int64
	channels, channelStride int64
}

func (c clip) check() error {
	switch {
	case c.format < formatFloat32 || c.format > formatInt32:
		return fmt.Errorf("there is no sample format %d", c.format)
	case c.channels < 1 || c.channels > melspec.MaxChannels:
		return fmt.Errorf("the audio has %d channels; it must have from 1 to %d", c.channels, melspec.MaxChannels)
	case c.data == nil && c.samples > 0:
		return errors.New("the samples are NULL")
	}
	return checkCount("samples", c.samples)
}

// mono returns the mean of the channels, with the same bits as melspec.Downmix.
// It is the caller's own memory if that is one contiguous channel of float32,
// and otherwise part of s.
func (c clip) mono(s *scratch) ([]float32, error) {
	set, err := kernel.Default()
	if err = cmp.Or(err, c.check()); err != nil || c.samples == 0 {
		return nil, err
	}
	if c.format == formatFloat32 && c.channels > 1 && c.channelStride == 4 && c.sampleStride == 4*c.channels {
		interleaved := unsafe.Slice((*float32)(c.data), c.samples*c.channels)
		s.mixed, err = melspec.Downmix(s.mixed, melspec.Audio{Samples: interleaved, SampleRate: 1, Channels: int(c.channels)})
		return s.mixed, err
	}
	sum := c.channel(set, &s.mixed, 0)
	for i := int64(1); i < c.channels; i++ {
		next := kernel.Grow(&s.mixed, len(sum))
		set.Mix(next, sum, c.channel(set, &s.channel, i), 1)
		sum = next
	}
	if c.channels > 1 {
		// Mix has no limits, unlike Rescale, so a NaN stays for the Processor to find.
		zeros := kernel.Grow(&s.channel, len(sum))
		clear(zeros)
		set.Mix(sum, zeros, sum, 1/float32(c.channels))
	}
	return sum, nil
}

// channel returns one channel as float32, in buffer if it must be converted.
func (c clip) channel(set kernel.Set, buffer *[]float32, i int64) []float32 {
	start, stride := unsafe.Add(c.data, i*c.channelStride), int(c.sampleStride)
	if c.format == formatFloat32 && stride == 4 {
		return unsafe.Slice((*float32)(start), c.samples)
	}
	dst := kernel.Grow(buffer, int(c.samples))
	switch {
	case c.format == formatFloat32:
		gather[float32](dst, start, stride, 1)
	case c.format == formatFloat64:
		gather[float64](dst, start, stride, 1)
	case c.format == formatInt16 && stride == 2:
		set.FromInt16(dst, unsafe.Slice((*int16)(start), len(dst)), -1.0/math.MinInt16)
	case c.format == formatInt16:
		gather[int16](dst, start, stride, -1.0/math.MinInt16)
	case stride == 4:
		set.FromInt32(dst, unsafe.Slice((*int32)(start), len(dst)), -1.0/math.MinInt32)
	default:
		gather[int32](dst, start, stride, -1.0/math.MinInt32)
	}
	return dst
}

func gather[T float32 | float64 | int16 | int32](dst []float32, start unsafe.Pointer, stride int, scale float32) {
	for i := range dst {
		dst[i] = float32(*(*T)(unsafe.Add(start, i*stride))) * scale
	}
}
