package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// cleanUpTime is how long a command gets to stop ffmpeg and remove its partial files.
const cleanUpTime = 2 * time.Second

// untilInterrupted returns run's exit status. Ctrl-C or SIGTERM ends run's context,
// and then the process by that same signal, so that a shell's loop stops too.
func untilInterrupted(run func(context.Context) int) int {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	status := make(chan int, 1)
	go func() { status <- run(ctx) }()
	select {
	case s := <-status:
		return s
	case received := <-signals:
		signal.Stop(signals)
		cancel()
		select {
		case <-status:
		case <-time.After(cleanUpTime):
		}
		if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(received) == nil {
			time.Sleep(cleanUpTime) // another thread may be the one to get the signal
		}
		return 1
	}
}
