package source

import (
	"bytes"
	"encoding/binary"
)

// TagSignLength is how many bytes StartsTag needs.
const TagSignLength = 11

// StartsTag reports whether b begins with one of the tags that programs append to audio of any format.
func StartsTag(b []byte) bool {
	for _, sign := range [...]string{"TAG", "ID3", "APETAGEX", "LYRICSBEGIN"} {
		if bytes.HasPrefix(b, []byte(sign)) {
			return true
		}
	}
	return false
}

// TagsSize returns the size of the tags at the end of tail: an ID3v1 tag, and before it an APE or ID3v2 tag.
// The last two state their size in a footer, so it can be more than len(tail).
func TagsSize(tail []byte) (size int64) {
	const id3v1Size, apeFooterSize, apeHasHeader = 128, 32, 0x80
	last := func(n int, sign string) ([]byte, bool) {
		b := tail[max(len(tail)-n, 0):]
		return b, len(b) == n && bytes.HasPrefix(b, []byte(sign))
	}
	// Three letters alone turn up in audio, so the tag's year must look like one too.
	if tag, ok := last(id3v1Size, "TAG"); ok && len(bytes.Trim(tag[93:97], "0123456789 \x00")) == 0 {
		size, tail = id3v1Size, tail[:len(tail)-id3v1Size]
	}
	if footer, ok := last(apeFooterSize, "APETAGEX"); ok {
		size += int64(binary.LittleEndian.Uint32(footer[12:]))
		if footer[23]&apeHasHeader != 0 {
			size += apeFooterSize
		}
	} else if footer, ok := last(id3HeaderSize, "3DI\x04\x00"); ok {
		size += id3Size(footer)
	}
	return size
}

const id3HeaderSize = 10

// id3Size returns the size of a whole ID3v2 tag from its header or footer, or 0 if that is neither.
func id3Size(h []byte) int64 {
	if h[3] > 4 || h[6]|h[7]|h[8]|h[9] >= 0x80 {
		return 0
	}
	footers := int64(h[5] >> 4 & 1)
	return (1+footers)*id3HeaderSize + (int64(h[6])<<21 | int64(h[7])<<14 | int64(h[8])<<7 | int64(h[9]))
}

// SkipID3 passes over the ID3v2 tags at the current offset.
func (b *Buffer) SkipID3() error {
	for {
		h := b.Peek(id3HeaderSize)
		if len(h) < id3HeaderSize || string(h[:3]) != "ID3" || id3Size(h) == 0 {
			return nil
		}
		if err := b.SeekTo(b.Offset() + id3Size(h)); err != nil {
			return err
		}
	}
}
