package audiofile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// maxOpusStreams holds seventh-order ambisonics. Each stream that a header claims costs a quarter of a megabyte.
const maxOpusStreams = 64

// opusHead is the identification header (RFC 7845, 5.1).
type opusHead struct {
	opusLayout
	preSkip int64
	gain    float32
}

func parseOpusHead(b []byte) (h opusHead, err error) {
	const size, mappingStart = 19, 21
	if len(b) < size || b[8] > 15 || b[9] == 0 {
		return h, errors.New("it is short, of an unknown version or without channels")
	}
	h = opusHead{
		opusLayout: opusLayout{rate: decodingRate(binary.LittleEndian.Uint32(b[12:])), channels: int(b[9])},
		preSkip:    int64(binary.LittleEndian.Uint16(b[10:])),
		gain:       float32(math.Pow(10, float64(int16(binary.LittleEndian.Uint16(b[16:])))/(20*256))),
	}
	switch family := b[18]; {
	case family == 0 && h.channels <= 2:
		h.streams, h.coupled, h.mapping[1] = 1, h.channels-1, byte(h.channels-1)
		return h, nil
	case family > 2 && family < 255:
		return h, oggForFFmpeg(fmt.Sprintf("Opus with channel mapping %d", family))
	case family > 0 && len(b) >= mappingStart+h.channels:
		h.streams, h.coupled = int(b[19]), int(b[20])
		copy(h.mapping[:h.channels], b[mappingStart:])
	}
	unknown := func(index byte) bool { return index != 255 && int(index) >= h.streams+h.coupled }
	if h.streams == 0 || h.coupled > h.streams || h.streams+h.coupled > 255 || slices.ContainsFunc(h.mapping[:h.channels], unknown) {
		return h, fmt.Errorf("it does not map %d channels to streams", h.channels)
	}
	if h.streams > maxOpusStreams {
		return h, fmt.Errorf("it gives %d streams; up to %d are allowed", h.streams, maxOpusStreams)
	}
	return h, nil
}

// decodingRate is libsndfile's choice: the lowest Opus rate that holds the encoder's input.
// An input rate of 0 means "unspecified", and then nothing may be thrown away.
func decodingRate(inputRate uint32) int {
	for _, rate := range [...]uint32{8000, 12000, 16000, 24000} {
		if inputRate > 0 && inputRate <= rate {
			return int(rate)
		}
	}
	return opusClock
}
