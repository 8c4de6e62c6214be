package main

// #include "melspec.h"
//
// // These functions serve melspec.transformers. They follow that library's
// // conventions, and so are left out of melspec.h.
// typedef struct { void *data; int64_t bytes; } melspec_buffer;
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/melspec-go/melspec/internal/transformers"
)

// melspec_extractor_open takes an extractor's saved keys and a call's arguments, as JSON.
//
//export melspec_extractor_open
func melspec_extractor_open(keys, arguments C.melspec_text, handle *C.melspec_handle) *C.melspec_error {
	return run(func() error {
		e, err := transformers.New([]byte(C.GoString(keys)), []byte(C.GoString(arguments)))
		return newHandle(handle, e, err)
	})
}

//export melspec_extractor_outputs
func melspec_extractor_outputs(handle C.melspec_handle, json **C.char) *C.melspec_error {
	return with(handle, func(e *transformers.Extractor) error { return giveJSON(json, e.Outputs()) })
}

// melspec_extractor_plan lays out the outputs for clips of float32. It writes
// the number of random draws, or -1 if the clips are not padded alike; then for
// each output the number of its axes, 0 if it is left out, and their lengths;
// then for each draw its least value and one more than its greatest.
//
//export melspec_extractor_plan
func melspec_extractor_plan(handle C.melspec_handle, clips *C.melspec_buffer, count C.int64_t, table *C.int64_t, capacity C.int64_t) *C.melspec_error {
	return with(handle, func(e *transformers.Extractor) error {
		plan, badClips := planClips(e, clips, count)
		dst, badTable := view("numbers", table, capacity)
		if err := cmp.Or(badClips, badTable); err != nil {
			return err
		}
		numbers := append(make([]int, 0, 32), len(plan.Draws))
		if plan.Ragged {
			numbers[0] = -1
		}
		for _, shape := range plan.Shapes {
			numbers = append(append(numbers, len(shape)), shape...)
		}
		for _, r := range plan.Draws {
			numbers = append(numbers, r.Lo, r.Hi)
		}
		if len(numbers) > len(dst) {
			return fmt.Errorf("the plan has %d numbers, but there is room for %d", len(numbers), len(dst))
		}
		for i, n := range numbers {
			dst[i] = C.int64_t(n)
		}
		return nil
	})
}

// melspec_extractor_run fills a buffer for each output, given a number from each of the plan's ranges.
//
//export melspec_extractor_run
func melspec_extractor_run(handle C.melspec_handle, clips *C.melspec_buffer, count C.int64_t, drawn *C.int64_t, outputs *C.melspec_buffer) *C.melspec_error {
	return with(handle, func(e *transformers.Extractor) error {
		plan, err := planClips(e, clips, count)
		if err != nil {
			return err
		}
		if plan.Ragged {
			return errors.New("the clips are not padded to one length")
		}
		given, badNumbers := view("random numbers", drawn, C.int64_t(len(plan.Draws)))
		buffers, badBuffers := viewBuffers[byte](outputs, C.int64_t(len(plan.Shapes)))
		if err := cmp.Or(badNumbers, badBuffers); err != nil {
			return err
		}
		numbers := make([]int, len(given))
		for i, n := range given {
			numbers[i] = int(n)
		}
		return plan.Run(buffers, numbers)
	})
}

func planClips(e *transformers.Extractor, first *C.melspec_buffer, count C.int64_t) (*transformers.Plan, error) {
	clips, err := viewBuffers[float32](first, count)
	if err != nil {
		return nil, err
	}
	return e.Plan(clips)
}

func viewBuffers[T byte | float32](first *C.melspec_buffer, count C.int64_t) ([][]T, error) {
	given, err := view("buffers", first, count)
	buffers := make([][]T, len(given))
	for i, b := range given {
		if b.bytes < 0 || b.data == nil && b.bytes > 0 {
			return nil, fmt.Errorf("buffer %d is NULL, or its size is negative", i)
		}
		buffers[i] = unsafe.Slice((*T)(b.data), uintptr(b.bytes)/unsafe.Sizeof(T(0)))
	}
	return buffers, err
}
