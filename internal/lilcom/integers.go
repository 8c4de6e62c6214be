package lilcom

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// Each integer is stored in a width that differs by at most 1 from its
// neighbours', after one or two bits that give the step to the next width. A
// run of zero widths is stored as its length alone.

const (
	maxWidth = 32
	// A stream opens with its first width in 5 bits. Their largest value is
	// followed by one more bit to add.
	firstWidthBits = 5
	firstWidthCap  = 1<<firstWidthBits - 1

	// Steps as they lie in the stream. Staying takes only the low bit.
	stepStay = 0b00
	stepDown = 0b01
	stepUp   = 0b11
	stepMask = 0b11

	// A state is width<<widthShift, plus afterWider if the last step was down.
	widthShift = 3
	afterWider = 0b100
)

// layout says how one integer is stored.
type layout struct {
	stored   uint32 // mask of the bits that are written
	implied  uint32 // the top bit, where it must be 1 and is left out
	stepBits uint8
	allBits  uint8
	next     uint32 // the state for the next integer
}

// layouts is indexed by state|step. A table spares both directions the
// branches on widths, which no CPU can predict.
var layouts = func() (table [(maxWidth + 1) << widthShift]layout) {
	for i := 1 << widthShift; i < len(table); i++ {
		width, step := uint32(i>>widthShift), i&stepMask
		l := layout{stepBits: 1, next: width << widthShift}
		switch step {
		case stepUp:
			l.stepBits, l.next = 2, (width+1)<<widthShift
		case stepDown:
			l.stepBits, l.next = 2, (width-1)<<widthShift|afterWider
		}
		if step != stepUp && i&afterWider == 0 {
			width--
			l.implied = 1 << width
		}
		l.stored, l.allBits = 1<<width-1, l.stepBits+uint8(width)
		table[i] = l
	}
	return table
}()

// chooseWidths fills widths, which has one entry more than values, and returns
// their sum.
func chooseWidths(widths []uint8, values []uint32) (sum int) {
	width := 0
	own := widths[:len(values)]
	for i, u := range values {
		width = max(width-1, bits.Len32(u))
		own[i] = uint8(width)
	}
	widths[len(values)] = uint8(width)
	for i := len(own) - 1; i >= 0; i-- {
		width = max(width-1, int(own[i]))
		own[i] = uint8(width)
		sum += width
	}
	return sum
}

// bitWriter is passed by value so that it stays in registers.
type bitWriter struct {
	pending uint64 // the bits of the unfinished byte
	at      uint   // in bits
}

// put needs 8 bytes of room in buf, and n ≤ 56.
func (w bitWriter) put(buf []byte, field uint64, n uint) bitWriter {
	used := w.at & 7
	w.pending |= field << used
	binary.LittleEndian.PutUint64(buf[w.at>>3:w.at>>3+8:len(buf)], w.pending)
	return bitWriter{w.pending >> ((used + n) & 56), w.at + n}
}

// appendIntegers uses widths, of len(values)+1, as scratch.
func appendIntegers(dst []byte, values []uint32, widths []uint8) []byte {
	room := (chooseWidths(widths, values)+2*len(values))/8 + 16
	dst = slices.Grow(dst, room)
	buf := dst[len(dst) : len(dst)+room]

	first := uint64(widths[0])
	w := bitWriter{}.put(buf, min(first, firstWidthCap), firstWidthBits)
	if first >= firstWidthCap {
		w = w.put(buf, first-firstWidthCap, 1)
	}
	for i := 0; i < len(values); {
		n := 0
		if widths[i] != 0 {
			w, n = w.putNonzeroWidths(buf, values[i:], widths[i:])
		} else {
			for i+n < len(values) && widths[i+n] == 0 {
				n++
			}
			low := uint(bits.Len(uint(n)) - 1)
			w = w.put(buf, 1<<low, low+1).put(buf, uint64(n)&(1<<low-1), low)
		}
		i += n
	}
	return dst[:len(dst)+int(w.at+7)/8]
}

// stepFor is indexed by the low two bits of next width - width.
var stepFor = [4]uint8{0: stepStay, 1: stepUp, 3: stepDown}

// putNonzeroWidths writes values up to the first of zero width, and says how
// many it wrote.
func (w bitWriter) putNonzeroWidths(buf []byte, values []uint32, widths []uint8) (bitWriter, int) {
	state := uint32(widths[0]) << widthShift
	following := widths[1:][:len(values)]
	for i, u := range values {
		if state < 1<<widthShift {
			return w, i
		}
		step := uint32(stepFor[(following[i]-uint8(state>>widthShift))&3])
		l := &layouts[state|step]
		w = w.put(buf, uint64(u&l.stored)<<(l.stepBits&63)|uint64(step), uint(l.allBits))
		state = uint32(following[i])<<widthShift | l.next&afterWider
	}
	return w, len(values)
}

var (
	errCutShort = errors.New("the blob is cut short")
	errDamaged  = errors.New("the blob is damaged")
)

type integerReader struct {
	stream []byte // with 8 more bytes of capacity, so that peek needs no special end
	at     uint   // in bits
	state  uint32
	zeros  uint32 // left in the current run
}

func (r *integerReader) reset(stream []byte) {
	padded := append(append(r.stream[:0], stream...), make([]byte, 8)...)
	*r = integerReader{stream: padded[:len(stream)]}
	width := r.take(firstWidthBits)
	if width == firstWidthCap {
		width += r.take(1)
	}
	r.state = width << widthShift
}

// peek returns at least 57 bits, zero past the end. at must be within the
// stream or the byte after it.
func peek(stream []byte, at uint) uint64 {
	return binary.LittleEndian.Uint64(stream[at>>3:at>>3+8]) >> (at & 7)
}

func (r *integerReader) overrun() bool { return r.at > 8*uint(len(r.stream)) }

func (r *integerReader) take(n uint) (field uint32) {
	if !r.overrun() {
		field = uint32(peek(r.stream, r.at) & (1<<n - 1))
		r.at += n
	}
	return field
}

func (r *integerReader) readPair() (first, second int32, err error) {
	var pair [2]uint32
	err = r.read(pair[:])
	return toSigned(pair[0]), toSigned(pair[1]), err
}

func (r *integerReader) read(dst []uint32) error {
	for {
		switch width := r.state >> widthShift; {
		case r.overrun():
			return errCutShort
		case width > maxWidth:
			return errDamaged
		case len(dst) == 0:
			return nil
		case r.zeros > 0:
			n := min(uint(r.zeros), uint(len(dst)))
			clear(dst[:n])
			dst, r.zeros = dst[n:], r.zeros-uint32(n)
		case width == 0:
			low := uint(bits.TrailingZeros64(peek(r.stream, r.at)))
			if low >= maxWidth {
				return errDamaged
			}
			r.at += low + 1
			r.zeros, r.state = 1<<low|r.take(low), 1<<widthShift
		default:
			dst = dst[r.readNonzeroWidths(dst):]
		}
	}
}

// readNonzeroWidths reads until dst is full or something else needs handling,
// and says how many values it read.
func (r *integerReader) readNonzeroWidths(dst []uint32) int {
	stream, at, state := r.stream, r.at, r.state
	// The next step is taken from the bits already loaded, which keeps the
	// load out of the chain from one width to the next.
	step := uint32(peek(stream, at)) & stepMask
	i := 0
	for ; i < len(dst); i++ {
		index := state | step
		if index < 1<<widthShift || index >= uint32(len(layouts)) || at>>3 > uint(len(stream)) {
			break
		}
		l, window := &layouts[index], peek(stream, at)
		dst[i] = uint32(window>>(l.stepBits&63))&l.stored | l.implied
		step = uint32(window>>(l.allBits&63)) & stepMask
		at, state = at+uint(l.allBits), l.next
	}
	r.at, r.state = at, state
	return i
}

func (r *integerReader) finish() error {
	if (r.at+7)/8 < uint(len(r.stream)) {
		return errors.New("the blob has bytes after its last value")
	}
	return nil
}
