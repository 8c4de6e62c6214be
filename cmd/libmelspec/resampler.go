package main

// #include "melspec.h"
import "C"

import (
	"cmp"
	"errors"
	"sync"

	"github.com/melspec-go/melspec"
)

//export melspec_resampler_open
func melspec_resampler_open(from, to C.int64_t, filter C.melspec_text, out *C.melspec_handle) *C.melspec_error {
	return run(func() error {
		r, err := melspec.NewResampler(int(from), int(to), melspec.Resampling(C.GoString(filter)))
		return newHandle(out, r, err)
	})
}

// withSamples calls do with a clip of one channel, as float32.
func (c *clip) withSamples(do func([]float32) error) error {
	if err := c.check(); err != nil || c.channels > 1 {
		return cmp.Or(err, errors.New("a resampler takes each channel as a clip of its own"))
	}
	audio, memory, err := audioOf([]clip{*c}, 1, nil)
	defer memory.release()
	if err != nil {
		return err
	}
	return do(audio[0].Samples)
}

//export melspec_resample
func melspec_resample(handle C.melspec_handle, first *C.melspec_clip, count C.int64_t, out *C.melspec_array) *C.melspec_error {
	return with(handle, func(r *melspec.Resampler) error {
		clips, err := view("clips", (*clip)(first), count)
		a := array{rows: len(clips)}
		for i := 0; err == nil && i < len(clips); i++ {
			err = clips[i].withSamples(func(samples []float32) (err error) {
				if i == 0 {
					length := r.Length(int64(len(samples)))
					a.values, err = reallocate(nil, length, a.rows)
					a.columns = int(length)
				}
				if err == nil && clips[i].samples != clips[0].samples {
					err = errors.New("the clips differ in length")
				}
				if err == nil {
					_, err = r.Resample(a.values[i*a.columns:][:a.columns], samples)
				}
				return err
			})
		}
		return a.give(out, nil, err)
	})
}

// A resampleStream's lock keeps memory safe if calls overlap.
type resampleStream struct {
	lock      sync.Mutex
	resampler *melspec.Resampler
	stream    *melspec.ResampleStream
	ready     []float32
}

//export melspec_resampler_stream
func melspec_resampler_stream(handle C.melspec_handle, out *C.melspec_handle) *C.melspec_error {
	return with(handle, func(r *melspec.Resampler) error {
		return newHandle(out, &resampleStream{resampler: r, stream: r.NewStream()}, nil)
	})
}

//export melspec_resampler_push
func melspec_resampler_push(handle C.melspec_handle, chunk *C.melspec_clip, out *C.melspec_array) *C.melspec_error {
	return with(handle, func(s *resampleStream) (err error) {
		s.lock.Lock()
		defer s.lock.Unlock()
		if chunk == nil {
			s.ready, err = s.stream.Flush(s.ready[:0])
		} else {
			err = (*clip)(chunk).withSamples(func(samples []float32) (err error) {
				if err = checkGoCanHold(2 * (len(samples) + int(s.resampler.Length(int64(len(samples)))))); err == nil {
					s.ready, err = s.stream.Push(s.ready[:0], samples)
				}
				return err
			})
		}
		if err != nil {
			return err
		}
		return giveCopy(out, s.ready, 1)
	})
}
