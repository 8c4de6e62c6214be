package loader

import (
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
)

// A Panic is what the caller's goroutine panics with after a Dataset, a
// transform or a Tokenizer has panicked on a worker. The workers have stopped.
type Panic struct {
	// Value is what was given to panic, or nil after runtime.Goexit.
	Value any
	// Stack is the worker's.
	Stack []byte
}

func (p *Panic) Error() string {
	return fmt.Sprintf("loader: a worker panicked: %v\n\n%s", p.Value, p.Stack)
}

// Unwrap returns Value if it is an error.
func (p *Panic) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// A crew is goroutines whose first panic cancels the rest and goes to their owner.
type crew struct {
	cancel context.CancelFunc
	group  sync.WaitGroup
	panic  atomic.Pointer[Panic]
}

func newCrew(ctx context.Context) (context.Context, *crew) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, &crew{cancel: cancel}
}

func (c *crew) start(work func()) {
	c.group.Go(func() {
		returned := false
		defer func() {
			if !returned {
				c.panic.CompareAndSwap(nil, &Panic{recover(), debug.Stack()})
				c.cancel()
			}
		}()
		work()
		returned = true
	})
}

func (c *crew) wait() {
	c.group.Wait()
	c.cancel()
	if p := c.panic.Swap(nil); p != nil {
		panic(p)
	}
}

func (c *crew) stop() {
	c.cancel()
	c.wait()
}

// forEach calls task for 0 to n-1 on several goroutines, and returns the errors by index.
func forEach(workers, n int, task func(i int) error) map[int]error {
	var (
		next   atomic.Int64
		mutex  sync.Mutex
		failed = map[int]error{}
	)
	ctx, crew := newCrew(context.Background())
	for range min(workers, n) {
		crew.start(func() {
			for i := next.Add(1) - 1; i < int64(n) && ctx.Err() == nil; i = next.Add(1) - 1 {
				if err := task(int(i)); err != nil {
					mutex.Lock()
					failed[int(i)] = err
					mutex.Unlock()
				}
			}
		})
	}
	crew.wait()
	return failed
}

func firstError(failed map[int]error) (int, error) {
	if len(failed) == 0 {
		return 0, nil
	}
	first := slices.Min(slices.Collect(maps.Keys(failed)))
	return first, failed[first]
}
