// Package loader turns a data set into padded batches of features, labels and
// lengths for a training loop, straight from the audio.
//
// Open a [Dataset], give it to [New] with a Processor, and range over
// [Loader.Epoch]. The data sets are [LibriSpeech], [ClassFolders], [CutAudio],
// [CutFeatures], [ShardAudio] and [ShardFeatures], or the caller's own.
// Package augment has transforms for it.
//
// A [Batch] belongs to the caller, who may keep it. Calling [Batch.Release]
// lends its memory to a later one, and then an epoch makes next to no garbage.
package loader

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/melspec-go/melspec"
)

// A Loader makes the batches of any epoch. They depend only on the data set,
// the Processor, the Options and the epoch's number. It is safe for concurrent
// use, and has goroutines only while a loop over an epoch runs.
type Loader struct {
	data      Dataset
	processor *melspec.Processor
	options   Options
	planner   planner
	// unmeasured holds why an item has no duration.
	unmeasured map[int]error

	workers freeList[worker]
	stages  freeList[stage]
	tensors freeList[tensors]
	blocks  blockPool
	// uncollected counts the items loaded since collectIfCheap last acted.
	uncollected atomic.Int64
}

// New checks the options and returns a Loader. p computes the features of
// audio, and must be nil for a data set of stored features.
//
// With BatchDuration or Buckets, New asks for every item's duration, which for
// files means reading their headers. Unless Skip is set, a failure there is an
// [*ItemError].
func New(data Dataset, p *melspec.Processor, o Options) (*Loader, error) {
	if err := o.validate(p); err != nil {
		return nil, err
	}
	o.Workers, o.WorldSize = cmp.Or(o.Workers, runtime.GOMAXPROCS(0)), max(o.WorldSize, 1)
	o.AudioTransforms, o.FeatureTransforms = slices.Clone(o.AudioTransforms), slices.Clone(o.FeatureTransforms)
	if o.Tokenizer == nil {
		o.Tokenizer = English()
	}
	switch {
	case data == nil || data.Len() <= 0:
		return nil, errors.New("loader: the data set is empty")
	case data.Len() > math.MaxInt32:
		return nil, fmt.Errorf("loader: the data set has %d items; the limit is %d", data.Len(), math.MaxInt32)
	case data.Len() < o.WorldSize:
		return nil, fmt.Errorf("loader: %d items are too few for a WorldSize of %d", data.Len(), o.WorldSize)
	}
	l := &Loader{data: data, processor: p, options: o}
	durations, err := l.measure()
	if err != nil {
		return nil, err
	}
	l.planner = newPlanner(&l.options, data.Len(), durations)
	if o.DropLast && l.Steps(0) == 0 {
		return nil, fmt.Errorf("loader: DropLast leaves no batch: %d items do not fill one for each rank", data.Len())
	}
	return l, nil
}

// Steps returns the number of batches in an epoch, which is the same on every
// rank. With BatchDuration it may differ between epochs.
func (l *Loader) Steps(epoch int) int { return len(l.planner.plan(epoch)) }

// measure returns the items' durations, or nil if the plan needs none.
func (l *Loader) measure() ([]time.Duration, error) {
	if l.options.BatchDuration == 0 && l.options.Buckets <= 1 {
		return nil, nil
	}
	timed, ok := l.data.(TimedDataset)
	if !ok {
		return nil, fmt.Errorf("loader: BatchDuration and Buckets need durations, but %T has no Duration method", l.data)
	}
	durations := make([]time.Duration, timed.Len())
	l.unmeasured = forEach(l.options.Workers, len(durations), func(i int) error {
		d, err := timed.Duration(i)
		if err == nil && d < 0 {
			err = fmt.Errorf("its duration is %v", d)
		}
		if err == nil {
			durations[i] = d
		}
		return err
	})
	// With no duration at all, the fault is the data set's and not an item's.
	if i, err := firstError(l.unmeasured); err != nil && (l.options.Skip == nil || len(l.unmeasured) == len(durations)) {
		return nil, l.blame(i, err)
	}
	return durations, nil
}

func (l *Loader) blame(i int, err error) *ItemError {
	return &ItemError{Index: i, Name: l.data.Name(i), Err: err}
}
