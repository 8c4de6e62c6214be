package loader

import (
	"slices"
	"sync/atomic"

	"github.com/melspec-go/melspec"
)

// A Batch is the features and labels of several items. It belongs to the
// caller: nothing changes it until [Batch.Release].
type Batch struct {
	// The embedded Batch holds the features and their Lengths.
	melspec.Batch
	// Labels is Labels[clip*LabelWidth+j]. For classes, LabelWidth is 1.
	Labels     []int32
	LabelWidth int
	// LabelLengths holds the number of each clip's labels before its padding.
	LabelLengths []int
	// Texts holds each clip's transcript or the name of its class.
	Texts []string
	// Indices holds each clip's place in the Dataset.
	Indices []int
	// Step counts this rank's batches in the epoch, from 0. To go on after this
	// one, give Step+1 to [Loader.Resume].
	Step int

	lease *lease
}

// Len returns the number of clips.
func (b *Batch) Len() int { return len(b.Indices) }

// ClipLabels returns the labels of clip i, without padding. They are part of b.Labels.
func (b *Batch) ClipLabels(i int) []int32 {
	start, end := i*b.LabelWidth, i*b.LabelWidth+b.LabelLengths[i]
	return b.Labels[start:end:end]
}

// Release empties b, but for its Step, and hands its memory back for a later
// batch. Slices that were taken from b must not be used afterwards. Release is
// optional, may be called from any goroutine, and does nothing the second time.
func (b *Batch) Release() {
	if b.lease != nil {
		b.lease.end()
	}
	*b = Batch{Step: b.Step}
}

// tensors is a Batch as the loader keeps it. The caller gets a copy, so that
// changing or releasing that copy late cannot touch a later batch.
type tensors Batch

// A lease returns the memory once, however many copies of a Batch are released.
type lease struct {
	loader *Loader
	memory atomic.Pointer[tensors]
}

func (l *lease) end() {
	if t := l.memory.Swap(nil); t != nil {
		l.loader.recycle(t)
	}
}

// recycle keeps enough for the prefetch and for a caller that holds a few.
func (l *Loader) recycle(t *tensors) {
	const held = 16
	l.tensors.put(t, max(l.options.Prefetch, 2*l.options.Workers)+held)
}

func (l *Loader) lend(t *tensors, step int) *Batch {
	b := Batch(*t)
	b.Step, b.lease = step, &lease{loader: l}
	b.lease.memory.Store(t)
	return &b
}

func (t *tensors) setLabels(slots []*slot, pad int32) {
	t.Labels, t.LabelLengths, t.Texts, t.Indices = t.Labels[:0], t.LabelLengths[:0], t.Texts[:0], t.Indices[:0]
	t.LabelWidth = 0
	for _, s := range slots {
		t.LabelWidth = max(t.LabelWidth, len(s.Labels))
	}
	t.Labels = slices.Grow(t.Labels, len(slots)*t.LabelWidth)
	for _, s := range slots {
		t.Labels = append(t.Labels, s.Labels...)
		for range t.LabelWidth - len(s.Labels) {
			t.Labels = append(t.Labels, pad)
		}
		t.LabelLengths = append(t.LabelLengths, len(s.Labels))
		t.Texts = append(t.Texts, s.Text)
		t.Indices = append(t.Indices, s.index)
	}
}
