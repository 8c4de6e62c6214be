package audiofile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	wav "github.com/tphakala/go-wav"
	"github.com/tphakala/go-wav/pcm"

	"github.com/melspec-go/melspec/internal/source"
)

// Where the header gives no size, tags at the end must be told from audio. A file is searched for them
// this far from its end; a stream, which has to hold the bytes back, less far.
const (
	fileTagsSize   = 1 << 20
	streamTagsSize = 1 << 10
)

// wavDecoder has go-wav parse the header, and converts the samples where they lie in the input's window.
type wavDecoder struct {
	in      *source.Buffer
	header  pcm.Decoder
	convert func(dst []float32, src []byte)
	width   int   // bytes in one sample of one channel
	stride  int   // bytes in one sample of all channels
	start   int64 // the offset of the first sample
	end     int64 // the offset after the last, or toEnd until a stream without a size ends
	sized   bool  // whether the header gave the end
}

func (d *wavDecoder) open(in *source.Buffer) (Info, error) {
	err := d.header.Reset(in)
	if err == nil {
		_, err = d.header.SeekToFrame(0) // gives back what go-wav read ahead
	}
	if errors.Is(err, wav.ErrUnsupported) {
		return Info{}, otherWAV
	} else if err != nil {
		return Info{}, fmt.Errorf("the WAV header is corrupt or cut off before byte %d: %w", in.Offset(), err)
	}
	h := d.header.Info()
	if d.convert = converter(h.SourceFormat, h.SourceBitDepth); d.convert == nil {
		return Info{}, otherWAV
	}
	d.in, d.start, d.end = in, in.Offset(), toEnd
	d.width = h.SourceBitDepth / 8
	d.stride = d.width * h.Channels

	size := int64(h.TotalFrames) * int64(d.stride)
	d.sized = h.DataSizeKnown && (h.Container != wav.ContainerRIFF || !isPlaceholder(size))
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
		return Info{Format: "WAV", SampleRate: h.SampleRate, Channels: h.Channels, Length: -1}, nil
	}
	return Info{Format: "WAV", SampleRate: h.SampleRate, Channels: h.Channels, Length: d.sampleAt(d.end)}, err
}

// isPlaceholder reports whether a 32-bit size is what a program writes when it cannot go back to fill it in.
// Those lie just under 2³¹ (sox, espeak, GStreamer, LAME, arecord) or 2³² (ffmpeg); sox's AIFF has 0x7F000000.
func isPlaceholder(size int64) bool {
	near := func(base, margin int64) bool { return size >= base-margin && size <= base+margin }
	return near(1<<31, 1<<17) || near(1<<32, 1<<17) || near(0x7F000000, 1<<12)
}

func (d *wavDecoder) sampleAt(offset int64) int64 { return (offset - d.start) / int64(d.stride) }

func (d *wavDecoder) offsetOf(sample int64) int64 { return d.start + sample*int64(d.stride) }

// endBefore sets the end of the audio from tail, which is all that is left of the input.
func (d *wavDecoder) endBefore(tail []byte) {
	d.end = d.offsetOf(d.sampleAt(d.in.Offset() + int64(len(trimChunks(source.TrimTags(tail))))))
}

// trimChunks cuts the metadata chunks off the end of b. It knows each by its name and a size that fits exactly.
func trimChunks(b []byte) []byte {
	const chunks = 8 // more than writers append, and a bound on the search
	for range chunks {
		before := len(b)
		for _, id := range [...]string{"LIST", "id3 ", "ID3 ", "cue ", "bext", "iXML", "_PMX", "smpl", "JUNK"} {
			for from := 0; ; {
				i := bytes.Index(b[from:], []byte(id))
				if from += i + 8; i < 0 || from > len(b) {
					break
				}
				size, left := int64(binary.LittleEndian.Uint32(b[from-4:])), int64(len(b)-from)
				if size == left || size+size&1 == left {
					b = b[:from-8]
					break
				}
			}
		}
		if len(b) == before {
			break
		}
	}
	return b
}

func (d *wavDecoder) cutOff(size int64) error {
	return fmt.Errorf("WAV is cut off at byte %d, after %d of %d samples: %w", size, d.sampleAt(size), d.sampleAt(d.end), io.ErrUnexpectedEOF)
}

func (d *wavDecoder) Read(dst []float32) (int, error) {
	if d.in.Offset() >= d.end {
		return 0, d.finish()
	}
	src := d.in.Peek(d.stride)
	if d.end == toEnd {
		if src = d.in.Peek(d.stride + streamTagsSize); len(src) < d.stride+streamTagsSize {
			d.endBefore(src)
			return d.Read(dst)
		}
		src = src[:len(src)-streamTagsSize]
	}
	if len(src) < d.stride {
		return 0, d.cutOff(d.in.Offset() + int64(len(src)))
	}
	size := int(min(int64(len(src)), int64(len(dst))*int64(d.width), d.end-d.in.Offset()))
	size -= size % d.stride
	d.convert(dst[:size/d.width], src[:size])
	d.in.Discard(size)
	return size / d.width, nil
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
	for i := range min(d.stride+1, strayBytes-source.TagSignLength) {
		fits := d.in.Size() < 0 || int64(binary.LittleEndian.Uint32(rest[i+4:])) <= d.in.Size()
		if source.StartsTag(rest[i:]) || named(rest[i:]) && fits {
			return io.EOF
		}
	}
	return fmt.Errorf("WAV data goes on past byte %d, where its header says that it ends after %d samples", d.end, d.sampleAt(d.end))
}

func (d *wavDecoder) jump(from, to int64) (int64, error) {
	if d.in.Size() < 0 {
		return from, nil
	}
	to = min(to, d.sampleAt(d.end))
	return to, d.in.SeekTo(d.offsetOf(to))
}
