// Package rawfloat converts arrays between float32 values and the bytes that
// file formats store.
package rawfloat

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Bytes returns values as little-endian bytes. The result may share memory
// with values and must not be modified.
func Bytes(values []float32) []byte {
	if !cpu.IsBigEndian {
		return Memory(values)
	}
	raw := make([]byte, 0, 4*len(values))
	for _, v := range values {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(v))
	}
	return raw
}

// Decode fills dst from the first 4*len(dst) bytes of src.
func Decode(dst []float32, src []byte, order binary.ByteOrder) {
	src = src[:4*len(dst)]
	if !cpu.IsBigEndian && order == binary.LittleEndian {
		copy(Memory(dst), src)
		return
	}
	for i := range dst {
		dst[i] = math.Float32frombits(order.Uint32(src[4*i:]))
	}
}

// Memory returns the memory of values, in this machine's byte order.
func Memory(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}

// Resize returns n values, in the memory of buf if it is large enough. What
// they hold is unspecified. A new buffer is at least a quarter larger than the
// old, so that rising sizes seldom replace it.
func Resize[T any](buf []T, n int) []T {
	if cap(buf) < n {
		return make([]T, n, max(n, cap(buf)+cap(buf)/4))
	}
	return buf[:n]
}

// ResizeApart is Resize, but with new memory if the values would overlap src.
func ResizeApart(buf []float32, n int, src []float32) []float32 {
	if buf = Resize(buf, n); Overlap(buf, src) {
		return make([]float32, n)
	}
	return buf
}

// Overlap reports whether a and b share memory.
func Overlap(a, b []float32) bool {
	start := func(s []float32) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) / 4 }
	return start(a) < start(b)+uintptr(len(b)) && start(b) < start(a)+uintptr(len(a))
}

// Count returns how many values an array of this shape holds. It fails if a
// size is negative or the count is above limit.
func Count(shape []int, limit int) (int, error) {
	if slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		return 0, fmt.Errorf("shape %v has a negative size", slices.Clone(shape))
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	n := 1
	for _, size := range shape {
		if n > limit/size {
			return 0, fmt.Errorf("shape %v holds more than the limit of %d values", slices.Clone(shape), limit)
		}
		n *= size
	}
	return n, nil
}

// CheckShape fails unless an array of this shape holds exactly n values.
func CheckShape(shape []int, n int) error {
	if count, err := Count(shape, n); err != nil || count != n {
		return fmt.Errorf("shape %v does not fit %d values", slices.Clone(shape), n)
	}
	return nil
}

// Gather fills dst, in row-major order, with the array whose element
// [i, j, ...] is src[i*strides[0]+j*strides[1]+...]. It panics if dst does not
// fit the shape or an element lies outside src.
func Gather(dst, src []float32, shape, strides []int) {
	switch {
	case len(dst) == 0:
	case len(shape) == 0:
		dst[0] = src[0]
	case len(shape) == 1:
		stride := strides[0]
		for i := range dst {
			dst[i] = src[i*stride]
		}
	default:
		inner := len(dst) / shape[0]
		for i := range shape[0] {
			Gather(dst[i*inner:(i+1)*inner], src[i*strides[0]:], shape[1:], strides[1:])
		}
	}
}
