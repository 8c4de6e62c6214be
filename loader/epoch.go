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
		l.collectIfCheap()
	}
}

// A job is one batch under way. Workers share its items, so that memory does
// not grow with their number.
type job struct {
	epoch   int
	items   []int32
	stage   *stage
	claimed atomic.Int64
	// missing counts the items not yet loaded, plus one until the job's turn to
	// be collated. Until then its items wait unpadded, in less memory.
	missing atomic.Int64

	// done is closed when the rest is set.
	done    chan struct{}
	result  *tensors
	skipped []*ItemError
	err     error
}

// An offer asks a worker to load items of a job, or to collate it.
type offer struct {
	job     *job
	collate bool
}

// A pipeline is the jobs of one loop. Only the loop's goroutine uses it.
type pipeline struct {
	*Loader
	epoch  int
	plan   [][]int32
	offers chan offer
	// jobs is a ring, indexed by step.
	jobs []*job
	// begun and allowed are the next steps to begin and to get their turn.
	begun, allowed int
}

func (l *Loader) run(parent context.Context, epoch int, plan [][]int32, first int, yield func(*Batch, error) bool) error {
	workers, ahead := l.options.Workers, l.prefetch(len(plan))
	p := &pipeline{Loader: l, epoch: epoch, plan: plan, jobs: make([]*job, ahead), begun: first, allowed: first}
	p.offers = make(chan offer, min(ahead*workers, l.planner.items)+ahead)
	ctx, crew := newCrew(parent)
	defer crew.stop()
	for range workers {
		crew.start(func() { l.work(ctx, p.offers) })
	}
	p.advance(ctx, first)
	for step := first; step < len(plan); step++ {
		j := p.jobs[step%ahead]
		select {
		case <-j.done:
		case <-ctx.Done():
		}
		// Cancellation comes first: it is the cause of what the items then report.
		if ctx.Err() != nil {
			return parent.Err()
		}
		for _, skipped := range j.skipped {
			l.options.Skip(skipped)
		}
		if j.err != nil {
			return j.err
		}
		l.uncollected.Add(int64(len(j.items)))
		batch := l.lend(j.result, step)
		p.advance(ctx, step+1)
		if batch.Len() == 0 && l.options.WorldSize == 1 {
			batch.Release()
		} else if !yield(batch, nil) {
			break
		}
	}
	return nil
}

// advance fills the prefetch, given the step that the caller will want next.
// Turns come first, so that a loaded batch does not queue behind a later one's items.
func (p *pipeline) advance(ctx context.Context, next int) {
	p.giveTurns(ctx, next)
	for p.begun < min(next+len(p.jobs), len(p.plan)) {
		items := p.plan[p.begun]
		j := &job{epoch: p.epoch, items: items, stage: p.newStage(items), done: make(chan struct{})}
		j.missing.Store(int64(len(items)) + 1)
		p.jobs[p.begun%len(p.jobs)] = j
		p.begun++
		p.giveTurns(ctx, next)
		for range min(p.options.Workers, len(items)) {
			p.send(ctx, offer{job: j})
		}
	}
}

func (p *pipeline) giveTurns(ctx context.Context, next int) {
	// Collating takes a small share of the work, so one at a time serves several workers.
	const workersPerTurn = 4
	for ; p.allowed < min(next+1+(p.options.Workers-1)/workersPerTurn, p.begun); p.allowed++ {
		if j := p.jobs[p.allowed%len(p.jobs)]; j.missing.Add(-1) == 0 {
			p.send(ctx, offer{job: j, collate: true})
		}
	}
}

func (p *pipeline) send(ctx context.Context, o offer) {
	select {
	case p.offers <- o:
	case <-ctx.Done():
	}
}

func (l *Loader) prefetch(steps int) int {
	if l.options.Prefetch > 0 {
		return l.options.Prefetch
	}
	perBatch := max(l.planner.items/l.options.WorldSize/max(steps, 1), 1)
	return max(2, (2*l.options.Workers-1)/perBatch+1)
}

func (l *Loader) work(ctx context.Context, offers <-chan offer) {
	w := l.workers.get()
	w.Loader = l
	if w.samples == nil && l.processor != nil {
		w.samples = make([]float32, 0, usualSamples)
	}
	for {
		select {
		case o := <-offers:
			if o.collate || w.help(ctx, o.job) {
				w.finish(ctx, o.job)
				close(o.job.done)
				// With every core busy, the loop would otherwise wait for preemption.
				runtime.Gosched()
			}
		case <-ctx.Done():
			l.workers.put(w, l.options.Workers)
			return
		}
	}
}

// help loads items until none is left, and reports whether it made j ready to collate.
func (w *worker) help(ctx context.Context, j *job) bool {
	for i := j.claimed.Add(1) - 1; i < int64(len(j.items)) && ctx.Err() == nil; i = j.claimed.Add(1) - 1 {
		s := &j.stage.slots[i]
		s.err = w.load(ctx, j, s)
		if j.missing.Add(-1) == 0 {
			return true
		}
	}
	return false
}
