package lhotse

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/melspec-go/melspec/internal/atomicfile"
	"github.com/melspec-go/melspec/internal/textfile"
)

const maxLineBytes = 256 << 20

// Line is one line of a manifest, not yet parsed.
type Line struct {
	Path string
	// Number counts from 1.
	Number int
	Text   []byte
}

// Cut parses the line as [ParseCut] does, and names its place in an error.
func (l Line) Cut() (*Cut, error) {
	c, err := parseCut(l.Text)
	if err != nil {
		return nil, fmt.Errorf("lhotse: %s:%d: %w", l.Path, l.Number, err)
	}
	return c, nil
}

// ReadCuts returns the cuts of a manifest, which is gzipped if its name ends in
// ".gz". An error ends the sequence.
func ReadCuts(path string) iter.Seq2[*Cut, error] {
	return func(yield func(*Cut, error) bool) {
		for line, err := range ReadLines(path) {
			var c *Cut
			if err == nil {
				c, err = line.Cut()
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
	}
}

// ReadLines is [ReadCuts] for a caller that parses in parallel, skips lines or
// goes on after a bad one. It leaves out blank lines. The caller may keep each
// line's text. An error ends the sequence.
func ReadLines(path string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		for line, err := range textfile.Lines(path, maxLineBytes) {
			if err != nil {
				yield(Line{}, fmt.Errorf("lhotse: %w", err))
				return
			}
			text := bytes.TrimSpace(line.Text)
			if len(text) > 0 && !yield(Line{Path: path, Number: line.Number, Text: bytes.Clone(text)}, nil) {
				return
			}
		}
	}
}

// WriteCuts writes a manifest, gzipped if its name ends in ".gz", and stops at
// the first error in cuts. The file appears, or is replaced, only when whole
// and on disk. The same cuts give the same bytes, and manifests can be joined with cat.
func WriteCuts(path string, cuts iter.Seq2[*Cut, error]) error {
	return atomicfile.WriteSynced(path, func(f *os.File) error {
		if textfile.IsGzipped(path) {
			compressor := gzip.NewWriter(f)
			return cmp.Or(writeLines(compressor, cuts), compressor.Close())
		}
		buffered := bufio.NewWriter(f)
		return cmp.Or(writeLines(buffered, cuts), buffered.Flush())
	})
}

func writeLines(w io.Writer, cuts iter.Seq2[*Cut, error]) error {
	var line []byte
	for c, err := range cuts {
		if err != nil {
			return err
		}
		if line, err = c.AppendLine(line[:0]); err != nil {
			return err
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}
