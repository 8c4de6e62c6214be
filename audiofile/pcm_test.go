package audiofile

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
)

// Offsets in a plain WAV header.
const channelsAt, rateAt, blockSizeAt, depthAt, sizeAt, dataAt = 22, 24, 32, 34, 40, 44

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func TestWAVAsPeopleSaveIt(t *testing.T) {
	clean := fileBytes(t, "speech.wav")
	list := chunk("LIST", "INFOISFT\x03\x00\x00\x00ab\x00")
	for _, size := range []uint32{0, 8000, 31_000, 999_999_999, 1 << 30, 2e9, 0x7FFF0000, 0x7FFFF000, 0x7FFFFFDB, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF} {
		stale := patched(clean, sizeAt, size)
		requireReadsAs(t, clean, stale)
		requireReadsAs(t, clean, slices.Concat(stale, []byte{7}))
		requireReadsAs(t, clean, slices.Concat(stale, list, chunk("id3 ", "ID3")))
	}
	for _, after := range [][]byte{
		chunk("levl", strings.Repeat("\x01", 9000)), list[:14], make([]byte, 9000), []byte("\r\n"),
		bytes.Repeat([]byte("<p>a line of text</p>\n"), 300), randomBytes(1000),
	} {
		requireReadsAs(t, clean, slices.Concat(clean, after))
	}
	for _, before := range [][]byte{
		chunk("JUNK", strings.Repeat("x", 100_001)), chunk("JUNK", "odd")[:11], patched(list, 4, uint32(6)),
	} {
		requireReadsAs(t, clean, slices.Concat(clean[:36], before, clean[36:]))
	}
	requireReadsAs(t, clean, slices.Concat(clean[:12], clean[36:], clean[12:36]))
	requireReadsAs(t, clean, patched(clean, depthAt, uint16(12)))
	requireReadsAs(t, clean, patched(clean, blockSizeAt, uint16(1)))

	empty := patched(clean[:dataAt], sizeAt, uint32(0))
	require.Empty(t, mustRead(t, asStream(empty)).Samples)
	requireReadsAs(t, empty, slices.Concat(empty, list))
}

func TestMuchNoiseAfterAWAVIsListed(t *testing.T) {
	a, repairs, err := mendedFrom(Options{}, bytes.NewReader(slices.Concat(fileBytes(t, "speech.wav"), randomBytes(9000))))
	require.NoError(t, err)
	require.Len(t, a.Samples, 16000)
	require.Len(t, repairs, 1)
	require.Contains(t, repairs[0].Cause, "after byte 32044")
}

func TestWAVOf24BitsInFourBytes(t *testing.T) {
	clean := fileBytes(t, "s24_extensible.wav")
	samples := mustRead(t, asStream(clean)).Samples
	header := patched(patched(fileBytes(t, "speech.wav")[:dataAt], blockSizeAt, [2]uint16{4, 24}), sizeAt, uint32(0))
	for name, store := range map[string]func(x float32) any{
		"under the sign": func(x float32) any { return int32(x * (1 << 23)) },
		"under zeros":    func(x float32) any { return int32(x*(1<<23)) & 0xFFFFFF },
		"at the top":     func(x float32) any { return int32(x*(1<<23)) << 8 },
		"as floats":      func(x float32) any { return x },
	} {
		data := slices.Concat(header, make([]byte, 4*5000))
		for _, x := range samples {
			data = append(data, patched(make([]byte, 4), 0, store(x))...)
		}
		require.True(t, slices.Equal(samples, mustRead(t, asStream(data)).Samples[5000:]), name)
	}
}

func TestJoinedFiles(t *testing.T) {
	for _, name := range []string{"speech.wav", "u8.wav", "ima.wav", "mono.aiff", "mono.au", "mono.sph", "speech.flac", "speech.mp3", "stereo.opus"} {
		t.Run(name, func(t *testing.T) {
			data := fileBytes(t, name)
			want := slices.Repeat(mustRead(t, asStream(data)).Samples, 3)
			joined := slices.Concat(data, data, []byte("TAG"), make([]byte, 125), data)
			requireSame(t, want, mustRead(t, asStream(joined)).Samples)

			r, err := NewReader(bytes.NewReader(joined), "clip")
			require.NoError(t, err)
			defer r.Close()
			channels := r.Info().Channels
			require.EqualValues(t, len(want)/channels, r.Info().Length)
			for _, start := range []int{len(want) / channels * 7 / 10, len(want) / channels / 3} {
				var a melspec.Audio
				require.NoError(t, r.SelectRange(int64(start), -1))
				require.NoError(t, r.ReadAll(&a))
				requireSame(t, want[start*channels:], a.Samples)
			}
		})
	}
}

func TestPCMThatCannotBeRead(t *testing.T) {
	clean, sphere := fileBytes(t, "speech.wav"), fileBytes(t, "mono.sph")
	requireFails(t, slices.Concat(clean, fileBytes(t, "u8.wav")), "a second WAV file starts at byte 32044")
	requireFails(t, patched(clean, channelsAt, uint16(0)), "zero channels")
	requireFails(t, patched(clean, channelsAt, uint16(1000)), "1000 channels")
	requireFails(t, patched(clean, rateAt, uint32(800_000)), "800000 Hz")
	requireFails(t, patched(clean, 20, uint16(0x40)), "G.721")
	requireFails(t, bytes.Replace(sphere, []byte("-s3 pcm"), []byte("-s27 ulaw,embedded-shorten-v2.00"), 1), "sph2pipe")
	requireFails(t, patched(fileBytes(t, "mono.au"), 20, uint32(0)), "0 channels")
}
