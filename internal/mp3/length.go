package mp3

import (
	"errors"
	"fmt"
	"io"
)

// Length returns the number of samples in each channel of the whole stream,
// without decoding audio or disturbing Read.
//
// If the reader can seek, Length takes the count from the Xing header when the
// file's size bears it out, and otherwise walks the frame headers, which finds
// a cut-off file. If not, it returns the header's count unchecked, or -1
// without one; files joined to the first then hold more. In either case only
// io.EOF from Read proves that the audio is whole.
func (d *Decoder) Length() (int64, error) {
	if d.length >= 0 {
		return d.length, nil
	}
	file, ok := d.reader.(io.ReadSeeker)
	if !ok {
		return d.declaredLength(), nil
	}
	position, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return d.declaredLength(), nil // a pipe
	}
	origin := position - d.scanner.offset - int64(d.scanner.buffer.Buffered())
	length, err := d.measure(file, origin)
	if _, seekErr := file.Seek(position, io.SeekStart); seekErr != nil {
		d.err = fmt.Errorf("seeking in MP3: %w", seekErr)
		return 0, d.err
	}
	if err != nil {
		return 0, err
	}
	d.length = length
	return length, nil
}

func (d *Decoder) declaredLength() int64 {
	if d.summary.frames == 0 || d.summary.vbri {
		return -1
	}
	return max(d.summary.end-d.summary.begin, 0)
}

// measure finds the length of the stream that starts at origin in file.
func (d *Decoder) measure(file io.ReadSeeker, origin int64) (int64, error) {
	// With no frame smaller than its side information, the bytes bound the count.
	if d.declaredLength() >= 0 && d.summary.frames < d.summary.bytes/int64(d.format.mainDataStart()) &&
		d.endsAt(file, origin, d.summaryStart+d.summary.bytes) {
		return d.declaredLength(), nil
	}
	if _, err := file.Seek(origin, io.SeekStart); err != nil {
		return 0, fmt.Errorf("seeking in MP3: %w", err)
	}
	d.walker.reset(file, 0)
	var length int64
	for {
		f, err := d.walker.next()
		if errors.Is(err, io.EOF) {
			return length, nil
		}
		if err != nil {
			return 0, err
		}
		length += int64(f.to - f.from)
	}
}

// endsAt reports whether the stream reaches end and has only tags after it.
func (d *Decoder) endsAt(file io.ReadSeeker, origin, end int64) bool {
	if _, err := file.Seek(origin+end-1, io.SeekStart); err != nil {
		return false
	}
	rest := &d.walker
	rest.reset(file, end-1)
	if !rest.skip(1) {
		return false
	}
	g, err := rest.skipGap(maxLeadingJunk)
	return err == nil && g.junk < 0 && len(rest.peek(1)) == 0 && rest.err == nil
}
