package mp3

import (
	"errors"
	"math"
	"math/bits"
	"sync"
)

const (
	// rootBits is how many bits the first lookup of a pair takes. Longer codes need a second.
	rootBits = 10
	// quadBits is the longest code for four lines, with their signs.
	quadBits = 10
	// escape is the magnitude that more bits may extend.
	escape       = 15
	maxMagnitude = escape + 1<<13 - 1
)

// A pairEntry is what a table says of the bits that index it. Its low byte holds
// the length with signs, the next the length without, and its upper half the
// pairIndex of the two magnitudes. With linkFlag it holds the second lookup's
// width, nothing, and its offset.
type pairEntry uint32

const (
	linkFlag   pairEntry = 1 << 7
	escapeFlag pairEntry = 1 << 6
)

// pairIndex returns the first of four places in codebooks.pairLines, one for each choice of signs.
func pairIndex(x, y int) int { return x<<6 | y<<2 }

const pairIndices = 1 << 10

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
	// pairLines is indexed by pairIndex plus the last two bits of a code with its signs.
	pairLines [pairIndices][2]float32
	// quadLines expands quadEntry.values.
	quadLines [256][2][2]float32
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
			c.quadLines[values][i/2][i%2] = [4]float32{0, 1, 0, -1}[values>>(2*i)&3]
		}
	}
	for i := range c.powers {
		c.powers[i] = math.Float32bits(float32(float64(i) * math.Cbrt(float64(i))))
	}
	for i := range c.pairLines {
		x, y, ySign := i>>6, i>>2&15, uint32(i&1)
		xSign := uint32(i >> min(y, 1) & 1) // a zero has no sign
		c.pairLines[i] = [2]float32{c.line(uint(x), xSign), c.line(uint(y), ySign)}
	}
	return c
})

// line returns a magnitude to the power 4/3, negated if the lowest bit of sign is set.
func (c *codebooks) line(magnitude uint, sign uint32) float32 {
	return math.Float32frombits(c.powers[magnitude] | sign<<31)
}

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
			entry := pairEntry(length + min(x, 1) + min(y, 1) | length<<8 | pairIndex(x, y)<<16)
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

// A lineReader decodes a granule's lines, scales them and puts them in their places. Decoding waits
// for each code's length, so doing the rest in the same loop costs little.
//
// All that the loops need lies at fixed offsets from one pointer, which spares registers.
type lineReader struct {
	data      bitBuffer
	gains     [256]float32 // by band; a byte indexes it unchecked
	codebooks *codebooks
}

// read decodes the lines that lie between two bit positions into dst, and returns how many were coded.
// It also reports whether the bits ran out inside a code, at the cost of a line.
func (r *lineReader) read(dst *spectrum, g *granule, position, end uint) (count int, cut bool, err error) {
	for region, regionEnd := range g.regionEnds {
		places, table := g.layout.pairs[count/2:regionEnd/2], g.pairTables[region]
		count = regionEnd
		switch {
		case r.codebooks.pairs[table] != nil:
			position = r.readPairs(dst, places, table, position)
		case table != 0 && len(places) > 0:
			return 0, false, errors.New("a granule selects a Huffman table that does not exist")
		}
	}
	if position > end {
		return 0, false, errors.New("a granule's codes run past its end")
	}
	pairs, cut := r.readQuads(dst, g.layout.pairs[count/2:], g.quadTable, position, end)
	return count + 2*pairs, cut, nil
}

func (r *lineReader) put(dst *spectrum, place *linePair, lines *[2]float32) {
	gain := r.gains[place.band]
	dst[place.at[0]], dst[place.at[1]] = lines[0]*gain, lines[1]*gain
}

// readPairs fills places and returns the position after their codes.
func (r *lineReader) readPairs(dst *spectrum, places []linePair, table int, position uint) uint {
	t := r.codebooks.pairs[table]
	for {
		if places, position = r.readSmallPairs(dst, places, t, position); len(places) == 0 {
			return position
		}
		var lines [2]float32
		position += r.codebooks.escapedPair(&lines, t, uint(escapeBits[table]), r.data.window(position))
		r.put(dst, &places[0], &lines)
		places = places[1:]
	}
}

func (t *pairTable) follow(link pairEntry, w uint64) pairEntry {
	return t.deep[uint64(link>>16)+w<<rootBits>>(-link&63)]
}

// readSmallPairs stops at an escape, and returns the places that are left. Without escapes, the loop fits in the registers.
func (r *lineReader) readSmallPairs(dst *spectrum, places []linePair, t *pairTable, position uint) ([]linePair, uint) {
	// What is left of a pair's window indexes the next lookup, which then need not wait for the next window to load.
	ahead := r.data.window(position)
	for i := range places {
		e, w := t.root[ahead>>(64-rootBits)], r.data.window(position)
		if e&(linkFlag|escapeFlag) != 0 {
			if e&linkFlag != 0 {
				e = t.follow(e, w)
			}
			if e&escapeFlag != 0 {
				return places[i:], position
			}
		}
		// Rotating brings the next code to the top, and this one's signs to the bottom.
		ahead, position = bits.RotateLeft64(w, int(e)), position+uint(uint8(e))
		r.put(dst, &places[i], &r.codebooks.pairLines[(uint64(e>>16)|ahead&3)%pairIndices])
	}
	return nil, position
}

// escapedPair reads from w a pair in which a magnitude of escape goes on for extra bits.
// It returns the bits that it took, which are at most 47.
func (c *codebooks) escapedPair(dst *[2]float32, t *pairTable, extra uint, w uint64) uint {
	e := t.root[w>>(64-rootBits)]
	if e&linkFlag != 0 {
		e = t.follow(e, w)
	}
	used := uint(uint8(e >> 8))
	dst[0], used = c.escaped(w, used, uint(e>>22&15), extra)
	dst[1], used = c.escaped(w, used, uint(e>>18&15), extra)
	return used
}

// escaped completes a line from the bits of w after the first used, and returns the new count of those.
func (c *codebooks) escaped(w uint64, used, magnitude, extra uint) (float32, uint) {
	extra *= (magnitude + 1) >> 4
	extraAndSign := w << (used & 63) >> (^extra & 63)
	return c.line(magnitude+uint(extraAndSign>>1), uint32(extraAndSign)), used + extra + (magnitude+15)>>4
}

// readQuads reads lines four at a time until places or the bits run out, and returns how many pairs it filled.
func (r *lineReader) readQuads(dst *spectrum, places []linePair, table int, position, end uint) (pairs int, cut bool) {
	t := &r.codebooks.quads[table]
	for ahead := r.data.window(position); position < end && pairs < len(places)-1; pairs += 2 {
		e := t[ahead>>(64-quadBits)]
		ahead, position = r.data.window(position)<<(e.length&63), position+uint(e.length)
		lines := &r.codebooks.quadLines[e.values]
		r.put(dst, &places[pairs], &lines[0])
		r.put(dst, &places[pairs+1], &lines[1])
	}
	// Some encoders stop inside a code. Like mpg123, keep the lines whose signs are there.
	for i := 2*pairs - 1; position > end && i >= 2*pairs-4; i-- {
		if line := &dst[places[i/2].at[i%2]]; *line != 0 {
			*line, cut = 0, true
			position--
		}
	}
	return pairs, cut
}
