package kernel

// WithMagnitudes scales cell i to the magnitude in row magnitudes+i. It returns
// two rows for each: Re - Im, and Re + Im.
func (b *Builder) WithMagnitudes(cells []Cell, magnitudes Row) []Row {
	results := b.NewRows(2 * len(cells))
	b.begin(Step{Op: OpMagnitudeRows, Count: len(cells)})
	b.rows(results[0], magnitudes)
	for _, c := range cells {
		b.rows(c.Re, c.Im)
	}
	return results
}

// SetRows gives the next Run of p a second input. It copies values, a lane for
// each frame, to the rows from first on, which must lie before those of Load.
func (p *Program) SetRows(s *Scratch, first Row, values []float32) {
	copy(Grow(&s.rows, p.size)[int(first)*p.set.Lanes():], values)
}

// Products sets dst[i] = src[i] * other[i].
func (s Set) Products(dst, src, other []float32) {
	flatKernels[s].products(first(dst), span(src, len(dst)), len(dst), span(other, len(dst)))
}
