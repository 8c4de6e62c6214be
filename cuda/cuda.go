// Package cuda computes batches of features on an NVIDIA GPU. It runs the program
// and the tables of a [melspec.Processor], in one kernel that reads the samples
// and writes only the result, and a second if the Config has a clamp or rescales.
//
// It uses no cgo, and needs only Linux, a driver for CUDA 12 or later, and a card of
// compute capability 7.5 or more. It has been tested in simulation, but has not yet
// run on a real card.
package cuda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/engine"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

var (
	// ErrNoGPU reports a machine with no driver, or no card that can be used.
	ErrNoGPU = errors.New("melspec: cuda: no usable NVIDIA GPU")
	// ErrUnsupported reports a Config, or audio, that only the CPU can process.
	ErrUnsupported = errors.New("melspec: cuda: not supported on the GPU")

	errClosed = errors.New("melspec: cuda: the Processor is closed")
)

// A Pointer is an address in a device's memory, a CUdeviceptr.
type Pointer uint64

// A Stream is a CUstream or cudaStream_t. 0 is the default stream.
type Stream uintptr

// A Processor runs a [melspec.Processor] on one device. It is safe for concurrent use.
type Processor struct {
	cpu      *melspec.Processor
	pipeline *engine.Pipeline
	card     *card

	open    sync.RWMutex
	program *program // nil once closed
}

// Open puts p's tables on a device, counted from 0. It then processes a probe clip
// there and on the CPU, and fails if they differ. The first Open of a process
// has the driver compile the kernels, unless they are in its cache.
func Open(p *melspec.Processor, device int) (*Processor, error) {
	if p == nil {
		return nil, errors.New("melspec: cuda: the Processor is nil")
	}
	pipeline := engine.PipelineOf(p)
	if err := checkSupported(p.Config(), pipeline); err != nil {
		return nil, err
	}
	card, err := openCard(device)
	if err != nil {
		return nil, err
	}
	program, err := loadProgram(card, pipeline)
	if err != nil {
		return nil, err
	}
	g := &Processor{cpu: p, pipeline: pipeline, card: card, program: program}
	if err := g.probe(); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// Close waits for the device's work and frees the tables. Further calls do nothing.
func (g *Processor) Close() error {
	g.open.Lock()
	defer g.open.Unlock()
	if g.program == nil {
		return nil
	}
	tables := g.program.tables
	g.program = nil
	return g.card.use(func() error {
		return g.card.check("closing", cmp.Or(g.card.WaitForAll(), g.card.Free(tables, threadStream)))
	})
}

// Measure returns the batch, without its Data, that mono clips of these lengths give.
func (g *Processor) Measure(lengths []int, o melspec.BatchOptions) (melspec.Batch, error) {
	batch, _, err := g.measure(lengths, o)
	return batch, err
}

// Enqueue adds the work for a batch to a stream, and returns without waiting for
// it. Clip i is the lengths[i] mono samples, at the Config's rate, that start
// i·stride floats after samples. dst must have room for the batch that Measure
// describes, and gets what its Data would hold.
//
// Since nothing waits, a bad sample cannot be an error: the frames that hold one are NaN.
func (g *Processor) Enqueue(stream Stream, dst, samples Pointer, stride int, lengths []int, o melspec.BatchOptions) error {
	batch, clips, err := g.measure(lengths, o)
	switch {
	case err != nil || len(clips) == 0 || batch.Frames == 0:
		return err
	case dst == 0 || samples == 0 || dst%4 != 0 || samples%4 != 0 || stride < 0:
		return errors.New("melspec: cuda: the pointers must be to floats, and the stride must not be negative")
	}
	return g.use(func() error { return g.program.enqueue(stream, dst, samples, stride, clips, batch, o.PadValue) })
}

// ProcessBatch is [melspec.Processor.ProcessBatch], from host memory to host memory,
// for mono clips at the Config's rate. The values agree to within rounding.
func (g *Processor) ProcessBatch(ctx context.Context, dst *melspec.Batch, clips []melspec.Audio, o melspec.BatchOptions) error {
	if dst == nil {
		return errors.New("melspec: cuda: the destination is nil")
	}
	*dst = melspec.Batch{Data: dst.Data[:0]}
	lengths := make([]int, len(clips))
	for i, a := range clips {
		if err := g.checkAudio(a); err != nil {
			return &melspec.ClipError{Clip: i, Err: err}
		}
		lengths[i] = len(a.Samples)
	}
	batch, measured, err := g.measure(lengths, o)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	batch.Data = rawfloat.Resize(dst.Data, len(clips)*batch.Frames*batch.Bands)
	if len(batch.Data) > 0 {
		err = g.use(func() error { return g.roundTrip(batch, clips, measured, slices.Max(lengths), o.PadValue) })
	}
	if err == nil {
		*dst = batch
	}
	return err
}

func (g *Processor) checkAudio(a melspec.Audio) error {
	if a.Channels != 1 || a.SampleRate != g.pipeline.SampleRate {
		return fmt.Errorf("%w: audio with %d channels at %d Hz; make it mono at %d Hz first, with Downmix and Resampler",
			ErrUnsupported, a.Channels, a.SampleRate, g.pipeline.SampleRate)
	}
	return g.pipeline.CheckSamples(a.Samples)
}

func (g *Processor) roundTrip(batch melspec.Batch, audio []melspec.Audio, clips []clip, stride int, padValue float32) error {
	samples, err := g.card.allocate(len(audio)*stride+len(batch.Data), threadStream)
	if err != nil {
		return err
	}
	defer g.card.Free(samples, threadStream)
	for i, a := range audio {
		if err := upload(g.card, samples.plus(i*stride), a.Samples, threadStream); err != nil {
			return err
		}
	}
	result := samples.plus(len(audio) * stride)
	if err := g.program.enqueue(threadStream, result, samples, stride, clips, batch, padValue); err != nil {
		return err
	}
	return g.card.download(batch.Data, result, threadStream)
}

func (p Pointer) plus(words int) Pointer { return p + 4*Pointer(words) }

func (g *Processor) use(work func() error) error {
	g.open.RLock()
	defer g.open.RUnlock()
	if g.program == nil {
		return errClosed
	}
	return g.card.use(work)
}

// mostSamples keeps the kernels' positions, mirrored ones included, within 32 bits.
const mostSamples = 1 << 29

func (g *Processor) measure(lengths []int, o melspec.BatchOptions) (melspec.Batch, []clip, error) {
	batch := melspec.Batch{Lengths: make([]int, len(lengths)), Bands: g.pipeline.Bands, MelMajor: o.MelMajor}
	clips := make([]clip, len(lengths))
	for i, n := range lengths {
		extent, shape := g.pipeline.Measure(int64(n))
		switch {
		case n <= 0:
			return melspec.Batch{}, nil, &melspec.ClipError{Clip: i, Err: melspec.ErrEmpty}
		case extent.Padded > mostSamples:
			err := fmt.Errorf("%w: a clip of %d samples; the limit is %d", ErrUnsupported, extent.Padded, mostSamples)
			return melspec.Batch{}, nil, &melspec.ClipError{Clip: i, Err: err}
		}
		clips[i] = clip{int32(extent.Audio), int32(extent.Padded), int32(shape.Frames)}
		batch.Lengths[i], batch.Frames = int(shape.AudioFrames), max(batch.Frames, int(shape.Frames))
	}
	var err error
	batch.Frames, err = engine.BatchFrames(len(clips), batch.Frames, batch.Bands, o.PadMultiple)
	return batch, clips, err
}
