package audiofile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/melspec-go/melspec/internal/source"
)

const riffHeaderSize = 12

// readWAVHeader moves to the samples of a RIFF, RIFX, RF64 or BW64 file, and returns their size or -1.
func readWAVHeader(in *source.Buffer) (l pcmLayout, size int64, err error) {
	var order binary.ByteOrder = binary.LittleEndian
	head := in.Peek(riffHeaderSize + 24)
	if hasAt(head, 0, "RIFX") {
		order = binary.BigEndian
	}
	size64, isRF64 := int64(0), hasAt(head, riffHeaderSize, "ds64") && len(head) >= riffHeaderSize+24
	if isRF64 {
		size64 = int64(min(order.Uint64(head[riffHeaderSize+16:]), 1<<62))
	}
	size, ok := findChunk(in, riffHeaderSize, "fmt ", order)
	format := in.Peek(40)
	if !ok || size < 16 || int64(len(format)) < min(size, 40) {
		return l, 0, wavHeaderError(in, "it has no fmt chunk")
	}
	if l, err = parseWAVFormat(format[:min(size, 40)], order); err != nil {
		return l, 0, err
	}
	switch size, ok = findChunk(in, size+size&1, "data", order); {
	case !ok:
		return l, 0, wavHeaderError(in, "it has no data chunk")
	case isRF64 && size64 > 0:
		return l, size64, nil
	case size == 0 || isPlaceholder(size):
		return l, -1, nil
	}
	return l, size, nil
}

func wavHeaderError(in *source.Buffer, cause string) error {
	return fmt.Errorf("the WAV header is corrupt or cut off before byte %d: %s", in.Offset(), cause)
}

// parseWAVFormat reads a fmt chunk of at least 16 bytes. Depths such as 12 and 20 bits lie at the top of whole bytes.
func parseWAVFormat(b []byte, order binary.ByteOrder) (pcmLayout, error) {
	const tagPCM, tagMicrosoft, tagFloat, tagALaw, tagMuLaw, tagIMA, tagExtensible = 1, 2, 3, 6, 7, 0x11, 0xFFFE
	tag, blockSize, depth := order.Uint16(b), int(order.Uint16(b[12:])), int(order.Uint16(b[14:]))
	if tag == tagExtensible && len(b) >= 28 {
		tag = max(order.Uint16(b[24:]), order.Uint16(b[26:])) // writers differ on the order inside the GUID
	}
	l := pcmLayout{rate: int(order.Uint32(b[4:])), channels: int(order.Uint16(b[2:])), bigEndian: order == binary.BigEndian}
	switch width := (depth + 7) / 8; {
	case l.channels == 0:
		return l, errors.New("the WAV header gives zero channels")
	case tag == tagPCM && width == 1:
		l.encoding = unsigned8
	case tag == tagPCM:
		l.encoding = signedEncoding(width)
	case tag == tagFloat:
		l.encoding = map[int]encoding{4: float32s, 8: float64s}[width]
	case tag == tagALaw:
		l.encoding = aLaw
	case tag == tagMuLaw:
		l.encoding = muLaw
	case tag == tagIMA && depth == 4 && blockSize > 0 && blockSize%(4*l.channels) == 0:
		l.encoding, l.adpcmSize = imaADPCM, blockSize
	case tag == tagMicrosoft && depth == 4 && blockSize >= microsoftHeaderSize*l.channels:
		l.encoding, l.adpcmSize = microsoftADPCM, blockSize
	}
	switch {
	case l.encoding != otherEncoding:
		return l, nil
	case l.bigEndian: // ffmpeg 5 would take it for little-endian
		return l, errors.New("big-endian WAV in this encoding is not supported")
	}
	return l, otherWAV
}
