package main

import (
	"errors"
	"io"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/atomicfile"
	"github.com/melspec-go/melspec/internal/corpus"
)

// An extractor turns clips of any length into features, in bounded memory that
// it reuses from one to the next.
type extractor struct {
	samples  []float32
	features melspec.Spectrogram
}

// A clip is interleaved samples that can be read as from an audiofile.Reader.
type clip struct {
	read           func([]float32) (int, error)
	rate, channels int
}

// An emitter takes the frames of a clip that has total of them, piece by piece.
type emitter func(piece *melspec.Spectrogram, total int64) error

const (
	// A clip with more samples (32 s at 48 kHz) or more results goes through a file.
	// They must not depend on the machine, because resampling rounds differently then.
	maxSamples, maxResults = 3 << 19, 1 << 19
	// readSize is how many samples are decoded at a time.
	readSize = 1 << 17
)

// extract calls emit at least once. A long clip's frames wait in the folder
// scratch. That should be the output's, whose disk must have room for them
// anyway, whereas the temporary directory may be memory.
func (e *extractor) extract(p *melspec.Processor, in clip, scratch string, emit emitter) error {
	e.samples = slices.Grow(e.samples[:0], 2*readSize)
	for len(e.samples) <= maxSamples && p.NumFrames(len(e.samples)/in.channels, in.rate) <= maxResults/p.Bands() {
		if cap(e.samples)-len(e.samples) < readSize {
			e.samples = append(make([]float32, 0, maxSamples+readSize), e.samples...)
		}
		n, err := in.read(e.samples[len(e.samples):][:readSize])
		if errors.Is(err, io.EOF) {
			if err := p.ProcessInto(&e.features, melspec.Audio{Samples: e.samples, SampleRate: in.rate, Channels: in.channels}); err != nil {
				return err
			}
			return emit(&e.features, int64(e.features.Frames))
		}
		if err != nil {
			return corpus.Bad(err)
		}
		e.samples = e.samples[:len(e.samples)+n]
	}
	return e.record(p, in, scratch, emit)
}

// record takes the samples read so far, and then the rest.
func (e *extractor) record(p *melspec.Processor, in clip, scratch string, emit emitter) error {
	spool, err := atomicfile.NewScratch(scratch)
	if err != nil {
		return err
	}
	defer spool.Close()
	recording, err := p.NewRecording(in.rate, in.channels, spool)
	if err != nil {
		return err
	}
	// A short hop or a low rate makes many results of few samples.
	config := p.Config()
	bands, _ := p.MelBank().Dims()
	samplesPerResult := float64(config.STFT.HopLength) / float64(bands) * float64(in.rate*in.channels) / float64(config.SampleRate)
	step := int(min(1+samplesPerResult*maxResults/4, readSize))
	for samples := e.samples; ; {
		for chunk := range slices.Chunk(samples, step) {
			if err := recording.Push(chunk); err != nil {
				return err
			}
		}
		n, err := in.read(e.samples[:readSize])
		if errors.Is(err, io.EOF) {
			return recording.Finish(emit)
		}
		if err != nil {
			return corpus.Bad(err)
		}
		samples = e.samples[:n]
	}
}
