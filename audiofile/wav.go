package audiofile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/melspec-go/melspec/internal/rawfloat"
	"github.com/melspec-go/melspec/internal/source"
)

// Where the header gives no size, tags at the end must be told from audio. A file is searched for them
// this far from its end; a stream, which has to hold the bytes back, less far.
const (
	fileTagsSize   = 8 << 10
	streamTagsSize = 1 << 10
)

// wavDecoder converts the samples where they lie in the input's window.
type wavDecoder struct {
	pcmLayout
	blockSize, blockLength int
	swapped                []byte
	in                     *source.Buffer
	start                  int64 // the offset of the first block
	end                    int64 // the offset after the last, or toEnd until a stream without a size ends
	sized                  bool  // whether the header gave the end

	spare, ready []float32 // a block that did not fit the caller's slice, and its unread part
}

func (d *wavDecoder) open(in *source.Buffer) (Info, error) {
	d.in = in
	layout, size, err := readWAVHeader(in)
	if err != nil {
		return Info{}, err
	}
	d.pcmLayout = layout
	if d.blockSize, d.blockLength = d.block(); size > 0 && d.blockLength == 1 {
		size -= size % int64(d.blockSize)
	}
	d.start, d.end, d.sized, d.ready = in.Offset(), toEnd, size >= 0, nil
	info := Info{Format: "WAV", SampleRate: d.rate, Channels: d.channels, Length: -1}
	switch {
	case d.sized:
		d.end = d.start + size
		if in.Size() >= 0 && in.Size() < d.end {
			err = d.cutOff(in.Size())
		}
	case in.Size() >= 0:
		if err = in.SeekTo(max(d.start, in.Size()-fileTagsSize)); err == nil {
			d.endBefore(in.Peek(fileTagsSize))
			err = in.SeekTo(d.start)
		}
	default:
		return info, nil
	}
	info.Length = d.sampleAt(d.end + int64(d.blockSize) - 1)
	return info, err
}

// isPlaceholder reports whether a 32-bit size is what a program writes when it cannot go back to fill it in.
// Those lie just under 2³¹ (sox, espeak, GStreamer, LAME, arecord) or 2³² (ffmpeg); sox's AIFF has 0x7F000000.
func isPlaceholder(size int64) bool {
	near := func(base, margin int64) bool { return size >= base-margin && size <= base+margin }
	return near(1<<31, 1<<17) || near(1<<32, 1<<17) || near(0x7F000000, 1<<12)
}

// sampleAt returns the first sample of the block that holds offset.
func (d *wavDecoder) sampleAt(offset int64) int64 {
	return (offset - d.start) / int64(d.blockSize) * int64(d.blockLength)
}

// offsetOf returns the offset of the block that holds sample.
func (d *wavDecoder) offsetOf(sample int64) int64 {
	return d.start + sample/int64(d.blockLength)*int64(d.blockSize)
}

// endBefore sets the end of the audio from tail, which is all that is left of the input.
func (d *wavDecoder) endBefore(tail []byte) {
	size := int64(len(tail)) - source.TagsSize(tail)
	if size > 0 {
		size = int64(len(trimChunks(tail[:size])))
	}
	d.end = d.offsetOf(d.sampleAt(max(d.in.Offset()+size, d.start)))
}

// trimChunks cuts the metadata chunks off the end of b. It knows each by a size that fits exactly, and its name.
func trimChunks(b []byte) []byte {
	for body := len(b); body >= 8; body-- {
		if pad := uint32(len(b)-body) - binary.LittleEndian.Uint32(b[body-4:body]); pad > 1 {
			continue
		}
		switch string(b[body-8 : body-4]) {
		case "LIST", "id3 ", "ID3 ", "cue ", "bext", "iXML", "_PMX", "smpl", "JUNK":
			b = b[:body-8]
		}
		body = min(body, len(b)+1)
	}
	return b
}

func (d *wavDecoder) cutOff(size int64) error {
	return fmt.Errorf("WAV is cut off at byte %d, after %d of %d samples: %w", size, d.sampleAt(size), d.sampleAt(d.end), io.ErrUnexpectedEOF)
}

func (d *wavDecoder) Read(dst []float32) (int, error) {
	values := d.blockLength * d.channels
	if len(d.ready) == 0 {
		src, err := d.peekBlocks()
		if err != nil {
			return 0, err
		}
		if blocks := min(len(src)/d.blockSize, len(dst)/values); blocks > 0 {
			d.convert(dst[:blocks*values], src[:blocks*d.blockSize], &d.swapped)
			d.in.Discard(blocks * d.blockSize)
			return blocks * values, nil
		}
		d.spare = rawfloat.Resize(d.spare, values)
		src = src[:min(len(src), d.blockSize)]
		d.convert(d.spare, src, &d.swapped)
		d.in.Discard(len(src))
		d.ready = d.spare
	}
	n := copy(dst, d.ready)
	d.ready = d.ready[n:]
	return n, nil
}

// peekBlocks returns the data at hand: at least a block, but for a short last one in ADPCM.
func (d *wavDecoder) peekBlocks() ([]byte, error) {
	if d.end == toEnd {
		src := d.in.Peek(d.blockSize + streamTagsSize)
		if len(src) >= d.blockSize+streamTagsSize {
			return src[:len(src)-streamTagsSize], nil
		}
		d.endBefore(src)
	}
	left := d.end - d.in.Offset()
	if left <= 0 {
		return nil, d.finish()
	}
	want := int(min(left, int64(d.blockSize)))
	src := d.in.Peek(want)
	if len(src) < want {
		return nil, d.cutOff(d.in.Offset() + int64(len(src)))
	}
	return src[:min(int64(len(src)), left)], nil
}

// finish returns io.EOF, unless more audio seems to follow the stated size: that of a recorder which
// stopped before it updated its header, of a file past 4 GiB, or of a second file.
func (d *wavDecoder) finish() error {
	const strayBytes = 4096 // too few to be a loss, and real files have them
	if !d.sized {
		return io.EOF
	}
	rest := d.in.Peek(strayBytes + 1)
	named := func(b []byte) bool {
		return !bytes.ContainsFunc(b[:4], func(r rune) bool { return r < ' ' || r > '~' })
	}
	switch {
	case hasAt(rest, 0, "RIFF") && hasAt(rest, 8, "WAVE"):
		return fmt.Errorf("a second WAV file starts at byte %d", d.end)
	case len(rest) <= strayBytes, len(bytes.TrimLeft(rest[:strayBytes], "\x00")) == 0:
		return io.EOF
	}
	// A part of a sample, and a pad byte, may come before the next chunk or tag.
	for i := range min(d.blockSize+1, strayBytes-source.TagSignLength) {
		fits := d.in.Size() < 0 || int64(binary.LittleEndian.Uint32(rest[i+4:])) <= d.in.Size()
		if source.StartsTag(rest[i:]) || named(rest[i:]) && fits {
			return io.EOF
		}
	}
	return fmt.Errorf("WAV data goes on past byte %d, where its header says that it ends after %d samples", d.end, d.sampleAt(d.end))
}

func (d *wavDecoder) lengthIsSure() bool { return true }

func (d *wavDecoder) seek(from, to int64) (int64, error) {
	if d.in.Size() < 0 {
		return from, nil
	}
	offset := d.offsetOf(min(to, d.sampleAt(d.end)))
	d.ready = nil
	return d.sampleAt(offset), d.in.SeekTo(offset)
}
