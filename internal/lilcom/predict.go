package lilcom

import (
	"math"

	"github.com/melspec-go/melspec/internal/rawfloat"
)

// bandRows is how many rows of a matrix are in flight at once. A value waits
// for its left and upper neighbours, but those on one anti-diagonal do not wait
// for each other, so walking the anti-diagonals of a band keeps the CPU full.
const bandRows = 64

// predictor converts between values and their codes, which are held as
// unsigned integers.
type predictor struct {
	tick         float32
	shape        []int
	coefficients []float32
	// decoded holds each column's latest value for a matrix, and every value
	// for other arrays.
	decoded []float32
}

func (p *predictor) reset(tickPower int) {
	p.tick = float32(math.Ldexp(1, tickPower))
	p.shape, p.coefficients = p.shape[:0], p.coefficients[:0]
}

func (p *predictor) addAxis(size int, coefficient int32) {
	p.shape = append(p.shape, size)
	p.coefficients = append(p.coefficients, float32(coefficient)/coefficientUnit)
}

func (p *predictor) quantize(codes []uint32, data []float32) {
	if len(p.shape) == 2 {
		p.eachDiagonal(func(latest []float32, first, step int) {
			p.quantizeDiagonal(codes[first:], data[first:], latest, step)
		})
		return
	}
	p.decoded = rawfloat.Resize(p.decoded, len(data))
	for i, x := range data {
		guess := p.predict(p.decoded, i)
		code := roundHalf((x - guess) * (2 / p.tick))
		codes[i], p.decoded[i] = toUnsigned(code), correct(guess, code, p.tick)
	}
}

func (p *predictor) reconstruct(data []float32, codes []uint32) {
	if len(p.shape) == 2 {
		p.eachDiagonal(func(latest []float32, first, step int) {
			p.reconstructDiagonal(data[first:], codes[first:], latest, step)
		})
		return
	}
	for i, code := range codes {
		data[i] = correct(p.predict(data, i), toSigned(code), p.tick)
	}
}

// predict works for any number of axes. The order of the sum is the format's:
// the last axis, then the others from the first.
func (p *predictor) predict(decoded []float32, i int) float32 {
	var guess float32
	last := len(p.shape) - 1
	if i%p.shape[last] != 0 {
		guess = float32(decoded[i-1] * p.coefficients[last])
	}
	stride := len(decoded)
	for axis, size := range p.shape[:last] {
		stride /= size
		if i/stride%size != 0 {
			guess += float32(decoded[i-stride] * p.coefficients[axis])
		}
	}
	return guess
}

// eachDiagonal visits a matrix in an order that puts every value after its
// neighbours. A diagonal starts at index first, its top right end, and goes on
// by step. latest has one entry for each of its columns, from left to right,
// after one for the column to their left. Neighbours that do not exist are 0.
func (p *predictor) eachDiagonal(visit func(latest []float32, first, step int)) {
	rows, columns := p.shape[0], p.shape[1]
	p.decoded = rawfloat.Resize(p.decoded, 1+columns)
	clear(p.decoded)
	for top := 0; top < rows; top += bandRows {
		height := min(bandRows, rows-top)
		for d := range height + columns - 1 {
			left, right := max(0, d-height+1), min(d, columns-1)
			visit(p.decoded[left:right+2], (top+d-right)*columns+right, columns-1)
		}
	}
}

func (p *predictor) quantizeDiagonal(codes []uint32, data, latest []float32, step int) {
	byAbove, byLeft, tick, perHalfTick := p.coefficients[0], p.coefficients[1], p.tick, 2/p.tick
	codes = codes[:len(data)]
	for column, i := len(latest)-1, 0; column > 0; column, i = column-1, i+step {
		guess := float32(latest[column-1]*byLeft) + float32(latest[column]*byAbove)
		code := roundHalf((data[i] - guess) * perHalfTick)
		codes[i], latest[column] = toUnsigned(code), correct(guess, code, tick)
	}
}

func (p *predictor) reconstructDiagonal(data []float32, codes []uint32, latest []float32, step int) {
	byAbove, byLeft, tick := p.coefficients[0], p.coefficients[1], p.tick
	codes = codes[:len(data)]
	for column, i := len(latest)-1, 0; column > 0; column, i = column-1, i+step {
		guess := float32(latest[column-1]*byLeft) + float32(latest[column]*byAbove)
		y := correct(guess, toSigned(codes[i]), tick)
		data[i], latest[column] = y, y
	}
}

func correct(guess float32, code int32, tick float32) float32 {
	return guess + float32(float32(code)*tick)
}

// roundHalf rounds twice/2 to the nearest int32, halves away from zero.
// Truncating the doubled value keeps the one bit that decides the rounding.
func roundHalf(twice float32) int32 {
	if twice > -(1<<32) && twice < 1<<32 {
		halves := int64(twice)
		return int32((halves + 1 + halves>>63) >> 1)
	}
	if twice > 0 {
		return math.MaxInt32
	}
	return math.MinInt32
}

// toUnsigned maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ...
func toUnsigned(s int32) uint32 { return uint32(s<<1 ^ s>>31) }

func toSigned(u uint32) int32 { return int32(u>>1) ^ -int32(u&1) }
