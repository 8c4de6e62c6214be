package mp3

import (
	"bytes"
	"encoding/binary"
)

// decoderDelay is how many samples the filter banks hold audio back, as the LAME tag's users count it.
const decoderDelay = 529

// A summary is what a Xing, Info or VBRI header says about the frames that follow it.
type summary struct {
	frames     int64 // zero if not given
	bytes      int64 // from the start of the header's own frame; zero if not given
	begin, end int64 // the decoded samples to keep, if frames is given
	// wholeCodes marks an encoder known never to end a granule inside a code,
	// as Shine does. In its files that is a sign of damage.
	wholeCodes bool
	// constant marks an Info header, which encoders write for a constant bit rate.
	constant bool
	// vbri marks a header that libsndfile does not know: it decodes the frame
	// as silence and trims nothing, so we do the same.
	vbri bool
}

// parseSummary reports whether the frame holds a summary in place of audio.
func parseSummary(h header, frame []byte) (summary, bool) {
	const vbriStart, vbriSize = 36, 18
	// Encoders put the Xing header here whether or not the frame has a CRC.
	start := headerSize + h.sideInfoSize()
	if tag := frame[start:]; len(tag) >= 8 && (hasPrefix(tag, "Xing") || hasPrefix(tag, "Info")) {
		return parseXing(h, tag), isZero(frame[headerSize+2 : start])
	}
	if len(frame) < vbriStart+vbriSize || !hasPrefix(frame[vbriStart:], "VBRI") {
		return summary{}, false
	}
	// Encoders differ on whether the count includes this frame. Taking it to
	// do so demands the fewer frames, and with nothing trimmed more do no harm.
	frames := int64(binary.BigEndian.Uint32(frame[vbriStart+14:]))
	return summary{frames: frames, end: frames * int64(h.samples()), vbri: true}, isZero(frame[headerSize+2 : start])
}

func parseXing(h header, tag []byte) summary {
	flags, rest := tag[7], tag[8:]
	field := func(flag byte, size int) int64 {
		if flags&flag == 0 {
			return 0
		}
		if len(rest) < size {
			rest = nil
			return 0
		}
		value := binary.BigEndian.Uint32(rest)
		rest = rest[size:]
		return int64(value)
	}
	s := summary{frames: field(1, 4), bytes: field(2, 4), constant: hasPrefix(tag, "Info")}
	field(4, 100) // seek table
	field(8, 4)   // quality

	var delay, padding int64
	if len(rest) >= 24 && rest[0] != 0 { // LAME's extension starts with the encoder's name
		both := int64(binary.BigEndian.Uint32(rest[20:]))
		delay, padding = both>>12&0xfff, both&0xfff
		s.wholeCodes = hasPrefix(rest, "LAME3.100")
	}
	s.begin = delay + decoderDelay
	s.end = s.frames*int64(h.samples()) - max(padding-decoderDelay, 0)
	return s
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func isZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }
