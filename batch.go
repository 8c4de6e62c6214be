package melspec

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A Batch is the features of several clips in one padded tensor. The zero
// value is empty, and a Batch that is used again reuses its memory.
type Batch struct {
	// Data is Data[(clip*Frames+t)*Bands+m], or, if MelMajor,
	// Data[(clip*Bands+m)*Frames+t].
	Data []float32
	// Lengths holds how many frames of each clip hold audio. After them come any
	// that [Spectrogram.Padding] counts, and then the batch's own padding.
	Lengths  []int
	Frames   int
	Bands    int
	MelMajor bool
}

// BatchOptions shape a [Batch]. None changes a clip's own values.
type BatchOptions struct {
	// Workers is the most goroutines to use, or 0 for GOMAXPROCS.
	Workers int
	// PadValue fills the frames after each clip's end.
	PadValue float32
	// PadMultiple rounds Frames up to a multiple.
	PadMultiple int
	MelMajor    bool
}

// A ClipError says which clip of a batch failed.
type ClipError struct {
	Clip int
	Err  error
}

func (e *ClipError) Error() string { return fmt.Sprintf("clip %d: %v", e.Clip, e.Err) }
func (e *ClipError) Unwrap() error { return e.Err }

// ProcessBatch sets dst to the features of clips, which may differ in length,
// rate and channels. Each gets the same bits as from Process. A bad clip gives
// a [*ClipError]. After any error dst is empty.
func (p *Processor) ProcessBatch(ctx context.Context, dst *Batch, clips []Audio, o BatchOptions) error {
	if err := checkDestination(dst); err != nil {
		return err
	}
	err := p.processBatch(ctx, dst, clips, o)
	if err != nil {
		dst.reset()
	}
	return err
}

func (p *Processor) processBatch(ctx context.Context, dst *Batch, audio []Audio, o BatchOptions) error {
	clips, total := make([]clip, len(audio)), 0
	dst.reset()
	for i, a := range audio {
		var err error
		if clips[i], err = p.newClip(a); err != nil {
			return &ClipError{i, err}
		}
		dst.Lengths = append(dst.Lengths, clips[i].results)
		total += clips[i].audible
	}
	if err := dst.reshape(p.Bands(), o); err != nil {
		return err
	}
	workers := cmp.Or(o.Workers, runtime.GOMAXPROCS(0))

	// A clip that would keep one worker busy long after the others is shared
	// among them all. The rest go one to a worker, the longest first.
	order := make([]int, len(clips))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return clips[j].audible - clips[i].audible })
	shared := 0
	for shared < len(order) && clips[order[shared]].parts() > 1 && clips[order[shared]].audible > total/workers/2 {
		shared++
	}
	errs := make([]error, len(clips))
	spread(ctx, 1, shared, func(w *workspace, i int) {
		errs[order[i]] = dst.process(w, order[i], &clips[order[i]], o, func(n int, task func(*workspace, int)) error {
			spread(ctx, workers, n, task)
			return ctx.Err()
		})
	})
	spread(ctx, workers, len(order)-shared, func(w *workspace, i int) {
		i = order[shared+i]
		errs[i] = dst.process(w, i, &clips[i], o, nil)
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	for i := range clips {
		dst.Lengths[i] = clips[i].heard
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return &ClipError{i, errs[i]}
	}
	return nil
}

// spread calls task for 0 to n-1, on the caller's goroutine and as many more as
// help, until ctx is done.
func spread(ctx context.Context, workers, n int, task func(w *workspace, i int)) {
	var next atomic.Int64
	work := func() {
		w := newWorkspace()
		defer w.release()
		for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			task(w, i)
		}
	}
	var group sync.WaitGroup
	for range min(workers, n) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}

// Collate sets b to spectrograms that were computed apart, with the same result
// as ProcessBatch on their audio. After an error b is empty.
func (b *Batch) Collate(clips []*Spectrogram, o BatchOptions) error {
	b.reset()
	set, err := kernels()
	bands := 0
	for i, s := range clips {
		bad := s.validate()
		if bad == nil && i > 0 && s.Bands != bands {
			bad = fmt.Errorf("melspec: it has %d bands, but clip 0 has %d", s.Bands, bands)
		}
		if bad != nil {
			err = &ClipError{i, bad}
			break
		}
		b.Lengths, bands = append(b.Lengths, s.Frames), s.Bands
	}
	if err == nil {
		err = b.reshape(bands, o)
	}
	if err != nil {
		b.reset()
		return err
	}
	for i, s := range clips {
		b.place(set, i, s.Data, o)
		b.Lengths[i] -= s.Padding
	}
	return nil
}

// Clip returns the values of clip i, padding included. They are part of b.Data.
// It panics if i is out of range.
func (b *Batch) Clip(i int) []float32 { return row(b.Data, i, len(b.Lengths), b.Frames*b.Bands) }

func (b *Batch) reset() { b.Data, b.Lengths, b.Frames = b.Data[:0], b.Lengths[:0], 0 }

// reshape makes room for clips of b.Lengths.
func (b *Batch) reshape(bands int, o BatchOptions) error {
	var k checker
	k.integer("BatchOptions.Workers", o.Workers, 0, math.MaxInt32)
	k.integer("BatchOptions.PadMultiple", o.PadMultiple, 0, 1<<24)
	longest, multiple := 0, max(o.PadMultiple, 1)
	for _, n := range b.Lengths {
		longest = max(longest, n)
	}
	b.Frames, b.Bands, b.MelMajor = (longest+multiple-1)/multiple*multiple, bands, o.MelMajor
	if err := cmp.Or(k.err, checkSize(int64(len(b.Lengths))*int64(b.Frames), max(bands, 1))); err != nil {
		return err
	}
	b.Data = resize(b.Data, len(b.Lengths)*b.Frames*bands)
	return nil
}

func (b *Batch) process(w *workspace, i int, c *clip, o BatchOptions, spread spreader) error {
	values := b.Clip(i)[:c.results*b.Bands]
	if b.MelMajor {
		values = kernel.Grow(&w.timeMajor, len(values))
	}
	if err := c.process(w, values, spread); err != nil {
		return err
	}
	b.place(c.p.framer.set, i, values, o)
	return nil
}

// place puts the time-major values of clip i where they belong, and pads them.
func (b *Batch) place(set kernel.Set, i int, values []float32, o BatchOptions) {
	slot, length := b.Clip(i), b.Lengths[i]
	if !b.MelMajor {
		copy(slot, values) // which does nothing if they are there already
		fill(slot[len(values):], o.PadValue)
		return
	}
	set.Transpose(slot, b.Frames, values, length, b.Bands)
	padding := slot[length:b.Frames]
	fill(padding, o.PadValue)
	for m := 1; m < b.Bands; m++ {
		copy(slot[m*b.Frames+length:], padding)
	}
}
