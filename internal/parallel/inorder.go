package parallel

import (
	"context"
	"iter"
	"runtime"
)

// InOrder calls work for each item on [Workers](workers) goroutines, and then
// commit on the caller's, for one item at a time and in their order. A slot
// passes the result between the two and is then used again, so len(slots), which
// must not be 0, bounds the items under way. Calls with the same worker never
// overlap. items runs on a goroutine of its own, at most one item ahead.
//
// The first error in the items' order, from items or from commit, ends the work
// and is returned. So is ctx's. A panic in commit passes through unchanged.
func InOrder[T, R any](ctx context.Context, workers int, items iter.Seq2[T, error], slots []R,
	work func(worker int, item T, slot *R), commit func(item T, slot *R) error,
) error {
	// A task goes from free to both todo and due, and back to free when it has
	// been committed. Each channel has room for all, so no send waits.
	type task struct {
		item T
		slot *R
		done chan struct{}
	}
	free, todo, due := make(chan *task, len(slots)), make(chan *task, len(slots)), make(chan *task, len(slots))
	for i := range slots {
		free <- &task{slot: &slots[i], done: make(chan struct{}, 1)}
	}
	var g group
	defer g.wait()
	running, stop := context.WithCancel(ctx)
	defer stop()

	var itemsErr error
	g.start(func() {
		for item, err := range items {
			if itemsErr = err; err != nil {
				break
			}
			t, ok := receive(running, free)
			if !ok {
				break
			}
			t.item = item
			due <- t
			todo <- t
		}
		close(due)
	}, stop)

	for worker := range Workers(workers) {
		g.start(func() {
			for t, ok := receive(running, todo); ok; t, ok = receive(running, todo) {
				work(worker, t.item, t.slot)
				t.done <- struct{}{}
				// With every core busy, the commit would otherwise wait for preemption.
				runtime.Gosched()
			}
		}, stop)
	}

	for t, ok := receive(running, due); ok; t, ok = receive(running, due) {
		if _, ok := receive(running, t.done); !ok {
			break
		}
		if err := commit(t.item, t.slot); err != nil {
			return err
		}
		t.item = *new(T)
		free <- t
	}
	if running.Err() != nil {
		return ctx.Err() // or a worker has panicked, and g.wait does too
	}
	return itemsErr
}

// receive reports false if c is closed or ctx has ended.
func receive[T any](ctx context.Context, c <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-c:
	case <-ctx.Done():
	}
	return value, ok && ctx.Err() == nil
}

// Count returns the numbers from 0 to n-1 as items.
func Count(n int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := 0; i < n && yield(i, nil); {
			i++
		}
	}
}
