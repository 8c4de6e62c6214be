//go:build !unix

package kerneltest

import (
	"slices"
	"testing"
)

// Guarded returns a copy of values. Only on Unix does it lie beside a guard page.
func Guarded[T byte | int16 | int32 | float32](_ testing.TB, _ Edge, values []T) []T {
	return slices.Clone(values)
}
