package loader

import (
	"math"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"

	"github.com/melspec-go/melspec"
)

// A freeList keeps values for reuse. A sync.Pool would keep one for each core
// and drop them at collections, which is too much for tens of megabytes each.
type freeList[T any] struct {
	mutex sync.Mutex
	free  []*T
}

func (f *freeList[T]) get() *T {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	last := len(f.free) - 1
	if last < 0 {
		return new(T)
	}
	value := f.free[last]
	f.free = slices.Delete(f.free, last, last+1)
	return value
}

// put keeps value unless the list holds limit already.
func (f *freeList[T]) put(value *T, limit int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.free) < limit {
		f.free = append(f.free, value)
	}
}

// usualSamples is where a worker's buffer starts. Growing to that would leave
// several times as much garbage, whereas pages that stay unused cost nothing.
const usualSamples = 1 << 19

// blockValues is room for a few usual clips.
const blockValues = 1 << 20

// A blockPool holds the blocks that no arena is using.
type blockPool struct {
	mutex sync.Mutex
	free  [][]float32
}

// An arena packs the items of one batch into blocks, with the length of each
// block marking what is taken. A buffer for each item would in time grow to the
// longest clip of the corpus.
type arena struct{ blocks [][]float32 }

// take returns an empty slice with room for n values, which lasts until reclaim.
func (p *blockPool) take(a *arena, n int) []float32 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	fits := func(block []float32) bool { return cap(block)-len(block) >= n }
	i := slices.IndexFunc(a.blocks, fits)
	if i < 0 {
		i = len(a.blocks)
		if free := slices.IndexFunc(p.free, fits); free >= 0 {
			a.blocks = append(a.blocks, p.free[free])
			p.free = slices.Delete(p.free, free, free+1)
		} else {
			p.free = slices.Delete(p.free, 0, min(1, len(p.free))) // it is outgrown
			a.blocks = append(a.blocks, make([]float32, 0, max(withHeadroom(n), blockValues)))
		}
	}
	start := len(a.blocks[i])
	a.blocks[i] = a.blocks[i][:start+n]
	return a.blocks[i][start : start : start+n]
}

func (p *blockPool) reclaim(a *arena) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, block := range a.blocks {
		p.free = append(p.free, block[:0])
	}
	a.blocks = slices.Delete(a.blocks, 0, len(a.blocks))
}

// withHeadroom spares a buffer from being replaced at each new largest size.
func withHeadroom(n int) int { return n + n/4 }

// roomFor returns how many values to set aside for so many frames. Past the
// limit it returns 0, and leaves the refusal to package melspec.
func roomFor(frames int64, bands int) int {
	if frames > melspec.MaxValues/int64(max(bands, 1)) {
		return 0
	}
	return int(frames) * bands
}

// adopt moves values to the start of *own, unless they are there already, so
// that later steps never write to memory that a Dataset or a transform holds.
func adopt[T any](own *[]T, values []T) []T {
	*own = append((*own)[:0], values...)
	return *own
}

// collectIfCheap keeps memory flat from epoch to epoch. Opening a file leaves a
// little garbage, which Go would let pile up to the size of the batches. They
// hold no pointers, so unless the program has many, a collection is quick.
func (l *Loader) collectIfCheap() {
	const leastItems, mostToScan = 1000, 16 << 20
	if l.uncollected.Load() < leastItems {
		return
	}
	l.uncollected.Store(0)
	gc := []metrics.Sample{{Name: "/gc/scan/total:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(gc)
	if isOff := gc[1].Value.Uint64() > math.MaxInt32; !isOff && gc[0].Value.Uint64() <= mostToScan {
		runtime.GC()
	}
}
