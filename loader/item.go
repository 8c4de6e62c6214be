package loader

import (
	"context"
	"errors"

	"github.com/melspec-go/melspec"
)

// A worker holds the memory that a Dataset loads into.
type worker struct {
	*Loader
	item            Item
	samples, values []float32
	random          generator
}

// A slot is an item that waits for the rest of its batch.
type slot struct {
	Item
	index int
	err   error
}

// A fatalError is one that Skip does not cover, because the fault is not the item's.
type fatalError struct{ error }

var (
	errNoFeatures = fatalError{errors.New("it has no stored features, and the Processor is nil")}
	errNoAudio    = fatalError{errors.New("it has stored features and no audio, so the Processor must be nil")}
)

// load takes an item as far as it can go alone.
func (w *worker) load(ctx context.Context, j *job, s *slot) error {
	if err := w.unmeasured[s.index]; err != nil {
		return err
	}
	item := &w.item
	*item = Item{
		Audio:    melspec.Audio{Samples: w.samples[:0]},
		Features: melspec.Spectrogram{Data: w.values[:0]},
		Labels:   s.Labels[:0],
	}
	if err := w.data.Load(ctx, item, s.index); err != nil {
		return err
	}
	if len(item.Labels) == 0 {
		item.Labels = w.options.Tokenizer.Encode(s.Labels[:0], item.Text)
	}
	adopt(&s.Labels, item.Labels)
	s.Text = item.Text

	switch stored := item.Features.Bands > 0; {
	case w.processor != nil && stored && len(item.Audio.Samples) == 0:
		return errNoAudio
	case w.processor != nil:
		return w.fromAudio(j, s, &item.Audio)
	case !stored:
		return errNoFeatures
	}
	s.Features = item.Features
	s.Features.Data = w.keep(j, adopt(&w.values, item.Features.Data))
	return w.transformFeatures(j, s)
}

// keep copies values to memory that lasts until the job is collated.
func (w *worker) keep(j *job, values []float32) []float32 {
	return append(w.blocks.take(&j.stage.arena, len(values)), values...)
}

func (w *worker) fromAudio(j *job, s *slot, a *melspec.Audio) error {
	a.Samples = adopt(&w.samples, a.Samples)
	for place, transform := range w.options.AudioTransforms {
		if err := transform(a, w.random.stream(w.options.Seed, j.epoch, s.index, forAudio, place)); err != nil {
			if _, ok := errors.AsType[*melspec.SampleError](err); ok || errors.Is(err, melspec.ErrEmpty) {
				return err
			}
			return fatalError{err}
		}
		a.Samples = adopt(&w.samples, a.Samples)
	}
	if w.options.PerBatch {
		s.Audio = *a
		s.Audio.Samples = w.keep(j, a.Samples)
		return nil
	}
	s.Features.Data = w.blocks.take(&j.stage.arena, roomFor(int64(w.countFrames(*a)), w.processor.Bands()))
	if err := w.processor.ProcessInto(&s.Features, *a); err != nil {
		return err
	}
	return w.transformFeatures(j, s)
}

// countFrames returns the frames that a will give. A damaged header's tiny rate
// gives 0, so that nothing is set aside for a clip that will be refused.
func (l *Loader) countFrames(a melspec.Audio) int {
	if a.Channels < 1 || a.SampleRate <= melspec.MaxSampleRate/melspec.MaxRateRatio {
		return 0
	}
	return l.processor.NumFrames(len(a.Samples)/a.Channels, a.SampleRate)
}

func (w *worker) transformFeatures(j *job, s *slot) error {
	own := s.Features.Data
	for place, transform := range w.options.FeatureTransforms {
		if err := transform(&s.Features, w.random.stream(w.options.Seed, j.epoch, s.index, forFeatures, place)); err != nil {
			return fatalError{err}
		}
		s.Features.Data = adopt(&own, s.Features.Data)
	}
	return nil
}
