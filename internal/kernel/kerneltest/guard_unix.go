//go:build unix

package kerneltest

import (
	"os"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Guarded returns a copy of values beside a page that faults when touched.
func Guarded[T byte | int16 | int32 | float32](t testing.TB, edge Edge, values []T) []T {
	page, size := os.Getpagesize(), len(values)*int(unsafe.Sizeof(T(0)))
	inner := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, inner+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(memory)) })
	require.NoError(t, unix.Mprotect(memory[page:page+inner], unix.PROT_READ|unix.PROT_WRITE))
	start := page
	if edge == End {
		start += inner - size
	}
	guarded := unsafe.Slice((*T)(unsafe.Pointer(&memory[start])), len(values))
	copy(guarded, values)
	return guarded
}
