package corpus

import (
	"iter"
	"sync"
)

// NewSlots returns room for the results that may wait for their turn in [InOrder].
func NewSlots[R any]() []R { return make([]R, 8*Workers()) }

// InOrder calls work for each item on every core, and then commit, for one item
// at a time and in their order. A slot passes the result between the two and is
// then used again. worker is below [Workers], and calls with the same one never
// overlap. The first error in that order ends the work.
func InOrder[T, R any](items iter.Seq2[T, error], slots []R, work func(worker int, item T, slot *R), commit func(item T, slot *R) error) error {
	next, stop := iter.Pull2(items)
	defer stop()
	q := queue[T]{next: next, places: make([]place[T], len(slots))}
	q.room.L = &q.mu
	var workers sync.WaitGroup
	for worker := range Workers() {
		workers.Go(func() {
			for i, ok := q.take(); ok; i, ok = q.take() {
				work(worker, q.places[i].item, &slots[i])
				q.finish(i, func(i int) error { return commit(q.places[i].item, &slots[i]) })
			}
		})
	}
	workers.Wait()
	if q.commitErr != nil {
		return q.commitErr
	}
	return q.itemsErr
}

// A queue is a ring of items that have been taken and not yet committed.
type queue[T any] struct {
	mu                  sync.Mutex
	room                sync.Cond
	next                func() (T, error, bool)
	places              []place[T]
	taken, committed    int
	ended, committing   bool
	itemsErr, commitErr error
}

type place[T any] struct {
	item  T
	ready bool
}

func (q *queue[T]) take() (i int, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.ended && q.taken-q.committed == len(q.places) {
		q.room.Wait()
	}
	if q.ended {
		return 0, false
	}
	i = q.taken % len(q.places)
	if q.places[i].item, q.itemsErr, ok = q.next(); !ok || q.itemsErr != nil {
		q.ended = true
		return 0, false
	}
	q.taken++
	return i, true
}

// finish commits whatever is due, unless another worker is at it. A goroutine
// for commits would cost a switch for each item.
func (q *queue[T]) finish(i int, commit func(i int) error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.places[i].ready = true
	for !q.committing && q.commitErr == nil {
		head := q.committed % len(q.places)
		if !q.places[head].ready {
			return
		}
		q.committing = true
		q.mu.Unlock()
		err := commit(head)
		q.mu.Lock()
		q.places[head] = place[T]{}
		q.committing, q.commitErr, q.ended = false, err, q.ended || err != nil
		q.committed++
		q.room.Broadcast()
	}
}

// Count returns the numbers from 0 to n-1 as items.
func Count(n int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := 0; i < n && yield(i, nil); {
			i++
		}
	}
}

// Slice returns the items whose numbers are in [from, to).
func Slice[T any](items iter.Seq2[T, error], from, to int) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if from >= to {
			return
		}
		i := 0
		for item, err := range items {
			if i++; (i > from || err != nil) && !yield(item, err) || i == to {
				return
			}
		}
	}
}
