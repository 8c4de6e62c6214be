package loader

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"sync/atomic"
)

// Epoch returns this rank's batches for an epoch. An error ends the sequence:
// an [*ItemError], after every batch before that item's, or ctx's error.
//
// However the loop ends, its workers have stopped by then. If one of them
// panics, the loop panics with a [*Panic].
func (l *Loader) Epoch(ctx context.Context, epoch int) iter.Seq2[*Batch, error] {
	return l.Resume(ctx, epoch, 0)
}

// Resume is [Loader.Epoch] from the batch with this Step on. The batches equal
// those of the whole epoch, and the earlier ones are not loaded.
func (l *Loader) Resume(ctx context.Context, epoch, step int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		plan := l.planner.plan(epoch)
		if step < 0 || step > len(plan) {
			yield(nil, fmt.Errorf("loader: cannot resume at step %d; epoch %d has %d steps", step, epoch, len(plan)))
		} else if err := l.run(ctx, epoch, plan, step, yield); err != nil {
			yield(nil, err)
		}
	}
}

// A job is one batch under way. Workers share its items, so that memory does
// not grow with their number, and whichever finishes the last one collates.
type job struct {
	epoch           int
	items           []int32
	stage           *stage
	claimed, loaded atomic.Int64

	// done is closed when the rest is set.
	done    chan struct{}
	result  *tensors
	skipped []*ItemError
	err     error
}

func (l *Loader) run(parent context.Context, epoch int, plan [][]int32, first int, yield func(*Batch, error) bool) error {
	workers, ahead := l.options.Workers, l.prefetch(len(plan))
	ctx, crew := newCrew(parent)
	defer crew.stop()
	// A job is offered once for each worker that can help with it.
	offers := make(chan *job, min(ahead*workers, l.planner.items))
	for range workers {
		crew.start(func() { l.work(ctx, offers) })
	}
	pending, next := make(chan *job, ahead), first
	begin := func() {
		for ; next < len(plan) && len(pending) < ahead; next++ {
			j := &job{epoch: epoch, items: plan[next], stage: l.newStage(plan[next]), done: make(chan struct{})}
			pending <- j
			for range min(workers, len(j.items)) {
				select {
				case offers <- j:
				case <-ctx.Done():
				}
			}
		}
	}
	begin()
	for step := first; step < len(plan); step++ {
		j := <-pending
		select {
		case <-j.done:
		case <-ctx.Done():
		}
		// Cancellation comes first: it is the cause of what the items then report.
		if ctx.Err() != nil {
			return parent.Err()
		}
		begin()
		for _, skipped := range j.skipped {
			l.options.Skip(skipped)
		}
		if j.err != nil {
			return j.err
		}
		if len(j.result.Indices) == 0 && l.options.WorldSize == 1 {
			l.recycle(j.result)
		} else if !yield(l.lend(j.result, step), nil) {
			break
		}
	}
	return nil
}

func (l *Loader) prefetch(steps int) int {
	if l.options.Prefetch > 0 {
		return l.options.Prefetch
	}
	perBatch := max(l.planner.items/l.options.WorldSize/max(steps, 1), 1)
	return max(2, (2*l.options.Workers-1)/perBatch+1)
}

func (l *Loader) work(ctx context.Context, offers <-chan *job) {
	w := l.workers.get()
	w.Loader = l
	for {
		select {
		case j := <-offers:
			w.help(ctx, j)
		case <-ctx.Done():
			l.workers.put(w, l.options.Workers)
			return
		}
	}
}

func (w *worker) help(ctx context.Context, j *job) {
	count := int64(len(j.items))
	for i := j.claimed.Add(1) - 1; i < count && ctx.Err() == nil; i = j.claimed.Add(1) - 1 {
		s := &j.stage.slots[i]
		s.err = w.load(ctx, j, s)
		if j.loaded.Add(1) == count {
			w.finish(ctx, j)
			close(j.done)
			// With every core busy, the loop would otherwise wait for preemption.
			runtime.Gosched()
		}
	}
}
