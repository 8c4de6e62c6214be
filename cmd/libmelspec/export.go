package main

// #include <stdlib.h>
// #include "melspec.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/melspec-go/melspec"
)

// handles does the job of runtime/cgo.Handle, which panics on a stale one.
var (
	handles    sync.Map
	lastHandle atomic.Uintptr
)

var errNull = errors.New("a pointer that is required is NULL")

func newHandle(dst *C.melspec_handle, value any, err error) error {
	if dst == nil {
		return errNull
	}
	if *dst = 0; err == nil {
		*dst = C.melspec_handle(lastHandle.Add(1))
		handles.Store(*dst, value)
	}
	return err
}

// run calls do and returns its error, or its panic, in one block of C memory.
func run(do func() error) *C.melspec_error {
	err := guard(do)
	if err == nil {
		return nil
	}
	f := classify(err)
	e := (*C.melspec_error)(C.CBytes(fmt.Appendf(make([]byte, C.sizeof_melspec_error), "%s\x00", f.message)))
	e.message = (*C.char)(unsafe.Add(unsafe.Pointer(e), C.sizeof_melspec_error))
	e.kind, e.code, e.clip = C.int64_t(f.kind), C.int64_t(f.code), C.int64_t(f.clip)
	return e
}

// with is run on what a handle stands for.
func with[T any](handle C.melspec_handle, do func(*T) error) *C.melspec_error {
	return run(func() error {
		value, _ := handles.Load(handle)
		if object, ok := value.(*T); ok {
			return do(object)
		}
		return fmt.Errorf("handle %d is closed, or of the wrong kind", handle)
	})
}

// view returns the caller's array.
func view[T any](name string, first *T, count C.int64_t) ([]T, error) {
	if first == nil && count > 0 {
		return nil, fmt.Errorf("the %s are NULL", name)
	}
	if err := checkCount(name, int64(count)); err != nil {
		return nil, err
	}
	return unsafe.Slice(first, count), nil
}

func floats(first *C.float, capacity C.int64_t) ([]float32, error) {
	return view("values", (*float32)(first), min(capacity, melspec.MaxValues))
}

func giveNumber(dst *C.int64_t, n int, err error) error {
	if dst == nil {
		return errNull
	}
	*dst = C.int64_t(n)
	return err
}

func giveText(dst **C.char, describe func() ([]byte, error)) error {
	if dst == nil {
		return errNull
	}
	text, err := describe()
	if err == nil {
		*dst = C.CString(string(text))
	}
	return err
}

func giveBatch(dst *C.melspec_batch, fill func(*batch) error) (err error) {
	if dst == nil {
		return errNull
	}
	b := batch{padMultiple: int64(dst.pad_multiple), padValue: float32(dst.pad_value)}
	if dst.data != nil {
		if b.data, err = floats(dst.data, dst.capacity); err != nil {
			return err
		}
	}
	if err := fill(&b); err != nil {
		return err
	}
	dst.frames = C.int64_t(b.frames)
	if dst.lengths != nil {
		lengths := unsafe.Slice(dst.lengths, len(b.lengths))
		for i, n := range b.lengths {
			lengths[i] = C.int64_t(n)
		}
	}
	return nil
}

func goClip(c *C.melspec_clip) clip {
	return clip{c.data, int64(c.format), int64(c.samples), int64(c.sample_stride), int64(c.channels), int64(c.channel_stride)}
}

//export melspec_free
func melspec_free(memory unsafe.Pointer) { C.free(memory) }

//export melspec_close
func melspec_close(handle C.melspec_handle) *C.melspec_error {
	return run(func() error {
		value, open := handles.LoadAndDelete(handle)
		if !open {
			return fmt.Errorf("handle %d is not open", handle)
		}
		if r, ok := value.(*results); ok {
			r.release()
		}
		return nil
	})
}

//export melspec_setenv
func melspec_setenv(name, value C.melspec_text) *C.melspec_error {
	return run(func() error { return os.Setenv(C.GoString(name), C.GoString(value)) })
}

//export melspec_presets
func melspec_presets(json **C.char) *C.melspec_error {
	return run(func() error { return giveText(json, describePresets) })
}

//export melspec_open
func melspec_open(keywords C.melspec_text, handle *C.melspec_handle) *C.melspec_error {
	return run(func() error {
		p, err := newProcessor(C.GoString(keywords))
		return newHandle(handle, p, err)
	})
}

//export melspec_describe
func melspec_describe(handle C.melspec_handle, json **C.char) *C.melspec_error {
	return with(handle, func(p *processor) error { return giveText(json, p.describe) })
}

//export melspec_frames
func melspec_frames(handle C.melspec_handle, samples, rate C.int64_t, frames *C.int64_t) *C.melspec_error {
	return with(handle, func(p *processor) error {
		n, err := p.frames(int64(samples), int64(rate))
		return giveNumber(frames, n, err)
	})
}

//export melspec_process
func melspec_process(handle C.melspec_handle, samples C.melspec_samples, count, rate C.int64_t, out *C.float, capacity C.int64_t) *C.melspec_error {
	return with(handle, func(p *processor) error {
		src, badSamples := view("samples", (*float32)(unsafe.Pointer(samples)), count)
		dst, badOut := floats(out, capacity)
		if err := cmp.Or(badSamples, badOut); err != nil {
			return err
		}
		return p.process(dst, src, int64(rate))
	})
}

//export melspec_process_batch
func melspec_process_batch(handle C.melspec_handle, first *C.melspec_clip, count, rate, workers C.int64_t, out *C.melspec_batch) *C.melspec_error {
	return with(handle, func(p *processor) error {
		given, err := view("clips", first, count)
		if err != nil {
			return err
		}
		clips := make([]clip, len(given))
		for i := range given {
			clips[i] = goClip(&given[i])
		}
		return giveBatch(out, func(b *batch) error { return p.processBatch(b, clips, int64(rate), int64(workers)) })
	})
}

//export melspec_process_files
func melspec_process_files(handle C.melspec_handle, first *C.melspec_file, count C.int64_t, wanted *C.melspec_part, workers C.int64_t, out *C.melspec_handle) *C.melspec_error {
	return with(handle, func(p *processor) error {
		given, err := view("files", first, count)
		if err != nil || wanted == nil {
			return cmp.Or(err, errNull)
		}
		files := make([]file, len(given))
		for i, f := range given {
			files[i].path = C.GoString(f.path)
			if files[i].content, err = view("bytes", (*byte)(f.content), f.size); err != nil {
				return err
			}
		}
		r, err := p.processFiles(files, part{float64(wanted.offset), float64(wanted.duration), int64(wanted.channel)}, int64(workers))
		return newHandle(out, r, err)
	})
}

//export melspec_collect
func melspec_collect(handle C.melspec_handle, out *C.melspec_batch) *C.melspec_error {
	return with(handle, func(r *results) error { return giveBatch(out, r.collect) })
}

//export melspec_stream_open
func melspec_stream_open(handle C.melspec_handle, rate C.int64_t, out *C.melspec_handle) *C.melspec_error {
	return with(handle, func(p *processor) error {
		s, err := p.newStream(int64(rate))
		return newHandle(out, s, err)
	})
}

//export melspec_stream_push
func melspec_stream_push(handle C.melspec_handle, chunk *C.melspec_clip, waiting *C.int64_t) *C.melspec_error {
	return with(handle, func(s *stream) error {
		var next *clip
		if chunk != nil {
			next = new(goClip(chunk))
		}
		n, err := s.push(next)
		return giveNumber(waiting, n, err)
	})
}

//export melspec_stream_take
func melspec_stream_take(handle C.melspec_handle, frames C.int64_t, out *C.float, capacity C.int64_t) *C.melspec_error {
	return with(handle, func(s *stream) error {
		dst, err := floats(out, capacity)
		if err != nil {
			return err
		}
		return s.take(dst, int64(frames))
	})
}
