package loader

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/melspec-go/melspec/webdataset"
)

// ShardStream returns the samples of WebDataset shards, which may be gzipped, as
// by [RecordItem]. The pattern is that of [webdataset.Expand], and may hold URLs
// if o.Open is set. Each shard is read once in a pass, from front to back.
//
// Shuffling changes the order of the shards. Parts take turns at them, or, if
// there are fewer shards than parts, all read every shard and take turns at the samples.
func ShardStream(pattern string, o ShardOptions) (Stream, error) {
	expand := webdataset.ExpandNames
	if o.Open == nil {
		expand, o.Open = webdataset.Expand, openLocal
	}
	names, err := expand(pattern)
	if errors.Is(err, webdataset.ErrNotLocal) {
		return nil, fmt.Errorf("%w, unless ShardOptions.Open is set", err)
	} else if err != nil {
		return nil, err
	}
	return func(ctx context.Context, pass Pass) iter.Seq2[Item, error] {
		return func(yield func(Item, error) bool) {
			order, parts := slices.Clone(names), max(pass.Parts, 1)
			if pass.Shuffle {
				shuffle(new(generator).key(pass.Seed, 0, 0).stream(forOrder, 0), order)
			}
			byShard, samples := len(order) >= parts, 0
			isMine := func() bool {
				samples++
				return byShard || (samples-1)%parts == pass.Part
			}
			for i, name := range order {
				if (!byShard || i%parts == pass.Part) && !o.readShard(ctx, name, isMine, yield) {
					return
				}
			}
		}
	}, nil
}

func openLocal(_ context.Context, path string) (io.ReadCloser, error) {
	if err := checkRegular(path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// readShard yields the samples that isMine accepts, and reports whether to go on.
func (o ShardOptions) readShard(ctx context.Context, name string, isMine func() bool, yield func(Item, error) bool) bool {
	shard, err := o.Open(ctx, name)
	if err != nil {
		yield(Item{}, fmt.Errorf("loader: %w", err))
		return false
	}
	defer shard.Close()
	name = webdataset.PublicName(name)
	for record, err := range webdataset.ReadStream(shard) {
		if err != nil {
			yield(Item{}, fmt.Errorf("loader: %s: %w", name, err))
			return false
		}
		if !isMine() {
			continue
		}
		item, err := RecordItem(record, o)
		if item.Name = name + ": " + record.Key; err != nil {
			err = &ItemError{Name: item.Name, Err: err}
		}
		if !yield(item, err) {
			return false
		}
	}
	return true
}
