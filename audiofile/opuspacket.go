package audiofile

import (
	"fmt"

	"github.com/thesyncim/gopus"
)

// An opusLayout is all that decoding packets depends on.
type opusLayout struct {
	rate, channels   int
	streams, coupled int
	mapping          [255]byte // for each channel, its index among those of the streams
}

// isPlain reports whether there is one stream, whose channels are those of the file.
func (l *opusLayout) isPlain() bool {
	return l.streams == 1 && l.channels == 1+l.coupled && l.mapping[0] == 0 && int(l.mapping[1]) == l.coupled
}

// A packetDecoder decodes Opus packets, and keeps its memory for the next file of the same layout.
type packetDecoder struct {
	layout opusLayout
	stale  bool // whether the next packet does not follow from the last, so that reset is due
	codec  interface {
		Decode(packet []byte, dst []float32) (int, error)
		Reset()
	}
}

func (d *packetDecoder) reset(l opusLayout) (err error) {
	switch {
	case l == d.layout:
		d.codec.Reset()
	case l.isPlain(): // the multistream decoder allocates for each packet
		d.codec, err = gopus.NewDecoder(gopus.DecoderConfig{SampleRate: l.rate, Channels: l.channels, MaxPacketBytes: maxOpusPacketSize})
	default:
		d.codec, err = gopus.NewMultistreamDecoder(l.rate, l.channels, l.streams, l.coupled, l.mapping[:l.channels])
	}
	if d.layout, d.stale = l, false; err != nil {
		*d = packetDecoder{}
	}
	return err
}

// decode writes a packet's samples to the start of dst.
func (d *packetDecoder) decode(dst []float32, packet []byte) error {
	length := opusDuration(packet) * d.layout.rate / opusClock
	n, err := d.codec.Decode(packet, dst[:length*d.layout.channels])
	if err == nil && n != length {
		err = fmt.Errorf("an Opus packet gives %d of its %d samples", n, length)
	}
	return err
}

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
