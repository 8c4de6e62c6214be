// Package parallel runs work on several goroutines: [For] is a loop, and
// [InOrder] a pipeline that keeps its items' order and bounds their number.
//
// Both return only when their goroutines have ended. If the work panics, no
// more is started, and the call panics with a [*Panic] on the caller's goroutine.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// Workers returns wanted if it is positive, and otherwise GOMAXPROCS.
func Workers(wanted int) int {
	if wanted > 0 {
		return wanted
	}
	return runtime.GOMAXPROCS(0)
}

// A Panic carries a worker's panic to the goroutine that waits for it.
type Panic struct {
	// Value is what was given to panic, or nil after runtime.Goexit.
	Value any
	// Stack is the worker's.
	Stack []byte
}

func (p *Panic) Error() string { return fmt.Sprintf("a worker panicked: %v\n\n%s", p.Value, p.Stack) }

// Unwrap returns Value if it is an error.
func (p *Panic) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// A group is goroutines whose first panic is kept for the one that waits.
type group struct {
	running  sync.WaitGroup
	panicked atomic.Pointer[Panic]
}

// run calls work, and then stop if it did not return normally.
func (g *group) run(work, stop func()) {
	returned := false
	defer func() {
		if returned {
			return
		}
		value := recover()
		p, nested := value.(*Panic)
		if !nested {
			p = &Panic{value, debug.Stack()}
		}
		g.panicked.CompareAndSwap(nil, p)
		stop()
	}()
	work()
	returned = true
}

// start is run on a new goroutine.
func (g *group) start(work, stop func()) { g.running.Go(func() { g.run(work, stop) }) }

func (g *group) wait() {
	g.running.Wait()
	if p := g.panicked.Load(); p != nil {
		panic(p)
	}
}
