package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/npy"
)

// An extractor writes the features of files as .npy, in bounded memory that it
// reuses from one to the next.
type extractor struct {
	front    *frontEnd
	melMajor bool

	samples, transposed []float32
	features            melspec.Spectrogram
}

const (
	// inMemory is the most samples, and the most results, of a clip that is
	// processed whole. Longer ones go through a file.
	inMemory = 1 << 21
	// readSize is how many samples are decoded at a time.
	readSize = 1 << 17
)

func (e *extractor) extract(c console, output, input string, part *excerpt) error {
	r, err := part.open(c, input)
	if err != nil {
		return err
	}
	defer r.Close()
	err = writeWhole(c, output, func(out *os.File) error { return e.write(out, r) })
	if err != nil && !errors.As(err, new(*fs.PathError)) {
		err = fmt.Errorf("%s: %w", input, err)
	}
	return err
}

func (e *extractor) write(out *os.File, r *audiofile.Reader) error {
	info := r.Info()
	p, err := e.front.processor(info.SampleRate)
	if err != nil {
		return err
	}
	w := &arrayWriter{extractor: e, file: out}
	for e.samples = e.samples[:0]; len(e.samples) <= inMemory && p.NumFrames(len(e.samples)/info.Channels, info.SampleRate) <= inMemory/p.Bands(); {
		e.samples = slices.Grow(e.samples, max(len(e.samples), readSize))
		n, err := r.Read(e.samples[len(e.samples):][:readSize])
		if errors.Is(err, io.EOF) {
			if err := p.ProcessInto(&e.features, melspec.Audio{Samples: e.samples, SampleRate: info.SampleRate, Channels: info.Channels}); err != nil {
				return err
			}
			return w.write(&e.features, int64(e.features.Frames))
		}
		if err != nil {
			return err
		}
		e.samples = e.samples[:len(e.samples)+n]
	}
	// The output's disk must have room for the features anyway, whereas the
	// temporary directory may be memory.
	return withScratchFile(filepath.Dir(out.Name()), func(spool *os.File) error {
		recording, err := p.NewRecording(info.SampleRate, info.Channels, spool)
		for chunk := range slices.Chunk(e.samples, readSize) {
			if err == nil {
				err = recording.Push(chunk)
			}
		}
		for buffer := slices.Grow(e.samples[:0], readSize)[:readSize]; err == nil; {
			var n int
			if n, err = r.Read(buffer); err == nil {
				err = recording.Push(buffer[:n])
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		return recording.Finish(w.write)
	})
}

// An arrayWriter puts pieces of a spectrogram in their places in a .npy file.
type arrayWriter struct {
	*extractor
	file    *os.File
	start   int64 // of the data; 0 before the header is written
	written int64 // frames
}

func (w *arrayWriter) write(piece *melspec.Spectrogram, total int64) (err error) {
	if w.start == 0 {
		shape := []int{int(total), piece.Bands}
		if w.melMajor {
			slices.Reverse(shape)
		}
		if err := npy.WriteHeader(w.file, shape...); err != nil {
			return err
		}
		if w.start, err = w.file.Seek(0, io.SeekCurrent); err != nil {
			return err
		}
	}
	if !w.melMajor {
		return npy.WriteData(w.file, piece.Data)
	}
	w.transposed = piece.MelMajor(w.transposed)
	if int64(piece.Frames) == total {
		return npy.WriteData(w.file, w.transposed)
	}
	for m := 0; m < piece.Bands && err == nil; m++ {
		at := io.NewOffsetWriter(w.file, w.start+4*(int64(m)*total+w.written))
		err = npy.WriteData(at, w.transposed[m*piece.Frames:][:piece.Frames])
	}
	w.written += int64(piece.Frames)
	return err
}
