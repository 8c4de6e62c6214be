package audiofile

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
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

func TestOpusPacketWhoseFramesDoNotFit(t *testing.T) {
	for _, name := range []string{"speech.opus", "six.opus"} {
		head := splitPages(fileBytes(t, name))[0][oggHeaderSize+1:]
		for _, packet := range []string{"\x01abc", "\x02\x05abc", "\x03\x42\x09abc"} {
			requireFails(t, opusFile(head, []byte(packet)), "is corrupt")
		}
	}
}

func TestOpusOwesNothingToTheFileBefore(t *testing.T) {
	const room = 2 * 2880 // for the longest frame, in stereo
	frame := rapid.Custom(func(t *rapid.T) []byte {
		packet := rapid.SliceOfN(rapid.Byte(), 1, 100).Draw(t, "packet")
		packet[0] &^= 3
		return packet
	})
	rapid.Check(t, func(t *rapid.T) {
		coupled := rapid.IntRange(0, 1).Draw(t, "coupled")
		layout := opusLayout{rate: opusClock, channels: 1 + coupled, streams: 1, coupled: coupled, mapping: [255]byte{0, byte(coupled)}}
		decode := func(d *packetDecoder, packets [][]byte) []float32 {
			require.NoError(t, d.reset(layout))
			samples := make([]float32, room*len(packets))
			for i, packet := range packets {
				require.NoError(t, d.decode(samples[room*i:], packet))
			}
			return samples
		}
		var used, fresh packetDecoder
		decode(&used, rapid.SliceOfN(frame, 1, 4).Draw(t, "before"))
		packets := rapid.SliceOfN(frame, 1, 4).Draw(t, "packets")
		requireSame(t, decode(&fresh, packets), decode(&used, packets))
	})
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

func TestOpusStreamLimit(t *testing.T) {
	// Each stream is stereo, and has a packet of 120 ms: two SILK frames of three bytes.
	file := func(streams int) []byte {
		head := patched(splitPages(fileBytes(t, "six.opus"))[0][oggHeaderSize+1:][:18], 9, uint8(2*streams))
		head = append(patched(head, 12, uint32(opusClock)), 255, byte(streams), byte(streams))
		for channel := range 2 * streams {
			head = append(head, byte(channel))
		}
		return opusFile(head, []byte(strings.Repeat("\x5D\x03abcdef", streams-1)+"\x5Dabcdef"))
	}
	exercise(t, file(maxOpusStreams), 0)
	require.Equal(t, 2*maxOpusStreams, mustRead(t, bytes.NewReader(file(maxOpusStreams))).Channels)
	requireFails(t, file(maxOpusStreams+1), "65 streams")
}
