package audiofile

import (
	"errors"
	"fmt"

	"github.com/pion/opus"
)

const maxOpusFrames = 48

var errOpusFraming = errors.New("the lengths in an Opus packet do not fit it")

// opusFrameDuration returns, in ticks of opusClock, what a packet's first byte says of each frame (RFC 6716, 3.1).
func opusFrameDuration(toc byte) int {
	switch config := toc >> 3; {
	case config < 12: // SILK
		return [...]int{480, 960, 1920, 2880}[config&3]
	case config < 16: // hybrid
		return 480 << (config & 1)
	default: // CELT
		return 120 << (config & 3)
	}
}

// opusFrameCount returns 0 if the packet is too short to say.
func opusFrameCount(packet []byte) int {
	switch {
	case len(packet) == 0:
		return 0
	case packet[0]&3 < 3:
		return 1 + min(int(packet[0]&3), 1)
	case len(packet) == 1:
		return 0
	}
	return int(packet[1] & 63)
}

// opusDuration returns a packet's duration in ticks of opusClock, or 0 if it is too short to say.
func opusDuration(packet []byte) int {
	if len(packet) == 0 {
		return 0
	}
	return opusFrameCount(packet) * opusFrameDuration(packet[0])
}

// splitFrames appends to frames those of the packet at the start of data, which lasts 2.5 to 120 ms
// (RFC 6716, 3.2). A delimited packet states its own size (appendix B), and what follows it is returned.
func splitFrames(frames [][]byte, data []byte, delimited bool) (_ [][]byte, rest []byte, err error) {
	pos := 1
	next := func() int {
		if pos++; pos > len(data) {
			return 0
		}
		return int(data[pos-1])
	}
	length := func() int {
		n := next()
		if n >= 252 {
			n += 4 * next()
		}
		return n
	}

	count, unequal, padding := opusFrameCount(data), data[0]&3 == 2, 0
	if data[0]&3 == 3 {
		flags := next()
		unequal = flags&0x80 != 0
		for more := flags&0x40 != 0; more; {
			n := next()
			padding, more = padding+min(n, 254), n == 255
		}
	}
	// The frames without a size of their own are all of one size.
	var sizes [maxOpusFrames]int
	sized, total := 0, padding
	for ; unequal && sized < count-1; sized++ {
		sizes[sized] = length()
		total += sizes[sized]
	}
	common := (len(data) - pos - total) / (count - sized)
	if delimited {
		common = length()
	}
	end := pos + total + common*(count-sized)
	if common < 0 || end > len(data) || !delimited && end != len(data) {
		return nil, nil, errOpusFraming
	}
	for i, size := range sizes[:count] {
		if i >= sized {
			size = common
		}
		frames = append(frames, data[pos:pos+size])
		pos += size
	}
	return frames, data[end:], nil
}

// An opusStream decodes one or two channels with pion/opus.
type opusStream struct {
	decoder        opus.Decoder
	rate, channels int
	frames         [maxOpusFrames][]byte
	single         []byte // one frame as a packet of its own
	concealed      []int16
}

func (s *opusStream) reset(rate, channels int) error {
	s.rate, s.channels = rate, channels
	return s.decoder.Init(rate, channels)
}

// decode writes the packet at the start of data, which must last duration, to dst. It returns the rest of data.
func (s *opusStream) decode(dst []float32, data []byte, duration int, delimited bool) ([]byte, error) {
	if own := opusDuration(data); own != duration {
		return nil, fmt.Errorf("the streams of an Opus packet last %d and %d samples", duration, own)
	}
	frames, rest, err := splitFrames(s.frames[:0], data, delimited)
	if err != nil {
		return nil, err
	}
	size := opusFrameDuration(data[0]) * s.rate / opusClock * s.channels
	for i, frame := range frames {
		// Encoders leave frames empty in silence. libopus conceals those like lost ones; pion would decode them.
		if out := dst[i*size:][:size]; len(frame) <= 1 {
			err = s.conceal(out)
		} else {
			s.single = append(append(s.single[:0], data[0]&^3), frame...)
			_, err = s.decoder.DecodeToFloat32(s.single, out)
		}
		if err != nil {
			return nil, err
		}
	}
	return rest, nil
}

// conceal goes 20 ms at a time, the one length that pion takes in every mode.
func (s *opusStream) conceal(dst []float32) error {
	step := s.rate / 50 * s.channels
	s.concealed = append(s.concealed[:0], make([]int16, step)...)
	for ; len(dst) > 0; dst = dst[min(step, len(dst)):] {
		piece := dst[:min(step, len(dst))]
		if s.decoder.DecodePLC(s.concealed[:len(piece)]) != nil {
			if err := s.decoder.DecodePLC(s.concealed); err != nil {
				return err
			}
		}
		kernels.FromInt16(piece, s.concealed, 1.0/(1<<15))
	}
	return nil
}
