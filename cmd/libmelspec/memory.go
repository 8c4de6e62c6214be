package main

/*
#include <stdlib.h>

// This is C, so that a forked child, which has no Go runtime, can free what it inherited.
#ifdef _WIN32
__declspec(dllexport)
#endif
void melspec_free(void *memory) { free(memory); }
*/
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// When Go cannot allocate, it ends the process. So anything of more than
// mostInGo values is in C's memory, whose lack is only an error.
const mostInGo = 1 << 23

var errNoMemory = errors.New("out of memory")

// checkSize refuses a result that is past the limit, before anyone allocates it.
func checkSize(rows int64, columns int) error {
	if float64(rows)*float64(columns) > melspec.MaxValues {
		return fmt.Errorf("the result would have %d × %d values; the limit is %d", rows, columns, int64(melspec.MaxValues))
	}
	return nil
}

// reallocate changes C memory, or nil, to rows × columns values. After an error
// it returns the memory as it was.
func reallocate(old []float32, rows int64, columns int) ([]float32, error) {
	if err := checkSize(rows, columns); err != nil {
		return old, err
	}
	n := int(rows) * columns
	if memory := C.realloc(unsafe.Pointer(unsafe.SliceData(old)), 4*C.size_t(max(n, 1))); memory != nil {
		return unsafe.Slice((*float32)(memory), max(n, 1))[:n], nil
	}
	return old, fmt.Errorf("%w for %d MB", errNoMemory, n>>18)
}

func free(values []float32) { C.free(unsafe.Pointer(unsafe.SliceData(values))) }

// checkGoCanHold tries a large allocation in C, before a call that makes it in Go.
func checkGoCanHold(values int) error {
	const slack = 1 << 25 // Go's heap grows by whole, aligned arenas
	if values <= mostInGo {
		return nil
	}
	return tryAllocating(min(int64(values)+slack, melspec.MaxValues), 1)
}

func tryAllocating(rows int64, columns int) error {
	trial, err := reallocate(nil, rows, columns)
	free(trial)
	return err
}

// A scratch is values that a call borrows: Go's, which are reused, or else C's.
type scratch struct {
	melspec.Spectrogram
	inC []float32
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// borrow returns a scratch whose Data has n values.
func borrow(n int) (s *scratch, err error) {
	if n > mostInGo {
		s = new(scratch)
		s.inC, err = reallocate(nil, int64(n), 1)
		s.Data = s.inC
		return s, err
	}
	s = scratches.Get().(*scratch)
	s.Data = rawfloat.Resize(s.Data, n)
	return s, nil
}

func (s *scratch) release() {
	if s.inC != nil {
		free(s.inC)
	} else if s.Data != nil {
		scratches.Put(s)
	}
}
