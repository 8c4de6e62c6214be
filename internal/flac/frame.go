package flac

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
)

const (
	// A frame starts with these two bytes, but for the last bit.
	syncByte, syncEnd = 0xFF, 0xF8
	syncSize          = 2
	maxHeaderSize     = 16
	// maxFrameSize is the most that STREAMINFO can state, and eight times the largest frame stored verbatim.
	maxFrameSize = 1 << 24
)

// Channel assignments past the eight independent ones (RFC 9639, 9.1.3).
const (
	leftSide = 8 + iota
	sideRight
	midSide
)

var (
	errNoFrame   = errors.New("no frame starts here")
	errHeaderCRC = errors.New("the header fails its CRC")
	errHeader    = errors.New("the header has a reserved value")
	errFormat    = errors.New("the rate, depth or channel count differs from the stream's")
	errFrameCRC  = errors.New("the audio fails its CRC")
)

type frameHeader struct {
	size        int // in bytes
	length      int // in samples
	assignment  int
	channels    int
	rate, depth int   // 0 for "as in STREAMINFO"
	variable    bool  // whether number counts samples; otherwise it counts frames
	number      int64 // of the frame or its first sample
}

var (
	codedRates  = [12]int{1: 88200, 176400, 192000, 8000, 16000, 22050, 24000, 32000, 44100, 48000, 96000}
	codedDepths = [8]int{0, 8, 12, -1, 16, 20, 24, 32}
)

// parseHeader reads the frame header at the start of data (RFC 9639, 9.1).
func parseHeader(data []byte, stream *Info) (frameHeader, error) {
	r := bitReader{data: data}
	if r.unsigned(15) != 0x7FFC && len(data) > 1 {
		return frameHeader{}, errNoFrame
	}
	h := frameHeader{variable: r.unsigned(1) == 1}
	lengthCode, rateCode := r.unsigned(4), r.unsigned(4)
	h.assignment = r.unsigned(4)
	h.depth = codedDepths[r.unsigned(3)]
	reserved := r.unsigned(1)
	h.number = readCodedNumber(&r)
	h.length = readLength(&r, lengthCode)
	h.rate = readRate(&r, rateCode)
	h.size = r.pos/8 + 1

	h.channels = h.assignment + 1
	if h.assignment >= leftSide {
		h.channels = 2
	}
	switch {
	case h.size > len(data):
		return h, io.ErrUnexpectedEOF
	case !passesCRC8(data[:h.size]):
		return h, errHeaderCRC
	case reserved != 0 || h.number < 0 || h.length == 0 || h.length > maxBlockLength || h.assignment > midSide:
		return h, errHeader
	case h.channels != stream.Channels || h.depth != 0 && h.depth != stream.Depth || h.rate != 0 && h.rate != stream.SampleRate:
		return h, errFormat
	}
	return h, nil
}

// readCodedNumber reads up to 36 bits in UTF-8's scheme, or returns -1.
func readCodedNumber(r *bitReader) int64 {
	first := uint8(r.unsigned(8))
	size := bits.LeadingZeros8(^first)
	if size == 1 || size == 8 {
		return -1
	}
	number := int64(first & (0x7F >> size))
	for range size - 1 {
		if r.unsigned(2) != 2 {
			return -1
		}
		number = number<<6 | int64(r.unsigned(6))
	}
	return number
}

func readLength(r *bitReader, code int) int {
	switch {
	case code == 0:
		return 0
	case code == 1:
		return 192
	case code <= 5:
		return 144 << code
	case code <= 7:
		return r.unsigned(8*(code-5)) + 1
	}
	return 1 << code
}

// readRate returns 0 for "as in STREAMINFO".
func readRate(r *bitReader, code int) int {
	switch code {
	case 12:
		return r.unsigned(8) * 1000
	case 13:
		return r.unsigned(16)
	case 14:
		return r.unsigned(16) * 10
	case 15:
		return -1
	}
	return codedRates[code]
}

// decodeFrame decodes the frame at the input's offset into d.blocks, and passes over it if it is intact.
func (d *Decoder) decodeFrame() (frameHeader, error) {
	h, err := parseHeader(d.in.Peek(maxHeaderSize), &d.info)
	if err != nil {
		return h, err
	}
	for want := d.usualFrameLimit(h); want <= maxFrameSize; {
		data := d.in.Peek(want)
		r := bitReader{data: data[:min(len(data), maxFrameSize)], pos: 8 * h.size}
		err := d.decodeSubframes(&r, h)
		r.skipFooter()
		switch {
		case r.overrun() && len(data) >= want:
			want = 2 * len(data)
			continue
		case r.overrun():
			return h, io.ErrUnexpectedEOF
		case err != nil:
			return h, err
		case !d.passesCRC16(data[:r.pos/8]):
			return h, errFrameCRC
		}
		d.in.Discard(r.pos / 8)
		return h, nil
	}
	return h, fmt.Errorf("the frame does not end within %d bytes", maxFrameSize/2)
}

// usualFrameLimit returns about what a frame takes verbatim. Nothing states its size, but encoders seldom write more.
func (d *Decoder) usualFrameLimit(h frameHeader) int {
	return 64 + h.length*d.info.Channels*(d.info.Depth+1)/8
}

func (d *Decoder) decodeSubframes(r *bitReader, h frameHeader) error {
	for c, s := range d.channels[:d.info.Channels] {
		d.blocks[c] = s.block(h.length)
		var err error
		if depth := h.depthOf(c, &d.info); depth > 32 {
			d.wideSide = append(d.wideSide[:0], make([]int64, h.length)...)
			err = decodeSubframe(d.wideSide, s, r, depth)
		} else {
			err = decodeSubframe(d.blocks[c], s, r, depth)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case h.assignment < leftSide:
	case d.info.Depth == 32:
		restoreWideStereo(d.blocks[0], d.blocks[1], d.wideSide, h.assignment)
	default:
		restoreStereo(d.kernels, d.blocks[0], d.blocks[1], h.assignment)
	}
	return nil
}
