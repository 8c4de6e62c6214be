package mp3

import (
	"bytes"

	"github.com/melspec-go/melspec/internal/source"
)

const (
	// runLength is how many frames in a row show that audio starts amid other bytes.
	runLength = 2
	// lookahead is enough bytes to see such a run.
	lookahead = maxFrameSize
	// maxLeadingJunk is how many unknown bytes may precede the first frame; mpg123 allows as many.
	maxLeadingJunk = 64 << 10
)

// An input is the bytes of a stream. A read error looks like their end, and stays in Err.
type input struct{ *source.Buffer }

// peek returns the next n bytes, or fewer at the end. They last until the next peek or seek.
func (in input) peek(n int) []byte {
	b := in.Peek(n)
	return b[:min(n, len(b))]
}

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
		tagStart, whole := in.SkipTag(lost)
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
