// Package torchfile writes and reads the file that torch.save makes of one
// float32 tensor: a zip archive of a small pickle and the raw values.
//
// The reader knows only the few pickle instructions that describe a tensor,
// and executes nothing.
package torchfile

import (
	"archive/zip"
	"bytes"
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
	if len(data) > MaxValues || len(shape) > maxAxes {
		return dst, fmt.Errorf("torchfile: a tensor is limited to %d values and %d axes", MaxValues, maxAxes)
	}
	if err := rawfloat.CheckShape(shape, len(data)); err != nil {
		return dst, fmt.Errorf("torchfile: %w", err)
	}
	file := bytes.NewBuffer(dst)
	archive := zip.NewWriter(file)
	for _, entry := range []struct {
		name    string
		content []byte
		aligned bool
	}{
		{name: "archive/data.pkl", content: pickleTensor(shape, len(data))},
		{name: "archive/byteorder", content: []byte("little")},
		{name: "archive/data/0", content: rawfloat.Bytes(data), aligned: true},
		{name: "archive/version", content: []byte("3\n")},
	} {
		size := uint64(len(entry.content))
		header := &zip.FileHeader{
			Name: entry.name, CRC32: crc32.ChecksumIEEE(entry.content),
			CompressedSize64: size, UncompressedSize64: size,
		}
		if entry.aligned {
			if err := archive.Flush(); err != nil {
				return dst, err
			}
			header.Extra = padding(file.Len()-len(dst), entry.name)
		}
		// CreateRaw adds no clock time and no data descriptor.
		w, err := archive.CreateRaw(header)
		if err == nil {
			_, err = w.Write(entry.content)
		}
		if err != nil {
			return dst, err
		}
	}
	if err := archive.Close(); err != nil {
		return dst, err
	}
	return file.Bytes(), nil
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
