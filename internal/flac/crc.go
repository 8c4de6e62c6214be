package flac

import (
	"encoding/binary"
	"math/bits"
)

var crc8Table = func() (table [256]byte) {
	for i := range table {
		crc := byte(i)
		for range 8 {
			crc = crc<<1 ^ crc>>7*0x07 // x⁸+x²+x+1
		}
		table[i] = crc
	}
	return table
}()

// passesCRC8 checks a frame header that ends in its CRC.
func passesCRC8(header []byte) bool {
	var crc byte
	for _, b := range header {
		crc = crc8Table[crc^b]
	}
	return crc == 0
}

// passesCRC16 checks a frame that ends in its CRC.
func (d *Decoder) passesCRC16(frame []byte) bool {
	return isCRC16Multiple(d.kernels.FoldCRC16(&d.crcScratch, frame))
}

// isCRC16Multiple reports whether x¹⁶+x¹⁵+x²+1 divides the polynomial whose coefficients are the bits of frame.
//
// That polynomial is (x+1)(x¹⁵+x+1). The first factor divides whatever has an even number of ones.
// Modulo the second, x¹⁵ = x+1 and so x⁶⁰ = x⁴+1, which folds in seven bytes a step without a table.
func isCRC16Multiple(frame []byte) bool {
	var rest, parity uint64
	fold := func(next uint64) {
		top := rest >> 4
		rest = (rest&15<<56 ^ next) ^ (top ^ top<<4)
		parity ^= next
	}
	i := 0
	for ; i+8 <= len(frame); i += 7 {
		fold(binary.BigEndian.Uint64(frame[i:i+8]) >> 8)
	}
	var tail [8]byte // zeros at the end multiply by a power of x, which keeps divisibility as it is
	copy(tail[1:], frame[i:])
	fold(binary.BigEndian.Uint64(tail[:]))
	for top := rest >> 15; top != 0; top = rest >> 15 {
		rest = rest&(1<<15-1) ^ top ^ top<<1
	}
	return rest == 0 && bits.OnesCount64(parity)%2 == 0
}
