package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/npy"
)

// An arrayWriter puts the pieces of a spectrogram in their places in a .npy file.
type arrayWriter struct {
	file       *os.File
	melMajor   bool
	start      int64 // of the data; 0 before the header is written
	written    int64 // frames
	transposed []float32
}

// writeFeatures fills dst with the features of a clip.
func (w *arrayWriter) writeFeatures(ctx context.Context, dst *os.File, in input, melMajor bool) error {
	return emitFeatures(ctx, in.processor, in, filepath.Dir(dst.Name()), w.to(dst, melMajor))
}

// to returns the emitter for a new file, reusing w's memory.
func (w *arrayWriter) to(file *os.File, melMajor bool) emitter {
	*w = arrayWriter{file: file, melMajor: melMajor, transposed: w.transposed}
	return w.write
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
	at := w.start + 4*w.written
	w.written += int64(piece.Frames)
	if !w.melMajor {
		return npy.WriteData(w.file, piece.Data)
	}
	w.transposed = piece.MelMajor(w.transposed)
	if int64(piece.Frames) == total {
		return npy.WriteData(w.file, w.transposed)
	}
	for m := 0; m < piece.Bands && err == nil; m++ {
		row := io.NewOffsetWriter(w.file, at+4*int64(m)*total)
		err = npy.WriteData(row, w.transposed[m*piece.Frames:][:piece.Frames])
	}
	return err
}
