package transformers

import (
	"fmt"
	"unsafe"

	"github.com/melspec-go/melspec"
)

var typeSizes = map[string]int64{typeBool: 1, typeFloat: 4, typeInt32: 4, typeInt64: 8}

// Bytes returns the size of output i.
func (p *Plan) Bytes(i int) int64 {
	if p.Shapes[i] == nil {
		return 0
	}
	n := typeSizes[p.extractor.outputs[i].Type]
	for _, length := range p.Shapes[i] {
		n *= int64(length)
	}
	return n
}

// Run writes each output but the noise to its buffer, which has the size that
// Bytes gives and is aligned for its type. drawn has a number from each of Draws.
func (p *Plan) Run(buffers [][]byte, drawn []int) error {
	for i, buffer := range buffers {
		if int64(len(buffer)) != p.Bytes(i) {
			return fmt.Errorf("output %d has %d bytes, but its buffer has %d", i, p.Bytes(i), len(buffer))
		}
	}
	for i, r := range p.Draws {
		if drawn[i] < r.Lo || drawn[i] >= r.Hi {
			return fmt.Errorf("random number %d is %d; it must be from %d to %d", i, drawn[i], r.Lo, r.Hi-1)
		}
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for i, o := range p.extractor.outputs {
		each := len(buffers[i]) / len(p.rows)
		if each == 0 {
			continue
		}
		left := drawn
		for j, r := range p.rows {
			var starts []int
			if crops := p.extractor.crops; crops != nil {
				n := len(crops.draws(r.size))
				starts, left = left[:n], left[n:]
			}
			dst := buffers[i][j*each:][:each]
			if err := p.write(dst, o, r, starts, w); err != nil {
				return &melspec.ClipError{Clip: r.clip, Err: err}
			}
		}
		if o.content == longerFlags && len(left) > 0 {
			buffers[i][left[0]] = 1
		}
	}
	return nil
}

// write writes one row of an output.
func (p *Plan) write(dst []byte, o Output, r row, starts []int, w *workspace) error {
	switch e := p.extractor; o.content {
	case features:
		if e.crops != nil {
			return e.crop(cast[float32](dst), r.audio, starts, w)
		}
		return e.extract(cast[float32](dst), r, w)
	case mask:
		switch ones := o.count(r.size); o.Type {
		case typeBool:
			writeMask(dst, ones)
		case typeInt32:
			writeMask(cast[int32](dst), ones)
		default:
			writeMask(cast[int64](dst), ones)
		}
	case counts:
		cast[int64](dst)[0] = int64(o.count(r.size))
	case waveforms:
		samples := cast[float32](dst)
		clear(samples[copy(samples, r.audio):])
	case longerFlags:
		writeMask(dst, len(starts))
	case pieceIndex:
		copy(cast[int64](dst), []int64{int64(r.clip), int64(r.piece)})
	}
	return nil
}

func writeMask[T byte | int32 | int64](dst []T, ones int) {
	ones = min(ones, len(dst))
	fill(dst[:ones], 1)
	clear(dst[ones:])
}

func cast[T float32 | int32 | int64](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(memory))), len(memory)/int(unsafe.Sizeof(T(0))))
}
