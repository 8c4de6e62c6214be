package loader

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/melspec-go/melspec"
)

// A Dataset is a numbered list of items. Its methods are called from several
// goroutines at once. Every rank must see the same items in the same order.
type Dataset interface {
	Len() int
	// Name tells a person which item i is, usually by its path.
	Name(i int) string
	// Load fills dst with item i. dst arrives empty, with memory to append to,
	// and must not be kept. Load may point dst at the Dataset's own slices
	// instead: the loader never writes to those.
	Load(ctx context.Context, dst *Item, i int) error
}

// A TimedDataset also knows how long its items last, without loading them.
// [Options.BatchDuration] and [Options.Buckets] need one.
type TimedDataset interface {
	Dataset
	Duration(i int) (time.Duration, error)
}

// An Item is one clip with its labels. It holds either Audio or stored Features.
type Item struct {
	Audio    melspec.Audio
	Features melspec.Spectrogram
	// Labels is a class or a sequence of tokens. If it is empty, the loader
	// makes it from Text.
	Labels []int32
	Text   string
}

// An ItemError says which item failed.
type ItemError struct {
	Index int
	Name  string
	Err   error
}

func (e *ItemError) Error() string {
	cause := e.Err.Error()
	if strings.Contains(cause, e.Name) {
		return fmt.Sprintf("loader: item %d: %s", e.Index, cause)
	}
	return fmt.Sprintf("loader: item %d: %s: %s", e.Index, e.Name, cause)
}

func (e *ItemError) Unwrap() error { return e.Err }

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
