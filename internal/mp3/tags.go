package mp3

import (
	"bytes"
	"encoding/binary"

	"github.com/melspec-go/melspec/internal/source"
)

const (
	apeMagic      = "APETAGEX"
	apeHeaderSize = 32 // the footer's too
	id3v1Size     = 128
	id3v1PlusSize = 227 // the "TAG+" block that may precede an ID3v1 tag

	// runLength is how many frames in a row show that audio starts amid other bytes.
	runLength = 2
	// lookahead is enough bytes to see such a run, or any tag's signature.
	lookahead = maxFrameSize
	// maxLeadingJunk is how many unknown bytes may precede the first frame; mpg123 allows as many.
	maxLeadingJunk = 64 << 10
)

// An input is the bytes of a stream. A read error looks like their end, and stays in Err.
type input struct{ *source.Buffer }

// peek returns the next n bytes, or fewer at the end. They last until the next peek or skip.
func (in input) peek(n int) []byte {
	b := in.Peek(n)
	return b[:min(n, len(b))]
}

// skip passes over n bytes and reports whether there were as many.
func (in input) skip(n int64) bool { return in.SeekTo(in.Offset()+n) == nil }

// A gap describes the bytes between two frames, or before the first or after the last.
type gap struct {
	start int64
	// junk is the offset of the first byte that belongs to no tag and is not
	// zero padding, or -1.
	junk int64
	// tagged is whether the gap holds a tag.
	tagged bool
	// brokenSummary is whether the junk holds a Xing header, whose frame must then be damaged.
	brokenSummary bool
}

// skipGap moves to the next frame or the end of the input. It gives up after
// maxJunk unknown bytes in a row.
func (in input) skipGap(maxJunk int64) (gap, error) {
	g := gap{start: in.Offset(), junk: -1}
	lost := false // whether there is junk since the last frame or tag
	for {
		if _, ok := parseHeader(in.peek(headerSize)); ok && !lost {
			return g, nil
		}
		b := in.peek(lookahead)
		if len(b) == 0 || startsRun(b, runLength) {
			return g, nil
		}
		start := in.Offset()
		tagStart, whole := in.skipTag(b, lost)
		switch {
		case !whole:
			return g, errorAt(ErrTruncated, in.Offset(), "the file ends inside the tag that starts at byte %d", start)
		case in.Offset() > start:
			if g.junk >= tagStart && tagStart >= g.start {
				g.junk, g.brokenSummary = -1, false
			}
			g.tagged, lost = true, false
		case lost && start-g.junk >= maxJunk:
			return g, errorAt(ErrCorrupt, g.junk, "no frame in the next %d bytes", maxJunk)
		default:
			if lost = lost || b[0] != 0; lost && g.junk < 0 {
				g.junk = start
			}
			g.brokenSummary = g.brokenSummary || hasPrefix(b, "Xing\x00\x00\x00") || hasPrefix(b, "Info\x00\x00\x00")
			in.Discard(dullBytes(b))
		}
	}
}

// dullBytes counts the first byte of b and the zeros that follow it.
func dullBytes(b []byte) int { return len(b) - len(bytes.TrimLeft(b[1:], "\x00")) }

// skipTag passes over the tag at the start of b, the upcoming bytes, if there
// is one. It returns where the tag began, which for an APE tag without a
// header is before the footer that gives it away. When lost amid junk, it
// ignores ID3v1, whose three letters prove too little.
func (in input) skipTag(b []byte, lost bool) (start int64, whole bool) {
	start = in.Offset()
	switch {
	case hasPrefix(b, "ID3"):
		return start, in.SkipID3() == nil
	case hasPrefix(b, apeMagic) && len(b) >= apeHeaderSize:
		size := int64(binary.LittleEndian.Uint32(b[12:])) // of the items and the footer
		if isHeader := b[23]&0x20 != 0; isHeader {
			return start, in.skip(apeHeaderSize + size)
		}
		return start + apeHeaderSize - size, in.skip(apeHeaderSize)
	case hasPrefix(b, "LYRICSBEGIN"):
		return start, in.skipLyrics()
	case lost:
	case hasPrefix(b, "TAG+") && len(b) > id3v1PlusSize && hasPrefix(b[id3v1PlusSize:], "TAG"):
		in.skip(id3v1PlusSize)
	case hasPrefix(b, "TAG"):
		in.skip(id3v1Size) // some taggers write it short, and it is too small to hide audio
	}
	return start, true
}

// skipLyrics passes over a Lyrics3 tag, which gives its size only at its end.
func (in input) skipLyrics() bool {
	const endSize = len("LYRICSEND")
	for in.skip(1) {
		if b := in.peek(endSize); hasPrefix(b, "LYRICSEND") || hasPrefix(b, "LYRICS200") {
			return in.skip(int64(endSize))
		}
	}
	return false
}
