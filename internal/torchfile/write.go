// Package torchfile writes and reads the file that torch.save makes of one
// float32 tensor: a zip archive of a small pickle and the raw values.
//
// The reader knows only the few pickle instructions that describe a tensor,
// and executes nothing.
package torchfile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/melspec-go/melspec/internal/rawfloat"
)

const (
	// MaxValues is the most values, 1 GiB, that a tensor or its storage may hold.
	MaxValues = 1 << 28
	maxAxes   = 64
	// alignment is where torch.load(mmap=True) wants the values to start.
	alignment = 64
)

// Append appends to dst the file for data, a row-major tensor of this shape.
// The same tensor always gives the same bytes.
func Append(dst []byte, data []float32, shape ...int) ([]byte, error) {
	if err := rawfloat.CheckShape(shape, len(data)); err != nil {
		return dst, fmt.Errorf("torchfile: %w", err)
	}
	raw := rawfloat.Bytes(data)
	head, tail, err := Wrap(crc32.ChecksumIEEE(raw), shape...)
	if err != nil {
		return dst, err
	}
	return append(append(append(dst, head...), raw...), tail...), nil
}

// Wrap returns the bytes of a file that come before and after the values of a
// row-major tensor, whose little-endian bytes have this CRC-32.
func Wrap(checksum uint32, shape ...int) (head, tail []byte, err error) {
	values, err := rawfloat.Count(shape, MaxValues)
	if err == nil && len(shape) > maxAxes {
		err = fmt.Errorf("a tensor is limited to %d axes", maxAxes)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("torchfile: %w", err)
	}
	z := zipper{file: make([]byte, 0, 1024), directory: make([]byte, 0, 384)}
	z.add("archive/data.pkl", pickleTensor(shape, values))
	z.add("archive/byteorder", []byte("little"))
	const dataName = "archive/data/0"
	z.addHeader(dataName, padding(len(z.file), dataName), checksum, 4*values)
	split := len(z.file)
	z.leftOut = 4 * values
	z.add("archive/version", []byte("3\n"))
	z.end()
	return z.file[:split:split], z.file[split:], nil
}

// A zipper lays out a zip archive of stored entries. Unlike archive/zip, it
// can do so without seeing the content.
type zipper struct {
	file, directory  []byte
	leftOut, entries int
}

func (z *zipper) add(name string, content []byte) {
	z.addHeader(name, nil, crc32.ChecksumIEEE(content), len(content))
	z.file = append(z.file, content...)
}

func (z *zipper) addHeader(name string, extra []byte, checksum uint32, size int) {
	// Both headers have these fields. Version, flags, method, time and date are 0.
	var common [26]byte
	le := binary.LittleEndian
	le.PutUint32(common[10:], checksum)
	le.PutUint32(common[14:], uint32(size))
	le.PutUint32(common[18:], uint32(size))
	le.PutUint16(common[22:], uint16(len(name)))
	le.PutUint16(common[24:], uint16(len(extra)))

	d := append(append(z.directory, "PK\x01\x02\x00\x00"...), common[:]...)
	d = append(d, make([]byte, 10)...) // the comment's length, the disk and the attributes
	d = le.AppendUint32(d, uint32(len(z.file)+z.leftOut))
	z.directory = append(append(d, name...), extra...)
	z.file = append(append(append(append(z.file, "PK\x03\x04"...), common[:]...), name...), extra...)
	z.entries++
}

func (z *zipper) end() {
	le, start := binary.LittleEndian, len(z.file)+z.leftOut
	f := append(append(z.file, z.directory...), "PK\x05\x06\x00\x00\x00\x00"...)
	f = le.AppendUint16(le.AppendUint16(f, uint16(z.entries)), uint16(z.entries))
	f = le.AppendUint32(le.AppendUint32(f, uint32(len(z.directory))), uint32(start))
	z.file = le.AppendUint16(f, 0) // no comment
}

// padding returns the extra field with which PyTorch aligns the content of an
// entry whose header is at offset.
func padding(offset int, name string) []byte {
	const localHeaderBytes, fieldHeaderBytes = 30, 4
	filler := -(offset + localHeaderBytes + len(name) + fieldHeaderBytes) & (alignment - 1)
	field := make([]byte, fieldHeaderBytes+filler)
	copy(field, "FB")
	binary.LittleEndian.PutUint16(field[2:], uint16(filler))
	return field
}

func pickleTensor(shape []int, values int) []byte {
	p := append(make([]byte, 0, 256), opProto, 2)
	p = append(appendGlobal(p, rebuildTensor), opMark, opMark)
	p = appendGlobal(appendString(p, "storage"), floatStorage)
	p = appendString(appendString(p, "0"), "cpu")
	p = append(appendInt(p, values), opTuple, opPersistentID)
	p = append(appendInt(p, 0), opMark)
	for _, size := range shape {
		p = appendInt(p, size)
	}
	p = append(p, opTuple, opMark)
	for axis := range shape {
		stride := 1
		for _, size := range shape[axis+1:] {
			stride *= max(size, 1)
		}
		p = appendInt(p, stride)
	}
	p = appendGlobal(append(p, opTuple, opFalse), orderedDict)
	return append(p, opEmptyTuple, opReduce, opTuple, opReduce, opStop)
}

func appendGlobal(p []byte, g global) []byte {
	return append(append(p, opGlobal), g.module+"\n"+g.name+"\n"...)
}

func appendString(p []byte, s string) []byte {
	return append(binary.LittleEndian.AppendUint32(append(p, opString), uint32(len(s))), s...)
}

func appendInt(p []byte, n int) []byte {
	return binary.LittleEndian.AppendUint32(append(p, opInt32), uint32(n))
}
