package fft

import "github.com/melspec-go/melspec/internal/kernel"

// Lone appends the transform of a single frame, and returns where in its lanes
// the bins are, or nil if the size does not suit it.
//
// A block costs the same for one frame as for a frame in every lane. Here the
// lanes hold the columns of the grid and then its sequences. Each value meets
// the same operations as in [Real], and so has the same bits.
func Lone(b *kernel.Builder, window []float32, n int, finish kernel.Finish) []Bin {
	r, lanes := planReal(b, n, finish), b.Set().Lanes()
	if r.coprime() || !IsSmooth(r.columns) || r.columns < lanes/2 {
		return nil
	}
	frame, parts := b.LoadLone(window, n), r.radix/2+1
	vectors := (r.columns + lanes - 1) / lanes
	r.line = kernel.Row(vectors)
	r.first = b.Reserve(2 * (parts + lanes) * vectors)
	group := make([]kernel.Term, r.radix)
	for column := 0; column < r.columns; column += lanes {
		for i := range group {
			group[i] = kernel.Term{Row: b.Lane(frame, i*r.columns+column), Weight: 1}
		}
		b.RealDFT(b.Lane(r.first, column), r.line, group)
	}

	r.byLane = true
	bins := make([]Bin, n/2+1)
	for lowest := 0; lowest < parts; lowest += lanes {
		shifts := make([]float64, min(lanes, parts-lowest))
		for j := range shifts {
			shifts[j] = r.shift(lowest + j)
		}
		lines := r.sequence(lowest)
		first := kernel.Cell{Re: b.Transpose(lines.Re, 2*r.line, r.columns), Im: b.Transpose(lines.Im, 2*r.line, r.columns)}
		cells := r.transform(first, shifts, r.sequences(), finish)
		for j := range shifts {
			r.place(bins, lowest+j, cells, b.Lane(kernel.Zero, j))
		}
	}
	return bins
}
