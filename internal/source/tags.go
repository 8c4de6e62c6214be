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

// TrimTags cuts an ID3v1 tag, and then an APE tag, off the end of b.
func TrimTags(b []byte) []byte {
	const id3Size, apeFooterSize, apeHasHeader = 128, 32, 0x80
	// Three letters alone turn up in audio, so the tag's year must look like one too.
	if tag := b[max(len(b)-id3Size, 0):]; len(tag) == id3Size && string(tag[:3]) == "TAG" &&
		len(bytes.Trim(tag[93:97], "0123456789 \x00")) == 0 {
		b = b[:len(b)-id3Size]
	}
	if footer := b[max(len(b)-apeFooterSize, 0):]; len(footer) == apeFooterSize && string(footer[:8]) == "APETAGEX" {
		size := int64(binary.LittleEndian.Uint32(footer[12:]))
		if footer[23]&apeHasHeader != 0 {
			size += apeFooterSize
		}
		b = b[:max(int64(len(b))-size, 0)]
	}
	return b
}

// SkipID3 passes over the ID3v2 tags at the current offset.
func (b *Buffer) SkipID3() error {
	const headerLength, hasFooter = 10, 0x10
	for {
		h := b.Peek(headerLength)
		if len(h) < headerLength || string(h[:3]) != "ID3" || h[3] > 4 || h[6]|h[7]|h[8]|h[9] >= 0x80 {
			return nil
		}
		size := headerLength + (int64(h[6])<<21 | int64(h[7])<<14 | int64(h[8])<<7 | int64(h[9]))
		if h[5]&hasFooter != 0 {
			size += headerLength
		}
		if err := b.SeekTo(b.Offset() + size); err != nil {
			return err
		}
	}
}
