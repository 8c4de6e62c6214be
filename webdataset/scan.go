package webdataset

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	maxFields      = 1024
	maxRecordBytes = 1<<30 + 1<<20 // the largest tensor, and room for the rest
	// trustedBytes is allocated on a header's word. More must arrive first.
	trustedBytes = 1 << 20
)

var errCutShort = fmt.Errorf("the shard is cut short: %w", io.ErrUnexpectedEOF)

// position counts the bytes read or skipped.
type position struct {
	r  io.Reader
	at int64
}

func (p *position) Read(buf []byte) (int, error) {
	n, err := p.r.Read(buf)
	p.at += int64(n)
	return n, err
}

// Seek lets archive/tar skip content. On an error it reads instead.
func (p *position) Seek(offset int64, whence int) (at int64, err error) {
	seeker, ok := p.r.(io.Seeker)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	if at, err = seeker.Seek(offset, whence); err == nil {
		p.at = at
	}
	return at, err
}

// scanner groups the members of a tar stream into records.
type scanner struct {
	// skipContent leaves every field nil.
	skipContent bool
	// partial says that the stream is a piece of a shard, with no end marker.
	partial bool
}

// scan calls yield with each record and the offset at which it ends, until
// yield returns false.
func (s scanner) scan(r io.Reader, yield func(r Record, end int64) bool) error {
	stream := &position{r: r}
	archive := tar.NewReader(stream)
	var record Record
	var recordBytes, recordEnd, memberEnd int64
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// archive/tar also reports a plain end when the marker is missing.
			if !s.partial && stream.at < memberEnd+blockBytes {
				return errCutShort
			}
			if record.Fields != nil {
				yield(record, recordEnd)
			}
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // nothing is unpacked
			return describe(err, stream.at)
		}
		if isSparse(header) {
			return fmt.Errorf("%q is a sparse file, which is not supported", header.Name)
		}
		memberEnd = stream.at
		if header.Typeflag != tar.TypeReg {
			continue
		}
		memberEnd += (header.Size + blockBytes - 1) / blockBytes * blockBytes
		key, field, ok := splitName(header.Name)
		if !ok {
			continue
		}
		if key != record.Key {
			if record.Fields != nil && !yield(record, recordEnd) {
				return nil
			}
			record, recordBytes = Record{Key: key, Fields: map[string][]byte{}}, 0
		}
		if _, repeated := record.Fields[field]; repeated {
			return fmt.Errorf("sample %q has two %s files", key, field)
		}
		if header.Size > maxRecordBytes-recordBytes || len(record.Fields) == maxFields {
			return fmt.Errorf("sample %q is above the limit of %d bytes or %d files", key, maxRecordBytes, maxFields)
		}
		recordBytes, recordEnd = recordBytes+header.Size, memberEnd
		if record.Fields[field], err = s.content(archive, int(header.Size)); err != nil {
			return describe(err, stream.at)
		}
	}
}

func (s scanner) content(r io.Reader, size int) ([]byte, error) {
	var content []byte
	for !s.skipContent && len(content) < size {
		have := len(content)
		more := min(size-have, max(trustedBytes, 3*have))
		content = slices.Grow(content, more)[:have+more]
		if _, err := io.ReadFull(r, content[have:]); err != nil {
			return nil, err
		}
	}
	return content, nil
}

// isSparse finds members whose size is not the room that they take.
func isSparse(header *tar.Header) bool {
	return header.Typeflag == tar.TypeGNUSparse ||
		header.PAXRecords["GNU.sparse.major"] != "" || header.PAXRecords["GNU.sparse.map"] != ""
}

func describe(err error, at int64) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	case errors.Is(err, tar.ErrHeader):
		return fmt.Errorf("not a tar file, or damaged before byte %d: %w", at, err)
	}
	return err
}
