package mp3

import (
	"errors"
	"math"
	"math/bits"
	"sync"
)

const (
	// rootBits is how many bits the first lookup of a pair takes. Longer codes need a second.
	rootBits = 9
	// quadBits is the longest code for four lines, with their signs.
	quadBits = 10
	// escape is the magnitude that more bits may extend.
	escape       = 15
	maxMagnitude = escape + 1<<13 - 1
)

// A pairEntry is what a table says of the bits that index it. From the low
// byte up it holds the length with signs, the length without, x and y.
// With linkFlag it holds the second lookup's width, nothing, and its offset.
type pairEntry uint32

const (
	linkFlag   pairEntry = 1 << 7
	escapeFlag pairEntry = 1 << 6
)

type pairTable struct {
	root [1 << rootBits]pairEntry
	deep []pairEntry
}

// A quadEntry holds four signed values in two bits each, the first lowest, and their length in bits.
type quadEntry struct{ values, length uint8 }

// codebooks holds the lookup tables for all spectral data.
type codebooks struct {
	pairs [32]*pairTable // nil where the standard defines no codes
	quads [2][1 << quadBits]quadEntry
	// quadLines expands quadEntry.values.
	quadLines [256][4]float32
	// powers holds the bits of float32(i^(4/3)).
	powers [maxMagnitude + 1]uint32
}

var sharedCodebooks = sync.OnceValue(func() *codebooks {
	c := new(codebooks)
	for i := range c.pairs {
		if i < len(pairCodes) && pairCodes[i] != nil {
			c.pairs[i] = newPairTable(pairCodes[i], escapeBits[i] > 0)
		} else if escapeBits[i] > 0 {
			c.pairs[i] = c.pairs[i-1]
		}
	}
	for magnitudes, code := range quadCodes {
		addQuad(&c.quads[0], code, magnitudes)
		addQuad(&c.quads[1], codeword(31-magnitudes), magnitudes)
	}
	for values := range c.quadLines {
		for i := range 4 {
			c.quadLines[values][i] = [4]float32{0, 1, 0, -1}[values>>(2*i)&3]
		}
	}
	for i := range c.powers {
		c.powers[i] = math.Float32bits(float32(float64(i) * math.Cbrt(float64(i))))
	}
	return c
})

func (c codeword) length() int { return bits.Len32(uint32(c)) - 1 }
func (c codeword) value() int  { return int(c) - 1<<c.length() }

// fill sets every entry of a table indexed by width bits that starts with the given bits.
func fill[T any](table []T, width, value, length int, entry T) {
	for i := range 1 << (width - length) {
		table[value<<(width-length)+i] = entry
	}
}

func newPairTable(codes [][]codeword, escapes bool) *pairTable {
	t := new(pairTable)
	var widths [1 << rootBits]int
	for _, row := range codes {
		for _, code := range row {
			if extra := code.length() - rootBits; extra > 0 {
				widths[code.value()>>extra] = max(widths[code.value()>>extra], extra)
			}
		}
	}
	for prefix, width := range widths {
		if width > 0 {
			t.root[prefix] = linkFlag | pairEntry(width|len(t.deep)<<16)
			t.deep = append(t.deep, make([]pairEntry, 1<<width)...)
		}
	}
	for x, row := range codes {
		for y, code := range row {
			length, value := code.length(), code.value()
			entry := pairEntry(length + min(x, 1) + min(y, 1) | length<<8 | x<<16 | y<<24)
			if escapes && max(x, y) == escape {
				entry |= escapeFlag
			}
			if extra := length - rootBits; extra > 0 {
				prefix := value >> extra
				fill(t.deep[t.root[prefix]>>16:], widths[prefix], value-prefix<<extra, extra, entry)
			} else {
				fill(t.root[:], rootBits, value, length, entry)
			}
		}
	}
	return t
}

// addQuad enters a code once for each choice of the signs that follow it.
func addQuad(table *[1 << quadBits]quadEntry, code codeword, magnitudes int) {
	count := bits.OnesCount(uint(magnitudes))
	for signs := range 1 << count {
		entry, left := quadEntry{length: uint8(code.length() + count)}, count
		for i := range 4 {
			if magnitudes&(8>>i) != 0 {
				left--
				entry.values |= uint8(1|signs>>left&1<<1) << (2 * i)
			}
		}
		fill(table[:], quadBits, code.value()<<count|signs, int(entry.length), entry)
	}
}

// codedLines holds a granule's lines in coded order, raised to the power 4/3 but not yet scaled.
type codedLines [granuleSize]float32

// decode reads the lines that lie between two bit positions and returns their
// number. Those above are zero, and are not written. It also reports whether
// the bits ran out inside a code, at the cost of a line.
func (c *codebooks) decode(dst *codedLines, g *granule, data *bitBuffer, position, end uint) (count int, cut bool, err error) {
	for region, regionEnd := range g.regionEnds {
		lines, table := dst[count:regionEnd], g.pairTables[region]
		count = regionEnd
		switch {
		case c.pairs[table] != nil:
			position = c.decodePairs(lines, table, data, position)
		case table == 0 || len(lines) == 0:
			clear(lines)
		default:
			return 0, false, errors.New("a granule selects a Huffman table that does not exist")
		}
	}
	if position > end {
		return 0, false, errors.New("a granule's codes run past its end")
	}
	more, cut := c.decodeQuads(dst[count:], g.quadTable, data, position, end)
	return count + more, cut, nil
}

const signBit = 1 << 31

// decodePairs fills dst and returns the position after its codes.
func (c *codebooks) decodePairs(dst []float32, table int, data *bitBuffer, position uint) uint {
	t, extra := c.pairs[table], uint(escapeBits[table])
	// A pair takes at most 47 bits, so what is left of its window indexes the
	// next lookup, which then need not wait for the next window to load.
	ahead := data.window(position)
	for i := 1; i < len(dst); i += 2 {
		e := t.root[ahead>>(64-rootBits)]
		w := data.window(position)
		if e&(linkFlag|escapeFlag) != 0 {
			if e&linkFlag != 0 {
				e = t.deep[uint64(e>>16)+w<<rootBits>>(-e&63)]
			}
			if e&escapeFlag != 0 {
				length := uint(e >> 8 & 63)
				dst[i-1], length = c.escaped(w, length, uint(e>>16&15), extra)
				dst[i], length = c.escaped(w, length, uint(e>>24), extra)
				ahead, position = w<<(length&63), position+length
				continue
			}
		}
		ahead, position = w<<(e&63), position+uint(e&63)
		// The sign of x follows the code and that of y comes last. A zero has
		// none and takes some other bit, which does it no harm.
		dst[i-1] = math.Float32frombits(c.powers[uint8(e>>16)] | uint32(w<<(e>>8&63)>>32)&signBit)
		dst[i] = math.Float32frombits(c.powers[e>>24] | uint32(bits.RotateLeft64(w, int(e)))<<31)
	}
	return position
}

// escaped completes a line from the bits of w after the first used, and returns the new count of those.
func (c *codebooks) escaped(w uint64, used, magnitude, extra uint) (float32, uint) {
	extra *= (magnitude + 1) >> 4
	w <<= used & 63
	value := c.powers[magnitude+uint(w>>1>>(^extra&63))] | uint32(w<<(extra&63)>>32)&signBit
	return math.Float32frombits(value), used + extra + (magnitude+15)>>4
}

// decodeQuads reads lines four at a time until dst or the bits run out.
func (c *codebooks) decodeQuads(dst []float32, table int, data *bitBuffer, position, end uint) (count int, cut bool) {
	t := &c.quads[table]
	for ahead := data.window(position); position < end && count+4 <= len(dst); count += 4 {
		e := t[ahead>>(64-quadBits)]
		ahead, position = data.window(position)<<(e.length&63), position+uint(e.length)
		*(*[4]float32)(dst[count:]) = c.quadLines[e.values]
	}
	// Some encoders stop inside a code. Like mpg123, keep the lines whose signs are there.
	for i := count - 1; position > end && i >= count-4; i-- {
		if dst[i] != 0 {
			dst[i], cut = 0, true
			position--
		}
	}
	return count, cut
}
