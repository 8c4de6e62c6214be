package engine

import (
	"sync"

	"github.com/melspec-go/melspec/internal/resample"
)

// scratch is the memory that one call borrows. Its buffers grow to what is asked
// of them, and from then on calls allocate nothing.
type scratch struct {
	// resampling also holds the rows that every kernel program works in.
	resampling resample.Scratch
	framing    framingScratch
	steps      stepScratch

	// input and resampled are the clip at its own rate and at the plan's. They are
	// here because a local variable would escape to the heap.
	input, resampled signal
	resampledSamples []float32
	// converted is a chunk of 16-bit samples, or a batch's clip before it is transposed.
	converted []float32
	// progress is that of a clip which is in memory. A stream has its own.
	progress progress
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowScratch() *scratch { return scratches.Get().(*scratch) }

// release returns s to the pool, with no reference to the caller's memory.
func (s *scratch) release() {
	s.input, s.resampled, s.steps.inResult = signal{}, signal{}, Matrix{}
	scratches.Put(s)
}
