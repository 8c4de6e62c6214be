package transformers

import (
	"math"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A splitting makes a long clip into several rows, parted at quiet moments.
type splitting struct {
	longest  int // the samples in a piece
	searched int // how many of those, at the end, it may stop short by
	block    int // the samples that loudness is measured over
	// isNumbered says whether the pieces of a clip have an index, even if there is only one.
	isNumbered func(samples int) bool
}

// split appends the rows of clip i.
func (s *splitting) split(set kernel.Set, rows []row, i int, samples []float32) []row {
	if s == nil || !s.isNumbered(len(samples)) {
		return append(rows, row{clip: i, piece: -1, audio: samples})
	}
	for piece := 0; len(samples) > 0; piece++ {
		end := len(samples)
		if end > s.longest {
			from := max(s.longest-s.searched, 0)
			end = max(from+s.quietest(set, samples[from:s.longest]), 1)
		}
		rows, samples = append(rows, row{clip: i, piece: piece, audio: samples[:end]}), samples[end:]
	}
	return rows
}

// quietest returns the start of the quietest block, of those that end before samples do.
func (s *splitting) quietest(set kernel.Set, samples []float32) (start int) {
	if len(samples) <= s.block {
		return len(samples) / 2
	}
	least := float32(math.Inf(1))
	for i := 0; i < len(samples)-s.block; i += s.block {
		if energy := set.SumSquares(samples[i : i+s.block]); energy < least {
			least, start = energy, i
		}
	}
	return start
}
