package lhotse

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/melspec-go/melspec/internal/atomicfile"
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
		f, err := os.Open(path)
		if err != nil {
			yield(Line{}, fmt.Errorf("lhotse: %w", err))
			return
		}
		defer f.Close()
		if err := scanLines(f, path, yield); err != nil {
			yield(Line{}, fmt.Errorf("lhotse: %s: %w", path, err))
		}
	}
}

func scanLines(r io.Reader, path string, yield func(Line, error) bool) (err error) {
	if isGzipped(path) {
		if r, err = gzip.NewReader(r); err != nil {
			return fmt.Errorf("cut short, or not the gzip file that its name promises: %w", err)
		}
	}
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	number := 1
	// After a failed read the scanner still hands out a partial line.
	for ; lines.Scan() && lines.Err() == nil; number++ {
		text := bytes.TrimSpace(lines.Bytes())
		if len(text) > 0 && !yield(Line{Path: path, Number: number, Text: bytes.Clone(text)}, nil) {
			return nil
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is above the limit of %d bytes", number, maxLineBytes)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the file is cut short: %w", err)
	default:
		return err
	}
}

func isGzipped(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// WriteCuts writes a manifest, gzipped if its name ends in ".gz", and stops at
// the first error in cuts. The file appears, or is replaced, only when whole
// and on disk. The same cuts give the same bytes, and manifests can be joined with cat.
func WriteCuts(path string, cuts iter.Seq2[*Cut, error]) error {
	return atomicfile.WriteSynced(path, func(f *os.File) error {
		if isGzipped(path) {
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
