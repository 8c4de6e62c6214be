package audiofile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/melspec-go/melspec/internal/source"
)

// A foreignFormat is one that ffmpeg reads. As an error it asks for that.
type foreignFormat struct {
	name string
	// demuxer is forced on ffmpeg, so that no input can pass for a playlist and make it open other files.
	demuxer string
	// check, if not nil, finds the damage that ffmpeg would pass over without a word.
	// Its input is seekable and stands at the start of the format.
	check func(in *source.Buffer) error
}

func (f *foreignFormat) Error() string { return f.name + " is not decoded in Go" }

var (
	mpegLayer2 = &foreignFormat{name: "MPEG audio of Layer I or II", demuxer: "mp3", check: checkLayer2}
)

// foreignFormats are known by a sign at byte 0 and, for some, another further on.
var foreignFormats = [...]struct {
	sign      string
	offset    int
	laterSign string
	foreignFormat
}{
	{"riff\x2E\x91\xCF\x11", 0, "", foreignFormat{"Wave64", "w64", checkWave64}},
	{"caff", 0, "", foreignFormat{"CAF", "caf", checkCAF}},
	{"", 4, "ftyp", foreignFormat{"MP4/M4A", "mov", nil}},
	{"\x1A\x45\xDF\xA3", 0, "", foreignFormat{"Matroska/WebM", "matroska", nil}},
	{"\x30\x26\xB2\x75\x8E\x66\xCF\x11", 0, "", foreignFormat{"WMA", "asf", nil}},
	{"\xFF\xF1", 0, "", foreignFormat{"AAC", "aac", nil}},
	{"\xFF\xF9", 0, "", foreignFormat{"AAC", "aac", nil}},
	{"\xFF\xF0", 0, "", foreignFormat{"AAC", "aac", nil}},
	{"\xFF\xF8", 0, "", foreignFormat{"AAC", "aac", nil}},
	{"\x0B\x77", 0, "", foreignFormat{"AC-3", "ac3", nil}},
	{"\x7F\xFE\x80\x01", 0, "", foreignFormat{"DTS", "dts", nil}},
	{"#!AMR", 0, "", foreignFormat{"AMR", "amr", nil}},
	{"wvpk", 0, "", foreignFormat{"WavPack", "wv", nil}},
	{"MAC ", 0, "", foreignFormat{"Monkey's Audio", "ape", nil}},
	{"TTA1", 0, "", foreignFormat{"True Audio", "tta", nil}},
	{"tBaK", 0, "", foreignFormat{"TAK", "tak", nil}},
	{"ajkg", 0, "", foreignFormat{"Shorten", "shn", nil}},
	{"MPCK", 0, "", foreignFormat{"Musepack", "mpc8", nil}},
	{"DSD ", 0, "", foreignFormat{"DSF", "dsf", nil}},
	{"Creative Voice File", 0, "", foreignFormat{"VOC", "voc", nil}},
	{".RMF", 0, "", foreignFormat{"RealMedia", "rm", nil}},
	{"FLV\x01", 0, "", foreignFormat{"FLV", "flv", nil}},
	{"RIFF", 8, "AVI ", foreignFormat{"AVI", "avi", nil}},
	{"\x00\x00\x01\xBA", 0, "", foreignFormat{"MPEG program stream", "mpeg", nil}},
	{"\x47\x40", 188, "\x47", foreignFormat{"MPEG transport stream", "mpegts", nil}},
}

func recogniseForeign(head []byte) *foreignFormat {
	for i := range foreignFormats {
		if f := &foreignFormats[i]; hasAt(head, 0, f.sign) && hasAt(head, f.offset, f.laterSign) {
			return &f.foreignFormat
		}
	}
	return nil
}

const oggVorbis = "Ogg Vorbis"

// recogniseOgg names an Ogg stream other than Opus by its first packet.
func recogniseOgg(packet []byte) *foreignFormat {
	format := &foreignFormat{name: "Ogg", demuxer: "ogg", check: checkOgg}
	switch {
	case hasAt(packet, 0, "\x01vorbis"):
		format.name = oggVorbis
	case hasAt(packet, 0, "\x7FFLAC"):
		format.name = "Ogg FLAC"
	case hasAt(packet, 0, "Speex"):
		format.name = "Ogg Speex"
	}
	return format
}

// unendShortVorbis works round ffmpeg 5, which trims Vorbis wrongly when all the audio is in one page, as that of
// a single word is. For such a file it returns a copy with no end mark, which ffmpeg leaves untrimmed, and the length.
func unendShortVorbis(in *source.Buffer) (content []byte, length int64) {
	const maxSize = 16 << 20 // headers can hold pictures
	var ogg oggReader
	if in.SeekTo(0) != nil {
		return nil, 0
	}
	for ogg.reset(in); ogg.granule <= 0; {
		if ogg.nextPage() != nil {
			return nil, 0
		}
	}
	size := in.Offset()
	if ogg.flags&oggLast == 0 || size > maxSize || in.SeekTo(0) != nil {
		return nil, 0
	}
	content = make([]byte, size)
	if _, err := io.ReadFull(in, content); err != nil {
		return nil, 0
	}
	page := content[ogg.offset:]
	page[5] &^= oggLast
	binary.LittleEndian.PutUint32(page[22:], ogg.checksum(page))
	return content, ogg.granule
}

func checkOgg(in *source.Buffer) error {
	var ogg oggReader
	for ogg.reset(in); ; {
		if err := ogg.nextPage(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// checkSize fails if fewer than size bytes follow the input's offset.
func checkSize(in *source.Buffer, size int64) error {
	if size > in.Size()-in.Offset() {
		return fmt.Errorf("cut off at byte %d, %d bytes short of its stated size: %w",
			in.Size(), size-(in.Size()-in.Offset()), io.ErrUnexpectedEOF)
	}
	return nil
}

// checkChunks checks that the chunk with the audio is whole.
func checkChunks(order binary.ByteOrder, format, data string) func(*source.Buffer) error {
	return func(in *source.Buffer) error {
		_ = in.SeekTo(in.Offset() + formHeaderSize)
		if size, err := readChunks(in, order, format, data, func([]byte) error { return nil }); err == nil && !isPlaceholder(size) {
			return checkSize(in, size)
		}
		return nil
	}
}

func checkCAF(in *source.Buffer) error {
	for skip := int64(8); in.SeekTo(in.Offset()+skip) == nil && len(in.Peek(12)) >= 12; {
		size := int64(binary.BigEndian.Uint64(in.Peek(12)[4:]))
		if size < 0 { // written through a pipe
			break
		}
		skip = 12 + min(size, 1<<62)
		if err := checkSize(in, skip); err != nil {
			return err
		}
	}
	return nil
}

func checkAU(in *source.Buffer) error {
	if h := in.Peek(12); len(h) >= 12 && !isPlaceholder(int64(binary.BigEndian.Uint32(h[8:]))) {
		return checkSize(in, int64(binary.BigEndian.Uint32(h[4:]))+int64(binary.BigEndian.Uint32(h[8:])))
	}
	return nil
}

func checkWave64(in *source.Buffer) error {
	if h := in.Peek(24); len(h) >= 24 && h[23] == 0 { // a pipe's placeholder fills the top byte
		return checkSize(in, int64(binary.LittleEndian.Uint64(h[16:])))
	}
	return nil
}

// checkLayer2 follows the frames of Layer II (ISO 11172-3 and 13818-3) for as long as each leads to the next.
func checkLayer2(in *source.Buffer) error {
	for h := in.Peek(3); len(h) >= 3 && h[0] == 0xFF && h[1]&0xF6 == 0xF4; h = in.Peek(3) {
		version := h[1] >> 3 & 1
		kbps := [2][16]int64{
			{1: 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
			{1: 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
		}[version][h[2]>>4]
		rate := [4]int64{22050, 24000, 16000}[h[2]>>2&3] << version
		if kbps == 0 || rate == 0 {
			break
		}
		size := 144_000*kbps/rate + int64(h[2]>>1&1)
		if err := checkSize(in, size); err != nil {
			return err
		}
		if err := in.SeekTo(in.Offset() + size); err != nil {
			return err
		}
	}
	return nil
}
