package main

// #include "melspec.h"
import "C"

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/settings"
)

var (
	errNull  = errors.New("a pointer that is required is NULL")
	errPanic = errors.New("internal error")
)

// guard turns a panic, which would end the caller's process, into an error.
func guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	return do()
}

// run is the body of each exported function.
func run(do func() error) *C.melspec_error {
	if err := guard(do); err != nil {
		return newError(err)
	}
	return nil
}

// newError describes err in one block of C memory.
func newError(err error) *C.melspec_error {
	e := C.melspec_error{kind: C.MELSPEC_BAD_VALUE, clip: -1}
	if inClip, ok := errors.AsType[*melspec.ClipError](err); ok {
		e.clip, err = C.int64_t(inClip.Clip), inClip.Err
	}
	code, ofSystem := errors.AsType[syscall.Errno](err)
	switch {
	case ofSystem:
		e.kind, e.code = C.MELSPEC_SYSTEM_ERROR, C.int64_t(code)
	case errors.As(err, new(*settings.KeywordError)):
		e.kind = C.MELSPEC_BAD_KEYWORD
	case errors.Is(err, errNoMemory):
		e.kind = C.MELSPEC_NO_MEMORY
	case errors.Is(err, errPanic):
		e.kind = C.MELSPEC_INTERNAL_ERROR
	}
	block := C.CBytes(fmt.Appendf(make([]byte, C.sizeof_melspec_error), "%s\x00", message(err)))
	e.message = (*C.char)(unsafe.Add(block, C.sizeof_melspec_error))
	*(*C.melspec_error)(block) = e
	return (*C.melspec_error)(block)
}

// handles does the job of runtime/cgo.Handle, which panics on a stale one.
var (
	handles    sync.Map
	lastHandle atomic.Uintptr
)

// newHandle gives the caller a handle for value, unless there was an error. If
// value has a method release, that is called when the handle is closed.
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

func lookUp[T any](handle C.melspec_handle) (*T, error) {
	value, _ := handles.Load(handle)
	if object, ok := value.(*T); ok {
		return object, nil
	}
	return nil, fmt.Errorf("handle %d is closed, or of the wrong kind", handle)
}

// with is run on what a handle stands for.
func with[T any](handle C.melspec_handle, do func(*T) error) *C.melspec_error {
	return run(func() error {
		object, err := lookUp[T](handle)
		if err != nil {
			return err
		}
		return do(object)
	})
}

// view returns the caller's array.
func view[T any](name string, first *T, count C.int64_t) ([]T, error) {
	if first == nil && count > 0 {
		return nil, fmt.Errorf("the %s are NULL", name)
	}
	if err := checkCount(name, count); err != nil {
		return nil, err
	}
	return unsafe.Slice(first, count), nil
}

// room returns the start of the caller's memory, for so many values.
func room(first *C.float, capacity C.int64_t, values int) ([]float32, error) {
	if int64(capacity) < int64(values) {
		return nil, fmt.Errorf("the result has %d values, but there is room for %d", values, capacity)
	}
	return view("values", (*float32)(first), C.int64_t(values))
}

func checkCount(name string, n C.int64_t) error {
	if n < 0 || n > melspec.MaxValues {
		return fmt.Errorf("there are %d %s; there must be from 0 to %d", n, name, int64(melspec.MaxValues))
	}
	return nil
}

func checkRange(name string, n, least, most C.int64_t) error {
	if n < least || n > most {
		return fmt.Errorf("%s is %d; it must be from %d to %d", name, n, least, most)
	}
	return nil
}

func checkRate(rate C.int64_t) error {
	return checkRange("the sample rate", rate, 1, melspec.MaxSampleRate)
}

func giveNumber(dst *C.int64_t, n int, err error) error {
	if dst == nil {
		return errNull
	}
	*dst = C.int64_t(n)
	return err
}

// giveJSON gives the caller text that it must free.
func giveJSON(dst **C.char, value any) error {
	if dst == nil {
		return errNull
	}
	text, err := json.Marshal(value)
	if err == nil {
		*dst = C.CString(string(text))
	}
	return err
}

//export melspec_close
func melspec_close(handle C.melspec_handle) *C.melspec_error {
	return run(func() error {
		value, open := handles.LoadAndDelete(handle)
		if !open {
			return fmt.Errorf("handle %d is not open", handle)
		}
		if holder, ok := value.(interface{ release() }); ok {
			holder.release()
		}
		return nil
	})
}

//export melspec_setenv
func melspec_setenv(name, value C.melspec_text) *C.melspec_error {
	return run(func() error { return os.Setenv(C.GoString(name), C.GoString(value)) })
}
