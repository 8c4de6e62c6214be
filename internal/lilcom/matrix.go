package lilcom

import (
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// A matrixEncoder writes the blob of a usual matrix of features with vector
// kernels, several times as fast as the code for any array.
type matrixEncoder struct {
	set           kernel.Set
	a, b          []float32 // each step's input and output
	codes         []float32 // the header's, and then the values'
	decoded       []float32
	fields, sizes []uint32
	dots          [2]kernel.Dot
}

const (
	matrixHeader = 6 // integers
	// maxMatrixTicks keeps a value's distance from its prediction within what Quantize takes.
	maxMatrixTicks = 1 << 20
	// maxMatrixWidth lets two fields, each with a step of two bits, share 32.
	maxMatrixWidth = 14
	// maxMatrixColumns bounds the padding that skewing adds.
	maxMatrixColumns = 1024
)

// IsWithin reports, quickly, that every value is surely a number within ±limit.
// It may also be false when they are.
func IsWithin(data []float32, limit float64) bool {
	set, _ := kernel.Default()
	for block := range slices.Chunk(data, 1024) {
		if !(float64(set.SquaresBound(block)) < 0.99*limit*limit) {
			return false
		}
	}
	return true
}

// append reports false, and leaves dst as it was, if the matrix is not a usual one.
func (m *matrixEncoder) append(dst []byte, data []float32, tickPower, rows, columns int) (_ []byte, ok bool) {
	tick := math.Ldexp(1, tickPower)
	if m.set == kernel.Go || min(rows, columns) < m.set.Lanes() || columns > maxMatrixColumns || !IsWithin(data, maxMatrixTicks*tick) {
		return dst, false
	}
	above, left := m.chooseCoefficients(data, columns)
	m.codes = rawfloat.Resize(m.codes, matrixHeader+len(data)+columns*(columns+1))
	for i, n := range [matrixHeader]int32{2, int32(tickPower), int32(rows), above, int32(columns), left} {
		m.codes[i] = float32(toUnsigned(n))
	}
	m.quantize(m.codes[matrixHeader:], data, columns, float32(above)/coefficientUnit, float32(left)/coefficientUnit, float32(tick))
	if m.codes = m.codes[:matrixHeader+len(data)]; m.set.Largest(m.codes) >= 1<<maxMatrixWidth {
		return dst, false
	}
	return m.appendCodes(dst, m.chooseWidths())
}

func (m *matrixEncoder) chooseCoefficients(data []float32, columns int) (above, left int32) {
	byAbove := slope(m.lagSums(data, columns))
	m.a = rawfloat.Resize(m.a, len(data))
	residual := m.a
	copy(residual, data[:columns])
	m.set.Mix(residual[columns:], data[columns:], data, -byAbove)
	cross, square := m.lagSums(residual, 1)
	for i := columns; i < len(residual); i += columns { // a row's last value is not before the next row's first
		last := float64(residual[i-1])
		cross, square = cross-last*float64(residual[i]), square-last*last
	}
	return toCoefficient(byAbove), toCoefficient(slope(cross, square))
}

// lagSums sums u·v and u·u over the values u that have a v so far after them.
func (m *matrixEncoder) lagSums(data []float32, lag int) (cross, square float64) {
	const block = 16 * kernel.MaxLanes // few enough to sum in float32
	m.b = rawfloat.Resize(m.b, 2*kernel.MaxLanes)
	m.dots = [2]kernel.Dot{kernel.DotAt(0, lag), kernel.DotAt(0, 0)}
	for ; len(data) >= block+lag; data = data[block:] {
		sums := m.set.Dots(m.b, data, data, m.dots[:], block)
		cross, square = cross+float64(sums[0]), square+float64(sums[1])
	}
	for i, v := range data[lag:] {
		cross, square = cross+float64(data[i])*float64(v), square+float64(data[i])*float64(data[i])
	}
	return cross, square
}

// quantize moves each column one row further down than the one before. A value's
// neighbours are then both in the row above it, so a whole row can go at once.
// codes needs room for columns+1 more rows.
func (m *matrixEncoder) quantize(codes, data []float32, columns int, byAbove, byLeft, tick float32) {
	rows := len(data) / columns
	// With one row to spare, a column that is written with a longer stride is read back skewed.
	height := rows + columns
	m.a, m.b = rawfloat.Resize(m.a, columns*(height+1)), rawfloat.Resize(m.b, columns*(height+1))
	byColumn, skewed := m.a, m.b[:height*columns]
	for c := range columns {
		clear(byColumn[c*(height+1)+rows:][:columns+1])
	}
	m.set.Transpose(byColumn, height+1, data, rows, columns)
	m.set.Transpose(skewed, columns, byColumn, columns, height)

	m.decoded = rawfloat.Resize(m.decoded, 2*(1+columns))
	clear(m.decoded)
	above, decoded := m.decoded[:1+columns], m.decoded[1+columns:]
	for row := range slices.Chunk(skewed, columns) {
		m.set.Quantize(row, above, decoded, byAbove, byLeft, tick)
		above, decoded = decoded, above
	}

	m.set.Transpose(byColumn, height, skewed, height, columns)
	m.set.Transpose(codes, columns, byColumn, columns, height+1)
}

// chooseWidths returns the codes' widths, with the first and the last repeated.
func (m *matrixEncoder) chooseWidths() []float32 {
	const margin = 8 // the longest distance below
	n := len(m.codes)
	m.a, m.b = rawfloat.Resize(m.a, n+2*margin), rawfloat.Resize(m.b, n+2*margin)
	widths, spread := m.a, m.b
	for _, buffer := range [][]float32{widths, spread} {
		clear(buffer[:margin])
		clear(buffer[margin+n:])
	}
	m.set.BitLengths(widths[margin:][:n], m.codes)
	// Any distance up to maxMatrixWidth is a sum of these.
	for distance := 1; distance <= margin; distance *= 2 {
		m.set.SpreadWidths(spread[margin:][:n], widths[margin-distance:], distance)
		widths, spread = spread, widths
	}
	widths = widths[margin-1:][:n+2]
	widths[0], widths[n+1] = widths[1], widths[n]
	return widths
}

// appendCodes reports false if there is a run of zero widths.
func (m *matrixEncoder) appendCodes(dst []byte, widths []float32) (_ []byte, ok bool) {
	const group = 2 * kernel.MaxLanes
	n := len(m.codes)
	padded := (n + group - 1) / group * group
	m.fields, m.sizes = rawfloat.Resize(m.fields, padded), rawfloat.Resize(m.sizes, padded)
	m.set.WidthFields(m.fields, m.sizes, m.codes, widths)
	clear(m.fields[n:])
	clear(m.sizes[n:])
	m.set.JoinFields(m.fields, m.sizes)

	room := len(magic) + 2*padded + 16
	blob := append(slices.Grow(dst, room), magic...)
	buf := blob[len(blob) : len(dst)+room]
	w := bitWriter{}.put(buf, uint64(widths[0]), firstWidthBits)
	fields, sizes := m.fields[:padded/2], m.sizes[:padded/2]
	for i := 1; i < len(fields); i += 2 {
		low, high := uint(sizes[i-1]), uint(sizes[i])
		switch {
		case low+high <= 56:
			w = w.put(buf, uint64(fields[i-1])|uint64(fields[i])<<(low&63), low+high)
		case low+high <= 64:
			w = w.put(buf, uint64(fields[i-1]), low).put(buf, uint64(fields[i]), high)
		default:
			return dst, false
		}
	}
	return blob[:len(blob)+int(w.at+7)/8], true
}
