package loader

import (
	"context"
	"errors"
	"slices"

	"github.com/melspec-go/melspec"
)

// A stage holds the items of one job until they are collated.
type stage struct {
	slots []slot
	arena arena

	// sound is the slots that have not failed.
	sound    []*slot
	audio    []melspec.Audio
	features []*melspec.Spectrogram
}

func (l *Loader) newStage(items []int32) *stage {
	st := l.stages.get()
	st.slots = slices.Grow(st.slots[:0], len(items))[:len(items)]
	for i, index := range items {
		st.slots[i] = slot{Item: Item{Labels: st.slots[i].Labels}, index: int(index)}
	}
	return st
}

func (st *stage) findSound() {
	st.sound = st.sound[:0]
	for i := range st.slots {
		if s := &st.slots[i]; s.err == nil {
			st.sound = append(st.sound, s)
		}
	}
}

// finish sets the outcome of a job whose items are all loaded.
func (w *worker) finish(ctx context.Context, j *job) {
	st := j.stage
	j.result = w.tensors.get()
	j.err = w.collate(ctx, j)
	j.result.setLabels(st.sound, w.options.LabelPad)
	for i := range st.slots {
		s := &st.slots[i]
		if s.err == nil {
			continue
		}
		fatal, isFatal := s.err.(fatalError) //nolint:errorlint // it is never wrapped
		if isFatal {
			s.err = fatal.error
		}
		if isFatal || w.options.Skip == nil {
			j.err = w.blame(s.index, s.err)
			break
		}
		j.skipped = append(j.skipped, w.blame(s.index, s.err))
	}
	w.blocks.reclaim(&st.arena)
	w.stages.put(st, maxConcurrency)
}

// collate pads the features of the sound slots. An item's failure goes in its slot.
func (w *worker) collate(ctx context.Context, j *job) error {
	st, dst := j.stage, &j.result.Batch
	if w.options.PerBatch && len(w.options.FeatureTransforms) == 0 {
		if err := w.processBatch(ctx, dst, st, w.options.layout()); err != nil || len(st.sound) > 0 {
			return err
		}
	} else if w.options.PerBatch {
		if err := w.processAndTransform(ctx, j); err != nil {
			return err
		}
	}
	st.findSound()
	st.features = st.features[:0]
	longest, bands := 0, 0
	for _, s := range st.sound {
		st.features = append(st.features, &s.Features)
		if s.Features.Frames > longest && len(s.Features.Data) == s.Features.Frames*s.Features.Bands {
			longest, bands = s.Features.Frames, s.Features.Bands
		}
	}
	w.reserve(dst, len(st.sound), longest, bands)
	err := dst.Collate(st.features, w.options.layout())
	if bad, ok := errors.AsType[*melspec.ClipError](err); ok {
		st.sound[bad.Clip].err = fatalError{bad.Err}
		return nil
	}
	return err
}

// processBatch computes the features of the sound slots, less those that turn out bad.
func (w *worker) processBatch(ctx context.Context, dst *melspec.Batch, st *stage, o melspec.BatchOptions) error {
	for {
		st.findSound()
		st.audio = st.audio[:0]
		longest := 0
		for _, s := range st.sound {
			st.audio, longest = append(st.audio, s.Audio), max(longest, w.countFrames(s.Audio))
		}
		w.reserve(dst, len(st.sound), longest, w.processor.Bands())
		err := w.processor.ProcessBatch(ctx, dst, st.audio, o)
		bad, ok := errors.AsType[*melspec.ClipError](err)
		if !ok {
			return err
		}
		st.sound[bad.Clip].err = bad.Err
	}
}

// processAndTransform leaves the features in the slots, because a transform
// needs them time-major and may change their shape.
func (w *worker) processAndTransform(ctx context.Context, j *job) error {
	batch := &j.result.Batch
	if err := w.processBatch(ctx, batch, j.stage, melspec.BatchOptions{Workers: w.options.Workers}); err != nil {
		return err
	}
	for i, s := range j.stage.sound {
		frames := batch.Lengths[i]
		s.Features = melspec.Spectrogram{Data: w.keep(j, batch.Clip(i)[:frames*batch.Bands]), Frames: frames, Bands: batch.Bands}
		s.err = w.transformFeatures(j, s)
	}
	return nil
}

// reserve grows b with headroom, where package melspec would grow it exactly.
func (l *Loader) reserve(b *melspec.Batch, clips, longest, bands int) {
	frames := int64(longest) + int64(max(l.options.PadMultiple-1, 0))
	if n := roomFor(int64(clips)*frames, bands); n > cap(b.Data) {
		b.Data = make([]float32, 0, withHeadroom(n))
	}
}
