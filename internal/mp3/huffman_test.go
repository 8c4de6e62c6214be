package mp3

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// A bitWriter builds one pair's bits, from the top of a word down.
type bitWriter struct {
	word   uint64
	length int
}

func (w *bitWriter) put(value, length int) {
	w.length += length
	w.word |= uint64(value) << (64 - w.length)
}

// line appends what follows the code for one magnitude, and returns the line's value.
func (w *bitWriter) line(magnitude, extra, sign int) float32 {
	if magnitude == escape {
		w.put(1<<extra-1, extra)
		magnitude += 1<<extra - 1
	}
	w.put(sign*min(magnitude, 1), min(magnitude, 1))
	return float32(float64(1-2*sign) * math.Pow(float64(magnitude), 4.0/3))
}

func TestEveryPairCode(t *testing.T) {
	var codes [][]codeword
	r := lineReader{codebooks: sharedCodebooks(), gains: [256]float32{1}}
	for table, lookup := range sharedCodebooks().pairs {
		if lookup == nil {
			require.Contains(t, []int{0, 4, 14}, table)
			continue
		}
		if table < len(pairCodes) && pairCodes[table] != nil {
			codes = pairCodes[table]
		}
		share := 0.0
		for x, row := range codes {
			for y, code := range row {
				share += math.Ldexp(1, -code.length())
				for signs := range 4 {
					w, extra := bitWriter{length: 7}, int(escapeBits[table])
					w.put(code.value(), code.length())
					want := []float32{w.line(x, extra, signs/2), w.line(y, extra, signs%2)}
					binary.BigEndian.PutUint64(r.data[:], w.word)

					var got spectrum
					require.EqualValues(t, w.length, r.readPairs(&got, []linePair{{at: [2]uint16{0, 1}}}, table, 7))
					require.Equal(t, want, got[:2], "table %d", table)
				}
			}
		}
		require.Equal(t, 1.0, share, "table %d must leave no bits without a meaning", table)
	}
}
