package corpus

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// Progress counts a job's clips, and on a terminal shows them as a bar. As a
// writer it passes messages on, above the bar. It is safe for concurrent use.
type Progress struct {
	w      io.Writer
	report func(io.Writer, error)
	stop   func()

	mu      sync.Mutex
	tally   Tally
	total   int
	since   time.Time // of the first clip that was made
	columns int       // that the bar covers
}

// A Tally is what became of the clips so far.
type Tally struct {
	// Kept clips were finished by an earlier run.
	Made, Kept, Failed int
}

// NewProgress returns a Progress that writes to w, and lets report word errors.
func NewProgress(w io.Writer, report func(io.Writer, error)) *Progress {
	return &Progress{w: w, report: report, stop: func() {}}
}

// Show draws the bar for so many clips, until Hide.
func (p *Progress) Show(total int) {
	p.total = total
	done := make(chan struct{})
	var drawer sync.WaitGroup
	p.stop = sync.OnceFunc(func() { close(done); drawer.Wait() })
	drawer.Go(func() {
		for ticks := time.Tick(200 * time.Millisecond); ; {
			p.draw()
			select {
			case <-ticks:
			case <-done:
				return
			}
		}
	})
}

// Hide removes the bar, if any, and returns the counts.
func (p *Progress) Hide() Tally {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return p.tally
}

func (p *Progress) Write(message []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return p.w.Write(message)
}

// count notes a clip that was worked on, or returns the error that ends the job.
func (p *Progress) count(err error) error {
	switch {
	case err == nil:
		p.add(Tally{Made: 1})
	case IsBad(err):
		p.report(p, err)
		p.add(Tally{Failed: 1})
	default:
		return err
	}
	return nil
}

func (p *Progress) add(t Tally) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tally.Made == 0 && (t.Made == 0 || p.since.IsZero()) { // checking old work is no guide to the rate
		p.since = time.Now()
	}
	p.tally = Tally{p.tally.Made + t.Made, p.tally.Kept + t.Kept, p.tally.Failed + t.Failed}
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := bar(p.tally, p.total, time.Since(p.since))
	p.columns = max(p.columns, len(line))
	fmt.Fprintf(p.w, "\r%-*s", p.columns, line)
}

// erase uses spaces, because not every console knows escape codes.
func (p *Progress) erase() {
	if p.columns > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.columns, "")
		p.columns = 0
	}
}

func bar(t Tally, total int, elapsed time.Duration) string {
	const width = 20
	done := t.Made + t.Kept + t.Failed
	share := min(float64(done)/float64(max(total, 1)), 1)
	line := fmt.Sprintf("%3d%% [%-*s] %d/%d", int(100*share), width, strings.Repeat("#", int(width*share)), done, total)
	if t.Made < 2 || elapsed <= 0 {
		return line
	}
	rate, decimals := float64(t.Made)/elapsed.Seconds(), 0
	if rate < 10 {
		decimals = 2
	}
	left := time.Duration(float64(total-done)/rate+0.5) * time.Second
	return fmt.Sprintf("%s  %.*f clips/s  %v left", line, decimals, rate, left)
}
