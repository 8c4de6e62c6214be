package audiofile

import (
	"encoding/binary"
	"errors"
	"slices"

	wav "github.com/tphakala/go-wav"

	"github.com/melspec-go/melspec/internal/source"
)

const riffHeaderSize = 12

// readRareHeader is readHeader for the WAV files that go-wav refuses and ffmpeg gets wrong: ffmpeg 5
// takes big-endian samples for little-endian ones, and rounds ADPCM in its own way.
// It also takes depths such as 12 and 20 bits, which are stored at the top of whole bytes.
func readRareHeader(in *source.Buffer) (l wavLayout, size int64, err error) {
	const formatSize, tagMicrosoft, tagIMA, tagExtensible = 16, 2, 0x11, 0xFFFE
	var order binary.ByteOrder = binary.LittleEndian
	bigEndian := hasAt(in.Peek(4), 0, "RIFX")
	if bigEndian {
		order = binary.BigEndian
	} else if !hasAt(in.Peek(4), 0, "RIFF") {
		return l, 0, otherWAV
	}
	size, ok := findChunk(in, riffHeaderSize, "fmt ", order)
	b := in.Peek(40)
	if !ok || size < formatSize || len(b) < formatSize {
		return l, 0, wavHeaderError(in, errors.New("no fmt chunk"))
	}
	tag, depth := order.Uint16(b), int(order.Uint16(b[14:]))
	if tag == tagExtensible && size >= 40 && len(b) >= 40 {
		tag = max(order.Uint16(b[24:]), order.Uint16(b[26:])) // writers differ on the order inside the GUID
	}
	l = wavLayout{rate: int(order.Uint32(b[4:])), channels: int(order.Uint16(b[2:])), blockSize: int(order.Uint16(b[12:])), blockLength: 1}
	width := (depth + 7) / 8
	format, linear := map[uint16]wav.SampleFormat{
		1: wav.SampleFormatPCM, 3: wav.SampleFormatFloat, 6: wav.SampleFormatALaw, 7: wav.SampleFormatMuLaw,
	}[tag]

	switch {
	case l.channels == 0 || l.blockSize == 0:
	case linear && l.blockSize == width*l.channels:
		if l.convert = converter(format, 8*width); l.convert != nil && bigEndian {
			l.convert = swapped(l.convert, width)
		}
	case tag == tagIMA && depth == 4 && l.blockSize%(4*l.channels) == 0:
		l.blockLength = 2*(l.blockSize/l.channels-imaHeaderSize) + 1
		l.convert = adpcmConverter(l, imaHeaderSize, decodeIMA)
	case tag == tagMicrosoft && depth == 4 && l.blockSize >= microsoftHeaderSize*l.channels:
		l.blockLength = 2*l.blockSize/l.channels - 2*microsoftHeaderSize + 2
		l.convert = adpcmConverter(l, microsoftHeaderSize, decodeMicrosoft)
	}
	if l.convert == nil && bigEndian {
		return l, 0, errors.New("big-endian WAV in this encoding is not supported")
	} else if l.convert == nil {
		return l, 0, otherWAV
	}

	if size, ok = findChunk(in, size+size&1, "data", order); !ok {
		return l, 0, wavHeaderError(in, errors.New("no data chunk"))
	}
	switch {
	case size == 0 || isPlaceholder(size):
		size = -1
	case l.blockLength == 1:
		size -= size % int64(l.blockSize)
	}
	return l, size, nil
}

// swapped makes a converter for big-endian samples.
func swapped(convert func(dst []float32, src []byte), width int) func(dst []float32, src []byte) {
	var reversed []byte
	return func(dst []float32, src []byte) {
		reversed = append(reversed[:0], src...)
		for sample := range slices.Chunk(reversed, width) {
			slices.Reverse(sample)
		}
		convert(dst, reversed)
	}
}
