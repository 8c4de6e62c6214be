package melspec

import (
	"slices"
	"sync"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/resample"
)

// A workspace is the memory that one call borrows. Its buffers grow to what
// is asked of them, and then calls allocate nothing.
type workspace struct {
	resample.Scratch
	input, framed signal // before and after any resampling
	// Samples, from one stage to the next.
	converted, atRate, mono, emphasized, edged, apart []float32
	scalar                                            []float32 // for a kernel to work on one value
	// Frames, for the steps that change their shape.
	held, spare, joined Spectrogram
	timeMajor           []float32
	// view lends the steps part of the caller's memory.
	view  Spectrogram
	state stepState
	clip  clip
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func newWorkspace() *workspace { return workspaces.Get().(*workspace) }

// release returns w to the pool, with no reference to the caller's memory.
func (w *workspace) release() {
	w.input, w.framed, w.view, w.clip = signal{}, signal{}, Spectrogram{}, clip{}
	workspaces.Put(w)
}

// open returns a whole clip as a signal.
func (w *workspace) open(set kernel.Set, a Audio) *signal {
	w.input = signal{set: set, body: slices.Clip(a.Samples), channels: a.Channels}
	return &w.input
}
