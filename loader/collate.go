package loader

import (
	"context"
	"errors"
	"slices"

	"github.com/melspec-go/melspec"
)

// gathered holds the clips of the batch that is being filled. Their values lie
// end to end, since a buffer for each would in time grow to the corpus's longest.
type gathered struct {
	clips  []clip
	values []float32
	// needed counts the values, those that found no room included.
	needed int
}

// reset empties g, and makes more room if the last batch was far short of it.
// Copying the odd clip that does not fit leaves less garbage than growing for it.
func (g *gathered) reset() {
	clear(g.clips)
	if g.needed > cap(g.values)+cap(g.values)/4 {
		g.values = withRoom(g.values, g.needed)
	}
	g.clips, g.values, g.needed = g.clips[:0], g.values[:0], 0
}

// add copies c.
func (g *gathered) add(c *clip) {
	kept := *c
	kept.Features.Data, kept.Audio.Samples, kept.Labels = g.keep(c.Features.Data), g.keep(c.Audio.Samples), slices.Clone(c.Labels)
	g.clips = append(g.clips, kept)
}

func (g *gathered) keep(values []float32) []float32 {
	if g.needed += len(values); len(values) > cap(g.values)-len(g.values) {
		return slices.Clone(values)
	}
	g.values = append(g.values, values...)
	return g.values[len(g.values)-len(values):]
}

// withRoom returns buffer emptied, or a new one if it cannot hold n values. The
// margin is small because Go lets garbage grow to the size of all that is kept.
func withRoom(buffer []float32, n int) []float32 {
	if n > cap(buffer) {
		return make([]float32, 0, n+n/8)
	}
	return buffer[:0]
}

// collate makes a batch of the clips, less those that have failed and may be skipped.
func (l *Loader) collate(ctx context.Context, clips []clip, step int) (result, error) {
	r := result{batch: l.newBatch(step)}
	good, err := l.pad(ctx, &r.batch.Batch, clips)
	if err != nil {
		return result{}, err
	}
	for i := range clips {
		c := &clips[i]
		if c.err == nil {
			continue
		}
		failure := &ItemError{Index: c.index, Name: c.Name, Err: c.err}
		fatal, isFatal := errors.AsType[fatalError](c.err)
		if isFatal {
			failure.Err = fatal.error
		}
		if isFatal || l.options.Skip == nil {
			return result{}, failure
		}
		r.skipped = append(r.skipped, failure)
	}
	r.batch.describe(good, l.options.LabelPad)
	l.lend(r.batch)
	return r, nil
}

// pad sets dst to the features of the clips that have not failed, and returns
// those. A clip that turns out bad here gets its error, and the rest are padded again.
func (l *Loader) pad(ctx context.Context, dst *melspec.Batch, clips []clip) ([]*clip, error) {
	for {
		good := make([]*clip, 0, len(clips))
		for i := range clips {
			if clips[i].err == nil {
				good = append(good, &clips[i])
			}
		}
		dst.Data = withRoom(dst.Data, l.paddedSize(good))
		var err error
		if l.options.processesBatches() && len(good) > 0 {
			err = l.processor.ProcessBatch(ctx, dst, fields(good, func(c *clip) melspec.Audio { return c.Audio }), l.options.layout())
		} else {
			err = dst.Collate(fields(good, func(c *clip) *melspec.Spectrogram { return &c.Features }), l.options.layout())
		}
		bad, ok := errors.AsType[*melspec.ClipError](err)
		if !ok {
			return good, err
		}
		if good[bad.Clip].err = bad.Err; !l.options.processesBatches() {
			// Features that do not go together are no fault of one item.
			good[bad.Clip].err = fatalError{bad.Err}
		}
	}
}

// paddedSize returns about how many values a batch of the clips takes. Past the
// limit it returns 0, and leaves the refusal to package melspec.
func (l *Loader) paddedSize(clips []*clip) int {
	var largest int64
	for _, c := range clips {
		largest = max(largest, int64(len(c.Features.Data)))
		// A damaged header's tiny rate must not set aside memory for a clip that will be refused.
		if a := c.Audio; a.Channels > 0 && a.SampleRate > melspec.MaxSampleRate/melspec.MaxRateRatio {
			largest = max(largest, int64(l.processor.NumFrames(len(a.Samples)/a.Channels, a.SampleRate))*int64(l.processor.Bands()))
		}
	}
	if largest*int64(len(clips)) > melspec.MaxValues {
		return 0
	}
	return int(largest) * len(clips)
}

func fields[T any](clips []*clip, field func(*clip) T) []T {
	values := make([]T, len(clips))
	for i, c := range clips {
		values[i] = field(c)
	}
	return values
}
