package webdataset

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// ErrCompressed is the error of [NewIndex] for a gzipped shard.
var ErrCompressed = errors.New("a gzipped shard can only be read from front to back: gunzip it for random access")

// Index gives random access to the records of an uncompressed shard. It takes
// 8 bytes a record, keeps no file open, and is safe for concurrent use.
type Index struct {
	path string
	// Record i lies between bounds[i] and bounds[i+1].
	bounds []int64
}

// NewIndex reads the headers of the named shard, and skips the content.
func NewIndex(path string) (*Index, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("webdataset: %w", err)
	}
	defer f.Close()
	x := &Index{path: path}
	if x.bounds, err = findBounds(f); err != nil {
		return nil, fmt.Errorf("webdataset: %s: %w", path, err)
	}
	return x, nil
}

func findBounds(shard io.ReaderAt) ([]int64, error) {
	var start [len(gzipMagic)]byte
	if _, err := shard.ReadAt(start[:], 0); err == nil && string(start[:]) == gzipMagic {
		return nil, ErrCompressed
	}
	bounds := []int64{0}
	// A SectionReader seeks without a system call.
	err := scanner{skipContent: true}.scan(io.NewSectionReader(shard, 0, math.MaxInt64), func(_ Record, end int64) bool {
		bounds = append(bounds, end)
		return true
	})
	return bounds, err
}

// Len returns the number of records.
func (x *Index) Len() int { return len(x.bounds) - 1 }

// Size returns the bytes that record i takes in the shard. It grows with the
// number of frames, so it can group samples by length without reading them.
func (x *Index) Size(i int) int64 { return x.bounds[i+1] - x.bounds[i] }

// Record reads record i. It panics unless 0 ≤ i < Len().
func (x *Index) Record(i int) (Record, error) {
	f, err := os.Open(x.path)
	if err != nil {
		return Record{}, fmt.Errorf("webdataset: %w", err)
	}
	defer f.Close()
	record, err := readRecord(io.NewSectionReader(f, x.bounds[i], x.Size(i)))
	if err != nil {
		return Record{}, fmt.Errorf("webdataset: %s: record %d: %w", x.path, i, err)
	}
	return record, nil
}

func readRecord(section *io.SectionReader) (record Record, err error) {
	whole := false
	err = scanner{partial: true}.scan(bufio.NewReader(section), func(r Record, end int64) bool {
		record, whole = r, end == section.Size()
		return false
	})
	if err == nil && !whole {
		err = errors.New("the shard has changed since it was indexed")
	}
	return record, err
}
