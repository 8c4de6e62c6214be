package audiofile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const flagsAt, granuleAt, serialAt = 5, 6, 14

func splitPages(data []byte) (pages [][]byte) {
	for len(data) > 0 {
		size := oggHeaderSize + int(data[26])
		for _, n := range data[oggHeaderSize:size] {
			size += int(n)
		}
		pages, data = append(pages, data[:size]), data[size:]
	}
	return pages
}

func sealed(page []byte) []byte { return patched(page, 22, new(oggReader).checksum(page)) }

// pageOf makes a page that holds one packet, of under 255·255 bytes.
func pageOf(sequence int, flags byte, granule int64, packet []byte) []byte {
	header := patched(slices.Concat([]byte(oggSignature), make([]byte, 22)), flagsAt, flags)
	header = patched(patched(header, granuleAt, granule), 18, uint32(sequence))
	lacing := append(bytes.Repeat([]byte{255}, len(packet)/255), byte(len(packet)%255))
	return sealed(slices.Concat(header, []byte{byte(len(lacing))}, lacing, packet))
}

func TestOggDamage(t *testing.T) {
	data := fileBytes(t, "speech.opus")
	pages := splitPages(data)
	requireFails(t, slices.Concat(pages[:len(pages)-1]...), "no page marks its end")
	requireFails(t, slices.Concat(slices.Delete(slices.Clone(pages), 3, 4)...), "number 4 and follows number 2")
	requireFails(t, patched(data, len(data)/2, ^data[len(data)/2]), "fails its CRC")
	requireFails(t, slices.Concat(data, data), "a second Ogg stream")
	pages[3] = sealed(patched(pages[3], flagsAt, uint8(oggContinued)))
	requireFails(t, slices.Concat(pages...), "does not fit the page before")
}

func TestOpusAsPeopleSaveIt(t *testing.T) {
	data := fileBytes(t, "speech.opus")
	pages := splitPages(data)
	other := sealed(patched(pages[2], serialAt, uint32(99)))
	requireReadsAs(t, data, slices.Concat(slices.Insert(slices.Clone(pages), 3, other)...))

	for i, page := range pages[2:] { // a recording that joins a broadcast late
		pages[2+i] = sealed(patched(page, granuleAt, binary.LittleEndian.Uint64(page[granuleAt:])+9_600_000))
	}
	requireReadsAs(t, data, slices.Concat(pages...))
}

func TestSplitFrames(t *testing.T) {
	for _, c := range []struct {
		packet    string
		delimited bool
		frames    []string
		rest      string
	}{
		{"\x00abc", false, []string{"abc"}, ""},
		{"\x00\x02abc", true, []string{"ab"}, "c"},
		{"\x01abcd", false, []string{"ab", "cd"}, ""},
		{"\x01\x01abcd", true, []string{"a", "b"}, "cd"},
		{"\x02\x00abc", false, []string{"", "abc"}, ""},
		{"\x02\x01\x02abcd", true, []string{"a", "bc"}, "d"},
		{"\x03\x43\x02abc..", false, []string{"a", "b", "c"}, ""},
		{"\x03\xC2\x01\x02\x01abc.d", true, []string{"ab", "c"}, "d"},
		{"\x01abc", false, nil, ""},
		{"\x02\x05abc", false, nil, ""},
		{"\x00\xFC", true, nil, ""},
	} {
		frames, rest, err := splitFrames(nil, []byte(c.packet), c.delimited)
		var got []string
		for _, frame := range frames {
			got = append(got, string(frame))
		}
		require.Equal(t, c.frames, got, "%q", c.packet)
		require.Equal(t, c.rest, string(rest))
		require.Equal(t, c.frames == nil, err != nil)
	}
}

func TestEmptyFramesOfAnyMode(t *testing.T) {
	head := splitPages(fileBytes(t, "stereo.opus"))[0][oggHeaderSize+1:]
	rapid.Check(t, func(t *rapid.T) {
		first := append([]byte{rapid.Byte().Draw(t, "first") &^ 3}, "any bytes are audio"...)
		empty := []byte{rapid.Byte().Draw(t, "empty") &^ 3}
		a := mustRead(t, bytes.NewReader(opusFile(patched(head, 10, uint16(0)), first, empty, first)))
		require.Len(t, a.Samples, 2*(2*opusDuration(first)+opusDuration(empty)))
	})
}

func opusFile(head []byte, packets ...[]byte) []byte {
	data := slices.Concat(pageOf(0, 2, 0, head), pageOf(1, 0, 0, []byte("OpusTags")))
	var granule int64
	for i, packet := range packets {
		granule += int64(opusDuration(packet))
		data = append(data, pageOf(2+i, oggLast*byte((i+1)/len(packets)), granule, packet)...)
	}
	return data
}
