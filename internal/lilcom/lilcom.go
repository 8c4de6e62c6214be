// Package lilcom implements lilcom, the lossy compression of float32 arrays
// that Lhotse stores features with. Its blobs and decoded values equal those
// of lilcom 1.8.2.
//
// Each value is predicted from its decoded neighbours, and the difference is
// stored as a whole number of ticks, so no value is off by more than half a
// tick plus float32 rounding.
//
// The format rounds to float32 after every multiplication. Each product is
// therefore wrapped in float32(), which stops the compiler from fusing it with
// an addition on arm64 and elsewhere.
package lilcom

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

const (
	magic = "L\x00" // the second byte is the version

	maxAxesWritten = 15
	maxAxesRead    = 16
	maxTickPower   = 20
	// coefficientUnit is the stored integer that stands for a coefficient of 1.
	coefficientUnit = 256
	// maxEncoded keeps sizes within the format's int32 and bytes within an int.
	maxEncoded = min(math.MaxInt32-64, math.MaxInt/64)
)

// Encoder compresses arrays. It keeps scratch memory between calls, so each
// goroutine needs its own. The zero value is ready to use.
type Encoder struct {
	predictor predictor
	residual  []float32
	integers  []uint32
	widths    []uint8
	matrix    matrixEncoder
}

// Append appends to dst the blob of data, a row-major array of this shape,
// with a tick of 2^tickPower. It refuses an empty array, NaN and infinities.
func (e *Encoder) Append(dst []byte, data []float32, tickPower int, shape ...int) ([]byte, error) {
	if err := checkInput(data, tickPower, shape); err != nil {
		return dst, fmt.Errorf("lilcom: %w", err)
	}
	if e.matrix.set, _ = kernel.Default(); len(shape) == 2 {
		if blob, ok := e.matrix.append(dst, data, tickPower, shape[0], shape[1]); ok {
			return blob, nil
		}
	}
	return e.appendArray(dst, data, tickPower, shape)
}

// appendArray takes any array.
func (e *Encoder) appendArray(dst []byte, data []float32, tickPower int, shape []int) ([]byte, error) {
	for i, v := range data {
		const exponent = 0x7F800000
		if math.Float32bits(v)&exponent == exponent {
			return dst, fmt.Errorf("lilcom: value %d is %v, and only finite values can be stored", i, v)
		}
	}
	e.predictor.reset(tickPower)
	e.integers = append(e.integers[:0], toUnsigned(int32(len(shape))), toUnsigned(int32(tickPower)))
	var coefficients [maxAxesWritten]int32
	e.chooseCoefficients(coefficients[:], data, shape)
	for axis, size := range shape {
		e.predictor.addAxis(size, coefficients[axis])
		e.integers = append(e.integers, toUnsigned(int32(size)), toUnsigned(coefficients[axis]))
	}
	header := len(e.integers)
	e.integers = slices.Grow(e.integers, len(data))[:header+len(data)]
	e.predictor.quantize(e.integers[header:], data)
	e.widths = slices.Grow(e.widths[:0], len(e.integers)+1)[:len(e.integers)+1]
	return appendIntegers(append(dst, magic...), e.integers, e.widths), nil
}

func checkInput(data []float32, tickPower int, shape []int) error {
	switch {
	case len(shape) < 1 || len(shape) > maxAxesWritten:
		return fmt.Errorf("%d axes are outside 1 to %d", len(shape), maxAxesWritten)
	case len(data) == 0 || len(data) > maxEncoded:
		return fmt.Errorf("%d values are outside 1 to %d", len(data), maxEncoded)
	}
	return errors.Join(checkTickPower(tickPower), rawfloat.CheckShape(shape, len(data)))
}

func checkTickPower(power int) error {
	if power < -maxTickPower || power > maxTickPower {
		return fmt.Errorf("tick power %d is outside ±%d", power, maxTickPower)
	}
	return nil
}

// Decoder decompresses blobs. It keeps scratch memory between calls, so each
// goroutine needs its own. The zero value is ready to use.
type Decoder struct {
	predictor predictor
	reader    integerReader
	codes     []uint32
}

// Append appends the blob's values to dst in row-major order. The shape is
// valid until the next call. A few bytes can stand for any number of zeros, so
// a blob of more than maxValues is refused before anything is allocated.
func (d *Decoder) Append(dst []float32, blob []byte, maxValues int) (values []float32, shape []int, err error) {
	n, err := d.readHeader(blob, maxValues)
	if err == nil {
		d.codes = slices.Grow(d.codes[:0], n)[:n]
		err = d.reader.read(d.codes)
	}
	if err == nil {
		err = d.reader.finish()
	}
	if err != nil {
		return dst, nil, fmt.Errorf("lilcom: %w", err)
	}
	values = slices.Grow(dst, n)[:len(dst)+n]
	d.predictor.reconstruct(values[len(dst):], d.codes)
	return values, d.predictor.shape, nil
}

// readHeader sets up the predictor and returns the number of values.
func (d *Decoder) readHeader(blob []byte, maxValues int) (int, error) {
	if !bytes.HasPrefix(blob, []byte(magic)) {
		return 0, errors.New("the data is not a lilcom blob of version 0")
	}
	d.reader.reset(blob[len(magic):])
	axes, tickPower, err := d.reader.readPair()
	if err != nil {
		return 0, err
	}
	if axes < 1 || axes > maxAxesRead {
		return 0, fmt.Errorf("%d axes are outside 1 to %d", axes, maxAxesRead)
	}
	if err := checkTickPower(int(tickPower)); err != nil {
		return 0, err
	}
	d.predictor.reset(int(tickPower))
	for axis := range axes {
		size, coefficient, err := d.reader.readPair()
		if err != nil {
			return 0, err
		}
		if size < 1 || coefficient < -coefficientUnit || coefficient > coefficientUnit {
			return 0, fmt.Errorf("axis %d has a bad size (%d) or coefficient (%d)", axis, size, coefficient)
		}
		d.predictor.addAxis(int(size), coefficient)
	}
	return rawfloat.Count(d.predictor.shape, maxValues)
}
