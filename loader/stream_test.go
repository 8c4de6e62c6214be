package loader_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/loader"
	"github.com/melspec-go/melspec/webdataset"
)

func streamOf(items []loader.Item) loader.Stream {
	return func(_ context.Context, pass loader.Pass) iter.Seq2[loader.Item, error] {
		return func(yield func(loader.Item, error) bool) {
			for i := pass.Part; i < len(items) && yield(items[i], nil); {
				i += pass.Parts
			}
		}
	}
}

func newStreaming(t require.TestingT, stream loader.Stream, p *melspec.Processor, o loader.Options) *loader.Loader {
	l, err := loader.NewStreaming(stream, p, o)
	require.NoError(t, err)
	return l
}

// timed returns items of one frame that last so many seconds, labelled by their places.
func timed(seconds []int) (items []loader.Item) {
	for i, s := range seconds {
		frame := melspec.Spectrogram{Data: []float32{0}, Frames: 1, Bands: 1}
		items = append(items, loader.Item{Features: frame, Labels: []int32{int32(i)}, Duration: time.Duration(s) * time.Second})
	}
	return items
}

func TestAStreamEqualsADataset(t *testing.T) {
	data, p := mixedClips(23), newProcessor(t)
	for _, o := range []loader.Options{{BatchSize: 5}, {BatchDuration: time.Second}, {BatchSize: 4, DropLast: true}, {BatchSize: 4, WorldSize: 3, Rank: 2}} {
		o = augmented(o)
		assert.Equal(t, epoch(t, newLoader(t, data, p, o), 1), epoch(t, newStreaming(t, streamOf(data.items), p, o), 1), "%+v", o)
	}
	assert.Equal(t, mixedClips(23), data, "the stream's own memory was changed")
}

func TestRanksOfAStreamStayInStep(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.SliceOfN(rapid.IntRange(1, 9), 4, 60).Draw(t, "seconds")
		o := loader.Options{
			BatchSize: rapid.IntRange(0, 5).Draw(t, "size"), BatchDuration: 8 * time.Second, Buckets: rapid.IntRange(0, 4).Draw(t, "buckets"),
			Shuffle: rapid.Bool().Draw(t, "shuffle"), ShuffleBuffer: rapid.IntRange(0, 20).Draw(t, "buffer"),
			WorldSize: rapid.IntRange(1, 4).Draw(t, "ranks"), EpochSteps: rapid.SampledFrom([]int{0, 0, 3, 70}).Draw(t, "steps"),
		}
		steps, owners := o.EpochSteps, map[int32]int{}
		for o.Rank = range o.WorldSize {
			l := newStreaming(t, streamOf(timed(seconds)), nil, o)
			batches, err := drain(l.Epoch(context.Background(), 3))
			require.NoError(t, err)
			if steps == 0 {
				steps = len(batches)
			}
			require.Len(t, batches, steps)
			for _, b := range batches {
				total := 0
				for _, label := range b.Labels {
					owner, seen := owners[label]
					require.False(t, seen && (owner != o.Rank || o.EpochSteps == 0), "item %d is repeated", label)
					owners[label], total = o.Rank, total+seconds[label]
				}
				require.True(t, b.Len() == 1 || b.Len() > 1 && total <= 8 && (o.BatchSize == 0 || b.Len() <= o.BatchSize))
			}
			step := rapid.IntRange(0, steps).Draw(t, "resume")
			rest, err := drain(l.Resume(context.Background(), 3, step))
			require.NoError(t, err)
			require.Equal(t, batches[step:], clone(rest))
		}
		if o.EpochSteps != 3 {
			require.Less(t, len(seconds)-len(owners), o.WorldSize, "items left out")
		}
	})
}

func TestAStreamIsShuffledAndBucketed(t *testing.T) {
	seconds := slices.Repeat([]int{1, 5, 9, 13}, 50)
	l := newStreaming(t, streamOf(timed(seconds)), nil, loader.Options{BatchSize: 5, Shuffle: true, ShuffleBuffer: 40, Buckets: 4})
	batches := epoch(t, l, 0)
	for _, b := range batches {
		for _, i := range b.Indices {
			assert.Equal(t, seconds[b.Indices[0]], seconds[i])
		}
	}
	assert.False(t, slices.IsSorted(batches[0].Indices))
	assert.NotEqual(t, indices(batches), indices(epoch(t, l, 1)))
	assert.Equal(t, -1, l.Steps(0))
}

func TestFailuresOfAStream(t *testing.T) {
	errLost := errors.New("the connection is lost")
	stream := func(context.Context, loader.Pass) iter.Seq2[loader.Item, error] {
		return func(yield func(loader.Item, error) bool) {
			good := timed([]int{1})[0]
			_ = yield(good, nil) && yield(loader.Item{}, &loader.ItemError{Name: "second", Err: fs.ErrInvalid}) &&
				yield(good, nil) && yield(good, nil) && yield(loader.Item{}, errLost)
		}
	}
	var skipped []*loader.ItemError
	o := loader.Options{BatchSize: 2, BatchDuration: time.Hour, Skip: func(err *loader.ItemError) { skipped = append(skipped, err) }}
	batches, err := drain(newStreaming(t, stream, nil, o).Epoch(t.Context(), 0))
	assert.Equal(t, errLost, err)
	assert.Equal(t, []int{0, 2, 3}, indices(batches))
	assert.Equal(t, []*loader.ItemError{{Index: 1, Name: "second", Err: fs.ErrInvalid}}, skipped)

	_, err = drain(newStreaming(t, streamOf(timed([]int{0})), nil, o).Epoch(t.Context(), 0))
	assert.ErrorContains(t, err, "set FrameShift")
	_, err = drain(newStreaming(t, streamOf(timed([]int{1})), nil, o).Resume(t.Context(), 0, 2))
	assert.ErrorContains(t, err, "cannot resume at step 2; epoch 0 has 1 steps")
	for _, o.EpochSteps = range []int{0, 9} {
		_, err = drain(newStreaming(t, streamOf(nil), nil, o).Epoch(t.Context(), 0))
		assert.ErrorContains(t, err, "gives rank 0 no batch")
	}
}

func TestAStalledStreamIsToldToStop(t *testing.T) {
	stalls := func(ctx context.Context, _ loader.Pass) iter.Seq2[loader.Item, error] {
		return func(yield func(loader.Item, error) bool) {
			if yield(timed([]int{1})[0], nil) {
				<-ctx.Done()
			}
		}
	}
	for _, o := range []loader.Options{{BatchSize: 1}, {BatchSize: 1, BatchDuration: time.Hour}} {
		synctest.Test(t, func(t *testing.T) {
			for range newStreaming(t, stalls, nil, o).Epoch(t.Context(), 0) {
				break
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := drain(newStreaming(t, stalls, nil, o).Epoch(ctx, 0))
			assert.Equal(t, context.DeadlineExceeded, err)
			o.EpochSteps = 1
			assert.Len(t, epoch(t, newStreaming(t, stalls, nil, o), 0), 1)
		})
	}
}

func TestShardStream(t *testing.T) {
	a, p, files := noise(1, 800, 16000, 1), newProcessor(t), map[string]string{}
	for number := range 3 {
		var members []string
		for i := range 4 {
			members = append(members, fmt.Sprint(i, ".wav"), wav(t, a), fmt.Sprint(i, ".cls"), fmt.Sprint(4*number+i))
		}
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := io.WriteString(w, shard(t, members...))
		require.NoError(t, errors.Join(err, w.Close()))
		files[fmt.Sprint(number, ".tar.gz")] = zipped.String()
	}
	files["3.tar.gz"] = files["0.tar.gz"][:len(files["0.tar.gz"])/2]
	root := tree(t, files)
	pattern := filepath.Join(root, "{0..2}.tar.gz")
	_, err := loader.ShardAudio(pattern)
	require.ErrorIs(t, err, webdataset.ErrCompressed)
	_, err = loader.ShardStream("store://bucket/{0..2}.tar.gz", loader.ShardOptions{})
	require.ErrorIs(t, err, webdataset.ErrNotLocal)

	opened := make(chan string, 99)
	stream, err := loader.ShardStream("store://bucket/{0..2}.tar.gz?secret", loader.ShardOptions{Open: func(_ context.Context, name string) (io.ReadCloser, error) {
		opened <- name
		return os.Open(filepath.Join(root, strings.TrimSuffix(filepath.Base(name), "?secret")))
	}})
	require.NoError(t, err)
	for ranks, opens := range map[int]int{3: 3, 6: 18} { // with fewer shards than ranks, each reads them all
		var labels []int32
		for rank := range ranks {
			o := loader.Options{BatchSize: 2, Shuffle: true, Rank: rank, WorldSize: ranks, EpochSteps: 6 / ranks}
			for _, b := range epoch(t, newStreaming(t, stream, p, o), 0) {
				assert.Equal(t, process(t, p, a).Data, features(&b, 1))
				labels = append(labels, b.Labels...)
			}
		}
		assert.ElementsMatch(t, []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, labels)
		assert.Len(t, opened, opens)
		opened = make(chan string, 99)
	}
	for b := range newStreaming(t, stream, p, loader.Options{BatchSize: 1}).Resume(t.Context(), 0, 11) {
		assert.Equal(t, []string{"store://bucket/2.tar.gz: 3"}, b.Names)
	}

	stream, err = loader.ShardStream(filepath.Join(root, "3.tar.gz"), loader.ShardOptions{})
	require.NoError(t, err)
	_, err = drain(newStreaming(t, stream, p, loader.Options{BatchSize: 2, Skip: func(*loader.ItemError) {}}).Epoch(t.Context(), 0))
	assert.ErrorContains(t, err, "3.tar.gz: webdataset: the shard is cut short")
}
