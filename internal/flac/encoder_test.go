package flac

import (
	"math/bits"
	"math/rand/v2"
)

// testEncoder writes valid streams with random choices, to reach what real encoders seldom write.
type testEncoder struct {
	*rand.Rand
	Info
	variable  bool
	unflagged bool // whether variable blocks lack their flag, as before 2007
	data      []byte
	free      int // unused bits in the last byte
}

func (e *testEncoder) put(value int64, n int) {
	for n--; n >= 0; n-- {
		if e.free == 0 {
			e.data, e.free = append(e.data, 0), 8
		}
		e.free--
		e.data[len(e.data)-1] |= byte(value>>n&1) << e.free
	}
}

func slowCRC(data []byte, polynomial uint32, width int) (crc uint32) {
	for _, b := range data {
		crc ^= uint32(b) << (width - 8)
		for range 8 {
			crc = crc<<1 ^ crc>>(width-1)*polynomial
		}
	}
	return crc
}

// stream encodes one slice for each channel.
func (e *testEncoder) stream(channels [][]int64, blockLength int) []byte {
	e.data = []byte(Signature + "\x80\x00\x00\x22")
	e.put(16, 16)
	e.put(maxBlockLength, 16)
	e.put(0, 48)
	e.put(int64(e.SampleRate), 20)
	e.put(int64(e.Channels-1), 3)
	e.put(int64(e.Depth-1), 5)
	e.put(max(e.Length, 0), 36)
	e.put(0, 128)
	for start, number := 0, 0; start < len(channels[0]); number++ {
		length := blockLength
		if e.variable {
			length, number = 1+e.IntN(blockLength), start
		}
		length = min(length, len(channels[0])-start)
		var block [][]int64
		for _, x := range channels {
			block = append(block, x[start:start+length])
		}
		e.frame(block, number)
		start += length
	}
	return e.data
}

func (e *testEncoder) frame(block [][]int64, number int) {
	start, assignment := len(e.data), len(block)-1
	depths := []int{e.Depth, e.Depth, e.Depth, e.Depth, e.Depth, e.Depth, e.Depth, e.Depth}
	if len(block) == 2 {
		var mid, side []int64
		for i, left := range block[0] {
			mid, side = append(mid, (left+block[1][i])>>1), append(side, left-block[1][i])
		}
		switch assignment = []int{1, leftSide, sideRight, midSide}[e.IntN(4)]; assignment {
		case leftSide:
			block[1], depths[1] = side, e.Depth+1
		case sideRight:
			block[0], depths[0] = side, e.Depth+1
		case midSide:
			block[0], block[1], depths[1] = mid, side, e.Depth+1
		}
	}
	e.put(0x7FFC, 15)
	e.put(map[bool]int64{true: 1}[e.variable], 1)
	e.put(0x7D, 8) // the length and the rate follow, in 16 bits each
	e.put(int64(assignment)<<4, 8)
	if number < 0x80 {
		e.put(int64(number), 8)
	} else {
		more := (bits.Len(uint(number)) - 2) / 5
		e.put(int64(0xFF80>>more|number>>(6*more)), 8)
		for more--; more >= 0; more-- {
			e.put(int64(0x80|number>>(6*more)&63), 8)
		}
	}
	e.put(int64(len(block[0])-1), 16)
	e.put(int64(e.SampleRate), 16)
	e.put(int64(slowCRC(e.data[start:], 0x107, 8)), 8)
	for c, x := range block {
		e.subframe(x, depths[c])
	}
	e.free = 0
	e.put(int64(slowCRC(e.data[start:], 0x18005, 16)), 16)
}

func (e *testEncoder) subframe(block []int64, depth int) {
	var all int64
	constant := true
	for _, v := range block {
		all, constant = all|v, constant && v == block[0]
	}
	wasted := min(bits.TrailingZeros64(uint64(all)), depth-1)
	x := make([]int64, len(block))
	for i, v := range block {
		x[i] = v >> wasted
	}

	p := fixedPredictors[e.IntN(5)]
	kind, precision := 8+p.order, 1+e.IntN(15)
	if e.IntN(3) > 0 {
		p = predictor{order: 1 + e.IntN([]int{maxNarrowOrder, maxOrder}[e.IntN(2)]), shift: uint(e.IntN(16))}
		for j := range p.order {
			p.coefs[j] = e.Int64N(1<<precision) - 1<<(precision-1)
		}
		kind = 31 + p.order
	}
	residual, fits := make([]int64, len(x)), p.order < len(x)
	for i := p.order; i < len(x); i++ {
		var sum int64
		for j, coef := range p.coefs[:p.order] {
			sum += coef * x[i-1-j]
		}
		residual[i] = x[i] - sum>>p.shift
		fits = fits && max(residual[i], -residual[i]) < 1<<31
	}
	switch {
	case constant:
		kind, p.order = 0, 1
	case !fits:
		kind, p.order = 1, len(x)
	}

	e.put(int64(kind), 7)
	e.put(int64(min(wasted, 1)), 1)
	e.put(1, wasted)
	for _, v := range x[:p.order] {
		e.put(v, depth-wasted)
	}
	if kind >= 32 {
		e.put(int64(precision-1), 4)
		e.put(int64(p.shift), 5)
		for _, coef := range p.coefs[:p.order] {
			e.put(coef, precision)
		}
	}
	if kind >= 8 {
		e.residual(residual, p.order)
	}
}

func (e *testEncoder) residual(residual []int64, warmUp int) {
	order := e.IntN(bits.TrailingZeros(uint(len(residual))) + 1)
	for len(residual)>>order <= warmUp {
		order--
	}
	var all int64
	for _, v := range residual {
		all |= v<<1 ^ v>>63
	}
	method := 1
	if all < 1<<14 {
		method = e.IntN(2)
	}
	e.put(int64(method), 2)
	e.put(int64(order), 4)
	for from, to := warmUp, len(residual)>>order; to <= len(residual); from, to = to, to+len(residual)>>order {
		width := 0
		for _, v := range residual[from:to] {
			width = max(width, bits.Len64(uint64(v<<1^v>>63)))
		}
		if width < 32 && e.IntN(8) == 0 {
			e.put(-1, 4+method)
			e.put(int64(width), 5)
			for _, v := range residual[from:to] {
				e.put(v, width)
			}
			continue
		}
		k := min(max(width-e.IntN(9), 0), 30) // up to 255 zeros in a code
		e.put(int64(k), 4+method)
		for _, v := range residual[from:to] {
			folded := v<<1 ^ v>>63
			e.put(1, int(folded>>k)+1)
			e.put(folded, k)
		}
	}
}
