package flac

import (
	"encoding/binary"
	"math/bits"
)

// bitReader reads bits from the top of each byte down. Past the end of data it gives zeros,
// so callers check overrun once, after a run of reads.
type bitReader struct {
	data []byte
	pos  int // in bits
}

// windowBits is how many bits of a window, or of a refilled word, are sure to be data.
const windowBits = 56

func (r *bitReader) overrun() bool { return r.pos > 8*len(r.data) }

// window returns the next bits at the top of a word.
func (r *bitReader) window() uint64 {
	rest := r.data[min(r.pos>>3, len(r.data)):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return binary.BigEndian.Uint64(rest) << (r.pos & 7)
}

// unsigned reads n bits, at most 31.
func (r *bitReader) unsigned(n int) int {
	w := r.window()
	r.pos += n
	return int(w >> uint(64-n))
}

// signed reads an n-bit two's complement number, of at most 33 bits.
func (r *bitReader) signed(n int) int64 {
	if n == 0 {
		return 0
	}
	w := r.window()
	r.pos += n
	return int64(w) >> uint(64-n)
}

// unary counts the zeros before the next one.
func (r *bitReader) unary() int {
	start := r.pos
	for !r.overrun() {
		if zeros := bits.LeadingZeros64(r.window()); zeros < windowBits {
			r.pos += zeros + 1
			break
		}
		r.pos += windowBits
	}
	return r.pos - start - 1
}

// skipFooter passes over the end of a frame: the padding to a whole byte, and the CRC.
func (r *bitReader) skipFooter() { r.pos = roundUp(r.pos, 8) + 16 }
