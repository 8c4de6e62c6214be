package engine

// Source returns the sample that position i, outside a signal of n samples, shows.
func (e Edge) Source(i, n int64) int64 { return e.source(i, n) }
