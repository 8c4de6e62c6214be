package kernel

import (
	"math"
	"slices"
)

// A Row is a vector in a program's scratch, named by its offset in bytes. It
// holds one quantity for each frame of the block.
type Row uint32

// Zero is a row of zeros. It is never written.
const Zero Row = 0

// A Builder assembles a [Program], which must start with Load and end with Store.
type Builder struct{ program Program }

// NewBuilder starts a program for s.
func NewBuilder(s Set) *Builder {
	return &Builder{program: Program{set: s, size: MaxLanes}}
}

// Set returns the kernels that b builds for.
func (b *Builder) Set() Set { return b.program.set }

// RowSize returns the distance from one row to the next.
func (b *Builder) RowSize() Row { return Row(b.Set().Lanes() * floatBytes) }

// Reserve returns the first of n adjacent rows with no meaningful content.
func (b *Builder) Reserve(n int) Row {
	first := Row(b.program.size * floatBytes)
	b.program.size += n * b.Set().Lanes()
	return first
}

// NewRows returns n adjacent rows, with room after them for Load.
func (b *Builder) NewRows(n int) []Row { return b.adjacent(n, b.Set().Lanes()) }

func (b *Builder) adjacent(n, spare int) []Row {
	rows, first := make([]Row, n), b.Reserve(n+spare)
	for i := range rows {
		rows[i] = first + Row(i)*b.RowSize()
	}
	return rows
}

// Load fills rows with the values of a frame, and returns them. It works in
// whole squares, so each run of Lanes rows must be adjacent (with one lane, all
// of them), and the last may overwrite those after it. The program is fastest on
// frames that are hop apart, but takes any.
func (b *Builder) Load(rows []Row, hop int) []Row {
	lanes, p := b.Set().Lanes(), &b.program
	p.inputs, p.hop = len(rows), hop
	if lanes == 1 {
		p.copyTo = rows[0]
		return rows
	}
	p.load = b.loadSquares(rows, roundUp(len(rows), lanes))
	p.loadHops = p.load
	// With four lanes, a transposition costs no more than a shift.
	if lanes > 4 && lanes <= hop && hop < len(rows) && repeats(rows, hop) {
		p.loadHops = b.loadSquares(rows, hop)
		p.loadHops.stride = int(rows[hop] - rows[0])
	}
	return rows
}

// repeats reports whether rows that are hop apart in the list are all equally
// far apart in memory.
func repeats(rows []Row, hop int) bool {
	for i, row := range rows[hop:] {
		if row-rows[i] != rows[hop]-rows[0] {
			return false
		}
	}
	size := rows[1] - rows[0]
	return hop%MaxLanes == 0 || rows[len(rows)-1] == rows[0]+Row(len(rows)-1)*size
}

// loadSquares covers the first period of rows with squares, and repeats each
// for the later periods.
func (b *Builder) loadSquares(rows []Row, period int) step {
	lanes, st := b.Set().Lanes(), step{at: len(b.program.table)}
	for i := 0; i < period; i += lanes {
		first, repeats := min(i, period-lanes), (len(rows)-1-i)/period
		b.words(uint32(first*floatBytes), uint32(rows[first]), uint32(repeats))
		b.program.reads = max(b.program.reads, first+repeats*period+lanes)
		st.count++
	}
	return st
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// Store makes rows the results, and returns the finished program.
func (b *Builder) Store(rows []Row) *Program {
	lanes := b.Set().Lanes()
	b.program.outputs, b.program.store = len(rows), step{at: len(b.program.table)}
	rows = slices.Concat(rows, make([]Row, max(lanes-len(rows), 0)))
	for i := 0; i < len(rows); i += lanes {
		i = min(i, len(rows)-lanes)
		b.words(uint32(i * floatBytes))
		b.rows(rows[i : i+lanes]...)
		b.program.store.count++
	}
	b.words(0) // kernels may read one word too far
	p := b.program
	p.table = slices.Clone(p.table)
	return &p
}

// Power returns a row with x^exponent for each row x.
func (b *Builder) Power(rows []Row, exponent float32) []Row {
	results := b.adjacent(len(rows), 0)
	b.begin(step{run: &rowKernels[b.Set()].powerRows, count: len(rows)})
	b.rows(results[0])
	b.floats(exponent)
	b.rows(rows...)
	return results
}

// Condition prepares the n rows of Load in place. It may take off the mean; then
// it applies pre-emphasis, with the first value as its own predecessor. It
// returns a row with the sum of squares between those two steps.
func (b *Builder) Condition(first Row, n int, removeMean bool, preEmphasis float32) Row {
	energy, share := b.Reserve(1), float32(0)
	if removeMean {
		share = 1 / float32(n)
	}
	b.begin(step{run: &rowKernels[b.Set()].conditionRows, count: n})
	b.rows(first)
	b.floats(share, preEmphasis)
	b.rows(energy)
	return energy
}

// Energy returns a row with the sum of the squares of the terms.
func (b *Builder) Energy(terms []Term) Row {
	energy := b.Reserve(1)
	b.begin(step{run: &rowKernels[b.Set()].energyRows, count: len(terms)})
	b.rows(energy)
	for _, t := range terms {
		b.rows(t.Row)
		b.floats(t.Weight)
	}
	return energy
}

func (b *Builder) begin(st step) {
	st.at = len(b.program.table)
	b.program.steps = append(b.program.steps, st)
}

// record starts a record for a kernel that has no header, within the last step
// if that is like st.
func (b *Builder) record(st step) {
	if n := len(b.program.steps); n > 0 {
		last := &b.program.steps[n-1]
		if st.at, st.count = last.at, last.count; st == *last {
			last.count++
			return
		}
	}
	st.count = 1
	b.begin(st)
}

func (b *Builder) words(w ...uint32) { b.program.table = append(b.program.table, w...) }

func (b *Builder) rows(rows ...Row) {
	for _, r := range rows {
		b.words(uint32(r))
	}
}

func (b *Builder) floats(values ...float32) {
	for _, v := range values {
		b.words(math.Float32bits(v))
	}
}
