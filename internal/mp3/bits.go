package mp3

import "encoding/binary"

// bitBufferSize is a power of two that holds a full reservoir and the largest frame.
const bitBufferSize = 8192

// A bitBuffer can be read at any bit position without a bounds check: positions
// wrap, so corrupt data reads stale bytes until its overrun is noticed.
type bitBuffer [bitBufferSize + 8]byte

// window returns at least 57 bits from position on, the first in the top bit.
func (b *bitBuffer) window(position uint) uint64 {
	i := position >> 3 % bitBufferSize
	return binary.BigEndian.Uint64(b[i:i+8:i+8]) << (position & 7)
}

type bitReader struct {
	buffer   *bitBuffer
	position uint
}

// read takes n bits, from 0 to 31.
func (r *bitReader) read(n uint) int {
	w := r.buffer.window(r.position)
	r.position += n
	return int(w >> 1 >> (^n & 63))
}

func (r *bitReader) flag() bool { return r.read(1) == 1 }
