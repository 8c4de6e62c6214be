package mp3

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

// Length returns the number of samples in each channel of the whole stream,
// without decoding audio or disturbing Read.
//
// If the input can seek, Length takes the count from the Xing header when the
// file's size bears it out, and otherwise walks the frame headers, which finds
// a cut-off file. If not, it returns the header's count unchecked, or -1
// without one; files joined to the first then hold more. In either case only
// io.EOF from Read proves that the audio is whole.
func (d *Decoder) Length() (int64, error) {
	if d.length >= 0 {
		return d.length, nil
	}
	in := d.scanner.input
	if in.Size() < 0 {
		return d.declaredLength(), nil
	}
	position, pending := in.Offset(), len(d.next.data)
	length, err := d.measure(in)
	// Measuring moved the window that the next frame's data lay in.
	if in.SeekTo(position-int64(pending)) != nil || len(in.peek(pending)) < pending {
		d.err = fmt.Errorf("returning to byte %d of MP3: %w", position, cmp.Or(in.Err(), io.ErrUnexpectedEOF))
		return 0, d.err
	}
	d.next.data = in.peek(pending)
	in.Discard(pending)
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

func (d *Decoder) measure(in input) (int64, error) {
	// With no frame smaller than its side information, the bytes bound the count.
	if d.declaredLength() >= 0 && d.summary.frames < d.summary.bytes/int64(d.format.mainDataStart()) &&
		in.endsAt(d.summaryStart+d.summary.bytes) {
		return d.declaredLength(), nil
	}
	if err := in.SeekTo(d.start); err != nil {
		return 0, fmt.Errorf("seeking in MP3: %w", err)
	}
	walker := scanner{input: in}
	var length int64
	for {
		f, err := walker.next()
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
func (in input) endsAt(end int64) bool {
	if in.SeekTo(end) != nil {
		return false
	}
	g, err := in.skipGap(maxLeadingJunk)
	return err == nil && g.junk < 0 && in.Offset() == in.Size()
}
