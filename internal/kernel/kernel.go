// Package kernel holds the hot loops, each in one version for every
// instruction set. They are generated: edit _gen, then run go generate.
//
// Kernels on plain arrays are methods of [Set]. Kernels on rows, which hold one
// frame in each SIMD lane, are chained by a [Builder] into [Code], which is plain
// data, and run as the [Program] that binds it to a Set.
package kernel

//go:generate go -C _gen run .

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"
)

// A Set is the kernels for one instruction set.
type Set uint8

// The sets. Go runs everywhere.
const (
	Go Set = iota
	AVX2
	AVX512
	NEON
	numSets
)

var sets = [numSets]struct {
	name  string
	lanes int
}{Go: {"go", 1}, AVX2: {"avx2", 8}, AVX512: {"avx512", 16}, NEON: {"neon", 4}}

// MaxLanes is the most lanes that any set has. The others divide it.
const MaxLanes = 16

const floatBytes = 4

func (s Set) String() string { return sets[s].name }

// Lanes returns how many float32 values the set works on at once.
func (s Set) Lanes() int { return sets[s].lanes }

// Available returns the sets that this CPU can run, the fastest last.
func Available() []Set { return append([]Set{Go}, assemblySets()...) }

// Default returns the set that MELSPEC_KERNEL names, or else the fastest one.
// The variable is read once.
var Default = sync.OnceValues(func() (Set, error) { return Choose(os.Getenv("MELSPEC_KERNEL")) })

// Choose returns the set with the given name, or the fastest for "". With an
// error it returns Go.
func Choose(name string) (Set, error) {
	available := Available()
	for _, s := range slices.Backward(available) {
		if name == "" || name == s.String() {
			return s, nil
		}
	}
	return Go, fmt.Errorf("MELSPEC_KERNEL is %q, but this CPU and build have only %v", name, available)
}

// Aligned returns n zeros that start on a cache line.
func Aligned(n int) []float32 {
	const line = 64
	buffer := make([]float32, n+line/floatBytes)
	skip := -uintptr(first(buffer)) % line / floatBytes
	return buffer[skip:][:n:n]
}

func first[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// span returns the start of s, having checked that it holds n elements.
func span[T any](s []T, n int) unsafe.Pointer { return first(s[:n:len(s)]) }
