// Package npy writes and reads NumPy's .npy files.
//
// It writes float32 in C order, with the same bytes as numpy.save. It reads
// float32 and float64 of either byte order, in C or Fortran order, and always
// returns float32 in C order. It never unpickles.
package npy

import (
	"fmt"
	"io"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// Write writes data, which is in row-major order, as an array of this shape.
func Write(w io.Writer, data []float32, shape ...int) error {
	if err := rawfloat.CheckShape(shape, len(data)); err != nil {
		return fmt.Errorf("npy: %w", err)
	}
	if err := WriteHeader(w, shape...); err != nil {
		return err
	}
	return WriteData(w, data)
}

// WriteSpectrogram writes s as frames × bands.
func WriteSpectrogram(w io.Writer, s *melspec.Spectrogram) error {
	return Write(w, s.Data, s.Frames, s.Bands)
}

// WriteHeader starts an array of this shape. The caller follows it with all
// the values, in row-major order, in any number of calls to [WriteData].
//
// The header's length does not depend on shape[0]. A caller that learns that
// size last can write 0 for it, then seek back and write the header again.
func WriteHeader(w io.Writer, shape ...int) error {
	header, err := formatHeader(shape)
	if err != nil {
		return fmt.Errorf("npy: %w", err)
	}
	_, err = w.Write(header)
	return err
}

// WriteData writes the next values of an array begun with [WriteHeader].
func WriteData(w io.Writer, data []float32) error {
	_, err := w.Write(rawfloat.Bytes(data))
	return err
}
