package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/melspec-go/melspec"
)

// A batch is a melspec_batch. If data is nil, only its shape is wanted.
type batch struct {
	data        []float32
	padMultiple int64
	padValue    float32

	lengths []int
	frames  int
}

// measure sets the shape of b for clips of b.lengths.
func (b *batch) measure(bands int) error {
	const mostMultiple = 1 << 24 // as in melspec.BatchOptions
	if b.padMultiple < 0 || b.padMultiple > mostMultiple {
		return fmt.Errorf("pad_multiple is %d; it must be from 0 to %d", b.padMultiple, mostMultiple)
	}
	if multiple := max(int(b.padMultiple), 1); len(b.lengths) > 0 {
		b.frames = (slices.Max(b.lengths) + multiple - 1) / multiple * multiple
	}
	if err := checkResult(len(b.lengths), b.frames, bands); err != nil || b.data == nil {
		return err
	}
	return checkRoom(b.data, len(b.lengths)*b.frames*bands)
}

func (b *batch) options(melMajor bool) melspec.BatchOptions {
	return melspec.BatchOptions{PadValue: b.padValue, PadMultiple: int(b.padMultiple), MelMajor: melMajor}
}

func checkWorkers(workers int64) error {
	const most = 4096
	if workers < 0 || workers > most {
		return fmt.Errorf("workers is %d; it must be from 1 to %d, or 0 for every core", workers, most)
	}
	return nil
}

func (p *processor) processBatch(out *batch, clips []clip, rate, workers int64) error {
	mel, err := p.at(rate)
	if err = cmp.Or(err, checkWorkers(workers)); err != nil {
		return err
	}
	out.lengths = make([]int, len(clips))
	for i, c := range clips {
		if err := c.check(); err != nil {
			return &melspec.ClipError{Clip: i, Err: err}
		}
		out.lengths[i] = mel.NumFrames(int(c.samples), int(rate))
	}
	if err := out.measure(mel.Bands()); err != nil || out.data == nil {
		return err
	}
	audio := make([]melspec.Audio, len(clips))
	for i, c := range clips {
		s := borrow()
		defer s.release()
		audio[i] = melspec.Audio{SampleRate: int(rate), Channels: 1}
		if audio[i].Samples, err = c.mono(s); err != nil {
			return &melspec.ClipError{Clip: i, Err: err}
		}
	}
	options := out.options(p.melMajor)
	options.Workers = int(workers)
	return mel.ProcessBatch(context.Background(), &melspec.Batch{Data: out.data}, audio, options)
}
