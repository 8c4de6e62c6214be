package kernel

import (
	"math"
	"slices"
)

// A Row is a vector in a program's scratch, named by its offset in bytes. It
// holds one quantity for each frame of the block.
type Row uint32

const (
	// Zero is a row of zeros. It may be read but never written.
	Zero Row = 0
	// Discard takes the writes that nothing needs.
	Discard Row = MaxLanes * floatBytes
)

// A Builder assembles a [Program], which must start with Load and end with Store.
type Builder struct {
	program Program
	free    []Row
	// Loads wait until their rows are needed, which may find them still in cache.
	unloaded []Row
	pending  []bool        // by square
	squareOf map[Row]int32 // for the rows of unloaded
}

// NewBuilder starts a program for s.
func NewBuilder(s Set) *Builder {
	return &Builder{program: Program{set: s, size: 2 * MaxLanes}}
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

// NewRows returns n rows from anywhere. Those freed last come first, being the
// likeliest to be in cache.
func (b *Builder) NewRows(n int) []Row {
	rows := make([]Row, n)
	for i := range rows {
		if last := len(b.free) - 1; last >= 0 {
			rows[i], b.free = b.free[last], b.free[:last]
		} else {
			rows[i] = b.Reserve(1)
		}
	}
	return rows
}

// Free lets NewRows give rows out again.
func (b *Builder) Free(rows ...Row) { b.free = append(b.free, rows...) }

// Load puts the values of a frame in rows, and returns them.
func (b *Builder) Load(rows []Row) []Row {
	b.program.inputs = len(rows)
	b.unloaded = b.fillSquare(rows)
	b.pending = slices.Repeat([]bool{true}, b.squares(rows))
	// The last square may overlap the one before, and then must not come late.
	if lanes := b.Set().Lanes(); len(rows)%lanes != 0 || lanes == 1 {
		b.loadAll()
		return rows
	}
	b.squareOf = make(map[Row]int32, len(rows))
	for i, r := range rows {
		b.squareOf[r] = int32(i / b.Set().Lanes())
	}
	return rows
}

func (b *Builder) load(square int) {
	if b.pending[square] {
		b.pending[square] = false
		b.square(loadStep, b.unloaded, square)
	}
}

func (b *Builder) loadAll() {
	for square := range b.pending {
		b.load(square)
	}
	b.pending, b.squareOf = nil, nil
}

// Store makes rows the results, and returns the finished program.
func (b *Builder) Store(rows []Row) *Program {
	b.loadAll()
	b.program.outputs = len(rows)
	rows = b.fillSquare(rows)
	for square := range b.squares(rows) {
		b.square(storeStep, rows, square)
	}
	b.words(0) // kernels may read one word too far
	p := b.program
	p.table = slices.Clone(p.table)
	return &p
}

func (b *Builder) squares(rows []Row) int { return (len(rows) + b.Set().Lanes() - 1) / b.Set().Lanes() }

func (b *Builder) fillSquare(rows []Row) []Row {
	for len(rows) < b.Set().Lanes() {
		rows = append(slices.Clip(rows), Discard)
	}
	return rows
}

// square moves the i-th square of rows. Where they do not divide evenly, the
// last overlaps the one before.
func (b *Builder) square(kind stepKind, rows []Row, i int) {
	lanes := b.Set().Lanes()
	first := min(i*lanes, len(rows)-lanes)
	b.record(step{kind: kind})
	b.words(uint32(first * floatBytes))
	b.rows(rows[first : first+lanes]...)
}

// A Term is one addend of a filter.
type Term struct {
	Row    Row
	Weight float32
}

// filterGroup is as in the description of the kernel.
const filterGroup = 4

// Filter sets dst[i] to the sum of filters[i], and returns dst.
func (b *Builder) Filter(dst []Row, filters [][]Term) []Row {
	b.beginFilter(&rowKernels[b.Set()].filterRows, len(dst))
	b.filters(dst, filters)
	return dst
}

// FilterLog is Filter followed by l. It returns a row with the largest result.
func (b *Builder) FilterLog(dst []Row, filters [][]Term, l Log) (peak Row) {
	peak = b.Reserve(1)
	b.beginFilter(&rowKernels[b.Set()].filterLogRows, len(dst))
	b.floats(l.Addend, l.Scale, l.Offset, l.Floor)
	b.rows(peak)
	b.filters(dst, filters)
	return peak
}

// beginFilter has the filter prefetch the input if no transform has.
func (b *Builder) beginFilter(kernel *rowFunc, n int) {
	b.begin(kernel, (n+filterGroup-1)/filterGroup)
	st := b.lastStep()
	if st.kind = fetchesOutput; b.program.fetches == 0 && n > 1 {
		st.kind, st.gap = fetchesInput, filterGroup
		b.program.fetches = n
	}
}

func (b *Builder) filters(dst []Row, filters [][]Term) {
	for start := 0; start < len(dst); start += filterGroup {
		var group [filterGroup][]Term
		var results [filterGroup]Row
		longest := 0
		for i := range group {
			m := min(start+i, len(dst)-1)
			group[i], results[i], longest = filters[m], dst[m], max(longest, len(filters[m]))
		}
		b.words(uint32(longest))
		for j := range longest {
			var rows [filterGroup]Row
			var weights [filterGroup]float32
			for i, filter := range group {
				if j < len(filter) {
					rows[i], weights[i] = filter[j].Row, filter[j].Weight
				}
			}
			b.rows(rows[:]...)
			b.floats(weights[:]...)
		}
		b.rows(results[:]...)
	}
}

// Clear sets rows, which Load must not also fill, to zero.
func (b *Builder) Clear(rows []Row) {
	for _, r := range rows {
		b.record(step{run: &rowKernels[b.Set()].clearRows})
		b.rows(r)
	}
}

// Power replaces each row x with (x + addend)^exponent.
func (b *Builder) Power(rows []Row, addend, exponent float32) {
	b.begin(&rowKernels[b.Set()].powerRows, len(rows))
	b.floats(addend, exponent)
	b.rows(rows...)
}

// Condition prepares a frame in place. It may take off the mean; then it
// applies pre-emphasis, with the first value as its own predecessor. It returns
// a new row with the sum of squares between those two steps.
func (b *Builder) Condition(rows []Row, removeMean bool, preEmphasis float32) Row {
	energy, share := b.Reserve(1), float32(0)
	if removeMean {
		share = 1 / float32(len(rows))
	}
	b.begin(&rowKernels[b.Set()].conditionRows, len(rows))
	b.floats(share, preEmphasis)
	b.rows(energy)
	b.rows(rows...)
	return energy
}

// Energy returns a new row with the sum of the squares of the weighted rows.
func (b *Builder) Energy(rows []Row, weights []float32) Row {
	energy := b.Reserve(1)
	b.begin(&rowKernels[b.Set()].energyRows, len(rows))
	b.rows(energy)
	for i, r := range rows {
		b.rows(r)
		b.floats(weights[i])
	}
	return energy
}

// begin starts a step that may read any row.
func (b *Builder) begin(kernel *rowFunc, count int) {
	b.loadAll()
	b.program.steps = append(b.program.steps, step{run: kernel, at: len(b.program.table), count: count})
}

// record starts a record for a kernel that has no header, within the last step
// if that is like st.
func (b *Builder) record(st step) {
	if len(b.program.steps) > 0 {
		last := b.lastStep()
		if st.at, st.count = last.at, last.count; st == *last {
			last.count++
			return
		}
	}
	st.at, st.count = len(b.program.table), 1
	b.program.steps = append(b.program.steps, st)
}

func (b *Builder) lastStep() *step   { return &b.program.steps[len(b.program.steps)-1] }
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
