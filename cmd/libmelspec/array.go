package main

// #include "melspec.h"
import "C"

import (
	"unsafe"

	"github.com/melspec-go/melspec/audiofile"
)

// An array is a result in C memory.
type array struct {
	values        []float32
	rows, columns int
	// Audio has a rate, and features have frames of padding.
	rate, padding int
}

// give hands a over to the caller or, after an error, frees it.
func (a array) give(out *C.melspec_array, repairs []audiofile.Repair, err error) error {
	if err == nil && out == nil {
		err = errNull
	}
	if err != nil {
		free(a.values)
		return err
	}
	*out = C.melspec_array{data: (*C.float)(unsafe.SliceData(a.values)), rows: C.int64_t(a.rows), columns: C.int64_t(a.columns), sample_rate: C.int64_t(a.rate)}
	if len(repairs) == 0 {
		return nil
	}
	return giveJSON(&out.repairs, repairsOf(0, repairs))
}

// giveCopy gives the caller values, as rows of so many columns.
func giveCopy(out *C.melspec_array, values []float32, columns int) (err error) {
	a := array{rows: len(values) / columns, columns: columns}
	a.values, err = reallocate(nil, int64(a.rows), columns)
	copy(a.values, values)
	return a.give(out, nil, err)
}
