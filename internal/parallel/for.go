package parallel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
)

// For calls task for each i from 0 to n-1, starting them in that order, on at
// most [Workers](workers) goroutines. The caller's is one of them, so a single
// worker or task starts none. worker is below both that number and n, and calls
// with the same one never overlap.
//
// No task starts after one has failed or ctx has ended. The result is ctx's
// error, or else that of the lowest i, whatever the number of workers.
func For(ctx context.Context, workers, n int, task func(worker, i int) error) error {
	l := &loop{ctx: ctx, n: int64(n), task: task}
	l.runOn(min(Workers(workers), n))
	return cmp.Or(ctx.Err(), l.err)
}

type loop struct {
	group
	ctx  context.Context
	n    int64
	task func(worker, i int) error
	next atomic.Int64

	mutex  sync.Mutex
	err    error
	failed int // the task that gave err
}

func (l *loop) runOn(workers int) {
	defer l.wait()
	for worker := 1; worker < workers; worker++ {
		l.start(func() { l.work(worker) }, l.stop)
	}
	l.run(func() { l.work(0) }, l.stop)
}

func (l *loop) work(worker int) {
	for l.ctx.Err() == nil {
		i := l.next.Add(1) - 1
		if i >= l.n {
			return
		}
		if err := l.task(worker, int(i)); err != nil {
			l.fail(int(i), err)
		}
	}
}

func (l *loop) stop() { l.next.Store(l.n) }

// fail keeps the earliest task's error. Every task before i has been started,
// so stopping now cannot hide one.
func (l *loop) fail(i int, err error) {
	l.stop()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.err == nil || i < l.failed {
		l.err, l.failed = err, i
	}
}
