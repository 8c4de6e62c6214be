package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

const (
	// maxValues keeps a count of bytes within an int.
	maxValues   = math.MaxInt / 8
	blockValues = 1 << 14
)

var errCutShort = fmt.Errorf("the file is cut short: %w", io.ErrUnexpectedEOF)

// Array is an array of any number of axes.
type Array struct {
	// Data is in row-major order: the last axis varies fastest.
	Data  []float32
	Shape []int
}

// Read reads one array and nothing after it. Memory grows with the data that
// arrives, whatever the header claims.
func Read(r io.Reader) (Array, error) {
	a, err := read(r)
	if err != nil {
		return Array{}, fmt.Errorf("npy: %w", err)
	}
	return a, nil
}

// ReadFile reads the array in the named file.
func ReadFile(path string) (Array, error) {
	f, err := os.Open(path)
	if err != nil {
		return Array{}, err
	}
	defer f.Close()
	a, err := Read(f)
	if err != nil {
		return Array{}, fmt.Errorf("%s: %w", path, err)
	}
	return a, nil
}

// Spectrogram returns an array of frames × bands as a spectrogram that shares
// its memory. It fails unless there are two axes.
func (a Array) Spectrogram() (*melspec.Spectrogram, error) {
	if len(a.Shape) != 2 {
		return nil, notMatrix(a.Shape)
	}
	return &melspec.Spectrogram{Data: a.Data, Frames: a.Shape[0], Bands: a.Shape[1]}, nil
}

func notMatrix(shape []int) error {
	return fmt.Errorf("npy: shape %v is not frames × bands", shape)
}

// ReadFrames reads into dst, reusing its memory, those of the frames
// [from, to) that exist in an array of frames × bands. It seeks past the other
// frames, unless the file is in Fortran order. It panics unless 0 ≤ from ≤ to.
func ReadFrames(dst *melspec.Spectrogram, r io.ReadSeeker, from, to int) error {
	if from < 0 || to < from {
		panic("npy: bad range of frames")
	}
	dst.Reset()
	h, err := readHeader(r)
	if err != nil {
		return fmt.Errorf("npy: %w", err)
	}
	if len(h.shape) != 2 {
		return notMatrix(h.shape)
	}
	from, to = min(from, h.shape[0]), min(to, h.shape[0])
	data, err := h.readRows(dst.Data, r, from, to)
	if err != nil {
		return fmt.Errorf("npy: %w", err)
	}
	*dst = melspec.Spectrogram{Data: data, Frames: to - from, Bands: h.shape[1]}
	return nil
}

func read(r io.Reader) (Array, error) {
	h, err := readHeader(r)
	if err != nil {
		return Array{}, err
	}
	data, err := h.readAll(r)
	return Array{Data: data, Shape: h.shape}, err
}

func (h header) readAll(r io.Reader) ([]float32, error) {
	n, err := rawfloat.Count(h.shape, maxValues)
	if err != nil {
		return nil, err
	}
	stored, err := h.appendValues(nil, r, n)
	if err != nil || !h.fortran {
		return stored, err
	}
	strides, stride := make([]int, len(h.shape)), 1
	for i, size := range h.shape {
		strides[i] = stride
		stride *= size
	}
	data := make([]float32, n)
	rawfloat.Gather(data, stored, h.shape, strides)
	return data, nil
}

func (h header) readRows(dst []float32, r io.ReadSeeker, from, to int) ([]float32, error) {
	columns := h.shape[1]
	if h.fortran {
		all, err := h.readAll(r)
		if err != nil {
			return nil, err
		}
		return append(dst, all[from*columns:to*columns]...), nil
	}
	if _, err := rawfloat.Count(h.shape, maxValues); err != nil {
		return nil, err
	}
	if _, err := r.Seek(int64(from*columns*h.valueSize), io.SeekCurrent); err != nil {
		return nil, err
	}
	return h.appendValues(dst, r, (to-from)*columns)
}

func (h header) appendValues(dst []float32, r io.Reader, n int) ([]float32, error) {
	raw := make([]byte, min(n, blockValues)*h.valueSize)
	for n > 0 {
		count := min(n, blockValues)
		if err := readFull(r, raw[:count*h.valueSize]); err != nil {
			return nil, err
		}
		if cap(dst)-len(dst) < count {
			dst = slices.Grow(dst, min(n, max(count, 3*len(dst))))
		}
		block := dst[len(dst) : len(dst)+count]
		if h.valueSize == 4 {
			rawfloat.Decode(block, raw, h.order)
		} else {
			narrow(block, raw, h.order)
		}
		dst, n = dst[:len(dst)+count], n-count
	}
	return dst, nil
}

func narrow(dst []float32, doubles []byte, order binary.ByteOrder) {
	for i := range dst {
		dst[i] = float32(math.Float64frombits(order.Uint64(doubles[8*i:])))
	}
}

func readFull(r io.Reader, buf []byte) error {
	_, err := io.ReadFull(r, buf)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
