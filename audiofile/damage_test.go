package audiofile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
)

// patched returns data with a little-endian value at offset.
func patched(data []byte, offset int, value any) []byte {
	data = slices.Clone(data)
	_, _ = binary.Encode(data[offset:], binary.LittleEndian, value)
	return data
}

func chunk(id, body string) []byte {
	return slices.Concat(patched([]byte(id+"size"), 4, uint32(len(body))), []byte(body), make([]byte, len(body)%2))
}

func requireFails(t *testing.T, data []byte, message string) {
	t.Helper()
	for _, src := range bothWays(data) {
		a, err := readFrom(src)
		require.ErrorContains(t, err, message)
		named, ok := errors.AsType[*fs.PathError](err)
		require.True(t, ok)
		require.Equal(t, "clip", named.Path)
		require.Empty(t, a.Samples)
	}
}

func requireReadsAs(t *testing.T, clean, data []byte) {
	t.Helper()
	for _, src := range bothWays(data) {
		requireSame(t, mustRead(t, asStream(clean)).Samples, mustRead(t, src).Samples)
	}
}

func TestTagsAroundTheAudio(t *testing.T) {
	id3v2 := slices.Concat([]byte("ID3\x04\x00\x00\x00\x08\x00\x00"), bytes.Repeat([]byte{0xFF}, 8<<14))
	id3v1 := slices.Concat([]byte("TAGtitle"), make([]byte, 120))
	apeEdge := func(flags byte) []byte {
		return slices.Concat([]byte("APETAGEX\xD0\x07\x00\x00\x2C\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00"), []byte{flags}, make([]byte, 8))
	}
	ape := slices.Concat(apeEdge(0xA0), []byte("\x01\x00\x00\x00\x00\x00\x00\x00ab\x00c"), apeEdge(0x80))
	appended := []byte("ID3\x04\x00\x10\x00\x00\x00\x02ab3DI\x04\x00\x10\x00\x00\x00\x02")
	eachNative(t, func(t *testing.T, _ string, data []byte) {
		requireReadsAs(t, data, slices.Concat(id3v2, id3v2, data))
		for _, tags := range [][]byte{id3v1, ape, appended, slices.Concat(ape, id3v1)} {
			requireReadsAs(t, data, slices.Concat(data, tags))
		}
	})
	requireReadsAs(t, fileBytes(t, "speech.mp3"), slices.Concat(id3v2, make([]byte, 20_000), fileBytes(t, "speech.mp3")))
	requireFails(t, id3v2, "")
	requireFails(t, id3v2[:5000], "inside an ID3 tag")
}

func TestCutOffIsAnError(t *testing.T) {
	eachNative(t, func(t *testing.T, name string, data []byte) {
		if strings.HasPrefix(name, "pipe") || name == "stereo24.flac" {
			return
		}
		for _, size := range []int{len(data) / 2, len(data) * 9 / 10, len(data) - 2} {
			requireFails(t, data[:size], "cut off")
			requireFails(t, data[:size], " byte ")
		}
		for size := range 44 {
			if name != "pipe.flac" || size < 42 {
				requireFails(t, data[:size], "")
			}
		}
	})
}

func TestInputErrorIsTheCause(t *testing.T) {
	broken := errors.New("the disk is on fire")
	eachNative(t, func(t *testing.T, _ string, data []byte) {
		for _, size := range []int{0, 20, len(data) / 2} {
			_, err := readFrom(io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(broken)))
			require.ErrorIs(t, err, broken)
		}
	})
}

func TestNotAudio(t *testing.T) {
	for _, content := range []string{"", "x", "<html>404</html>", strings.Repeat("THE CAT SAT\n", 2000), "RIFF\x00\x00\x00\x00WEBPVP8 ", "#EXTM3U\na.wav\n", "\xFF\xFET\x00H\x00E\x00"} {
		_, err := readFrom(strings.NewReader(content))
		require.ErrorIs(t, err, ErrUnknownFormat)
	}
	a := melspec.Audio{Samples: []float32{1}}
	require.ErrorIs(t, LoadInto(&a, "testdata/missing.wav"), fs.ErrNotExist)
	require.Empty(t, a.Samples)
	require.ErrorContains(t, LoadInto(&a, "testdata"), "testdata")
}

// Offsets in a plain WAV header.
const channelsAt, rateAt, depthAt, sizeAt, dataAt = 22, 24, 34, 40, 44

func TestWAVAsPeopleSaveIt(t *testing.T) {
	clean := fileBytes(t, "speech.wav")
	list := chunk("LIST", "INFOISFT\x03\x00\x00\x00ab\x00")
	for _, size := range []uint32{0, 0x7FFF0000, 0x7FFFF000, 0x7FFFFFDB, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF} {
		piped := patched(clean, sizeAt, size)
		requireReadsAs(t, clean, piped)
		requireReadsAs(t, clean, slices.Concat(piped, []byte{7}))
		requireReadsAs(t, clean, slices.Concat(piped, list, chunk("id3 ", "ID3")))
	}
	requireReadsAs(t, clean, slices.Concat(clean[:12], chunk("JUNK", strings.Repeat("x", 100_001)), clean[12:]))
	requireReadsAs(t, clean, slices.Concat(clean, chunk("levl", strings.Repeat("\x01", 9000))))
	requireReadsAs(t, clean, slices.Concat(clean, make([]byte, 9000)))
	requireReadsAs(t, clean, slices.Concat(clean, []byte("\r\n")))
	requireReadsAs(t, clean, patched(clean, depthAt, uint16(12)))

	empty := patched(clean[:dataAt], sizeAt, uint32(0))
	require.Empty(t, mustRead(t, asStream(empty)).Samples)
	requireReadsAs(t, empty, slices.Concat(empty, list))
}

func TestWAVThatWouldLoseAudio(t *testing.T) {
	clean := fileBytes(t, "speech.wav")
	requireFails(t, patched(clean, sizeAt, uint32(8000)), "goes on past byte 8044")
	requireFails(t, slices.Concat(clean, clean), "a second WAV file starts at byte 32044")
	requireFails(t, patched(clean, channelsAt, uint16(0)), "zero channels")
	requireFails(t, patched(clean, channelsAt, uint16(1000)), "1000 channels")
	requireFails(t, patched(clean, rateAt, uint32(800_000)), "800000 Hz")
}

func TestStatedSizesAreOnlyClaims(t *testing.T) {
	const flacLengthAt = 21
	wav, flac := fileBytes(t, "speech.wav"), fileBytes(t, "speech.flac")
	allocated := allocatedBy(func() {
		requireFails(t, patched(wav, sizeAt, uint32(1<<28)), "cut off")
		requireFails(t, patched(wav, 16, uint32(1<<31)), "WAV header")
		requireReadsAs(t, flac, patched(flac, flacLengthAt+1, uint8(0x0F)))
		requireReadsAs(t, flac, patched(flac, flacLengthAt, uint8(0xFF)))
	})
	require.Less(t, allocated, uint64(8<<20))
}
