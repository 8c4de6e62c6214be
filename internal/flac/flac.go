// Package flac decodes FLAC (RFC 9639) to float32.
//
// It checks both CRCs of each frame, that no frame is missing, and that the length is the stated one.
// It does not compute the MD5 sum, which would take longer than decoding.
package flac

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/source"
)

// Signature starts every FLAC stream.
const Signature = "fLaC"

// Info is what the STREAMINFO block says.
type Info struct {
	SampleRate int
	Channels   int
	Depth      int   // bits in a sample
	Length     int64 // samples in each channel, or -1 if the encoder did not know
}

// A Decoder reads one stream at a time, and keeps its memory for the next. Call Reset first.
type Decoder struct {
	in          *source.Buffer
	kernels     kernel.Set
	info        Info
	channels    []*channel
	wideSide    []int64
	interleaved []int32

	firstOffset int64
	first       frameHeader

	position int64 // the first sample of the next frame
	length   int   // of the decoded frame
	served   int   // how much of it Read has given out
}

// Reset reads the metadata of the stream at the current offset of in.
func (d *Decoder) Reset(in *source.Buffer) error {
	kernels, err := kernel.Default()
	if err != nil {
		return err
	}
	*d = Decoder{in: in, kernels: kernels, channels: d.channels, wideSide: d.wideSide, interleaved: d.interleaved}
	if err := d.readMetadata(); err != nil {
		return fmt.Errorf("FLAC metadata at byte %d: %w", in.Offset(), err)
	}
	for len(d.channels) < d.info.Channels {
		d.channels = append(d.channels, new(channel))
	}
	// A stream cut from a longer one keeps its frame numbers. Read reports a bad header here.
	d.firstOffset = in.Offset()
	d.first, _ = parseHeader(in.Peek(maxHeaderSize), &d.info)
	return nil
}

func (d *Decoder) readMetadata() error {
	const blockHeaderSize, streamInfoSize, lastBlock = 4, 34, 0x80
	const size = len(Signature) + blockHeaderSize + streamInfoSize
	data := d.in.Peek(size)
	switch {
	case len(data) < size:
		return fmt.Errorf("the file is cut off: %w", io.ErrUnexpectedEOF)
	case string(data[:4]) != Signature || data[4]&^lastBlock != 0 || string(data[5:8]) != "\x00\x00\x22":
		return errors.New("STREAMINFO does not come first")
	}
	r := bitReader{data: data, pos: 8 * 18} // past the least and greatest block and frame sizes
	d.info = Info{SampleRate: r.unsigned(20), Channels: r.unsigned(3) + 1, Depth: r.unsigned(5) + 1}
	d.info.Length = int64(r.unsigned(12))<<24 | int64(r.unsigned(24))
	if d.info.Length == 0 {
		d.info.Length = -1
	}
	if d.info.Depth < 4 {
		return fmt.Errorf("samples have %d bits; 4 to 32 are allowed", d.info.Depth)
	}

	d.in.Discard(len(Signature))
	for last := false; !last; {
		r = bitReader{data: d.in.Peek(blockHeaderSize)}
		last = r.unsigned(8)&lastBlock != 0
		if err := d.in.SeekTo(d.in.Offset() + blockHeaderSize + int64(r.unsigned(24))); err != nil {
			return fmt.Errorf("the file is cut off: %w", err)
		}
	}
	return nil
}

// Info describes the stream.
func (d *Decoder) Info() Info { return d.info }

// Read writes the next interleaved samples to dst, with full scale at ±1, and returns how many values
// that is. dst must have room for a sample of each channel. After the last sample it returns io.EOF.
func (d *Decoder) Read(dst []float32) (int, error) {
	if d.served == d.length {
		if err := d.nextFrame(); err != nil {
			return 0, err
		}
	}
	channels := d.channels[:d.info.Channels]
	length := min(len(dst)/len(channels), d.length-d.served)
	samples := channels[0].block(d.length)[d.served:]
	if len(channels) > 1 {
		d.interleaved = slices.Grow(d.interleaved[:0], length*len(channels))
		samples = d.interleaved[:length*len(channels)]
		interleave(samples, channels, d.served, length)
	}
	d.kernels.FromInt32(dst[:length*len(channels)], samples, 1/float32(int64(1)<<(d.info.Depth-1)))
	d.served += length
	return length * len(channels), nil
}

func interleave(dst []int32, channels []*channel, from, length int) {
	if len(channels) == 2 {
		left, right := channels[0].block(from + length)[from:], channels[1].block(from + length)[from:]
		for i, l := range left {
			*(*[2]int32)(dst[2*i : 2*i+2]) = [2]int32{l, right[i]}
		}
		return
	}
	for c, ch := range channels {
		for i, x := range ch.block(from + length)[from:] {
			dst[i*len(channels)+c] = x
		}
	}
}

func (d *Decoder) nextFrame() error {
	offset := d.in.Offset()
	if d.atEnd() {
		return io.EOF
	}
	h, err := d.decodeFrame()
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("FLAC is cut off in the frame at byte %d, after %d samples: %w", offset, d.position, err)
	case err != nil && d.position == d.info.Length:
		err = errors.New("another stream follows")
	case err != nil:
	case d.startOf(h) != d.position:
		err = fmt.Errorf("frames are missing or out of order, as this one starts at sample %d", d.startOf(h))
	case d.info.Length >= 0 && d.position+int64(h.length) > d.info.Length:
		err = fmt.Errorf("the audio goes on past the stated length of %d samples", d.info.Length)
	default:
		d.position += int64(h.length)
		d.length, d.served = h.length, 0
		return nil
	}
	return fmt.Errorf("FLAC is corrupt in the frame at byte %d, after %d samples: %w", offset, d.position, err)
}

// atEnd reports whether the audio is over. After a stated length anything may follow but more audio.
// Without one only a tag may, since other bytes could be a damaged frame.
func (d *Decoder) atEnd() bool {
	rest := d.in.Peek(maxHeaderSize)
	if d.info.Length < 0 {
		return len(rest) == 0 || source.StartsTag(rest)
	}
	if d.position < d.info.Length {
		return false
	}
	_, err := parseHeader(rest, &d.info)
	return err != nil && string(rest[:min(len(rest), len(Signature))]) != Signature
}

// startOf returns the first sample of a frame, counted from the start of the stream.
func (d *Decoder) startOf(h frameHeader) int64 {
	if h.variable {
		return h.number - d.first.number
	}
	return (h.number - d.first.number) * int64(d.first.length)
}
