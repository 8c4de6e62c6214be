package kernel

import (
	"math"
	"slices"
)

// A Row is a vector in a program's scratch. It holds one quantity for each
// frame of the block.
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
}

// NewBuilder starts a program for s.
func NewBuilder(s Set) *Builder {
	return &Builder{program: Program{set: s, size: 2 * MaxLanes}}
}

// Set returns the kernels that b builds for.
func (b *Builder) Set() Set { return b.program.set }

// NewRow returns a row with no meaningful content. The one freed last comes
// first, being the likeliest to be in cache.
func (b *Builder) NewRow() Row {
	if n := len(b.free); n > 0 {
		r := b.free[n-1]
		b.free = b.free[:n-1]
		return r
	}
	r := Row(b.program.size * floatBytes)
	b.program.size += b.Set().Lanes()
	// Butterflies read rows a power of two apart, which would all fall in one
	// set of the cache if there were no gaps.
	const run, gap = 64 * MaxLanes, MaxLanes
	if b.program.size%(run+gap) == 0 {
		b.program.size += gap
	}
	return r
}

// Free lets later steps reuse rows.
func (b *Builder) Free(rows ...Row) {
	for _, r := range rows {
		if r != Zero {
			b.free = append(b.free, r)
		}
	}
}

// Load returns a new row for each of the n values of a frame.
func (b *Builder) Load(n int) []Row {
	rows := make([]Row, n)
	for i := range rows {
		rows[i] = b.NewRow()
	}
	b.program.inputs = n
	b.tiles(rows, true)
	return rows
}

// Store makes rows the results, and returns the finished program.
func (b *Builder) Store(rows []Row) *Program {
	b.program.outputs = len(rows)
	b.tiles(rows, false)
	p := b.program
	p.table = slices.Clone(p.table)
	return &p
}

// tiles covers rows with squares. Where they do not divide evenly, the last
// square overlaps the one before.
func (b *Builder) tiles(rows []Row, load bool) {
	lanes := b.Set().Lanes()
	for len(rows) < lanes {
		rows = append(slices.Clip(rows), Discard)
	}
	b.program.steps = append(b.program.steps, step{load: load, at: len(b.program.table), count: (len(rows) + lanes - 1) / lanes})
	for i := 0; i < len(rows); i += lanes {
		i = min(i, len(rows)-lanes)
		b.words(uint32(i * floatBytes))
		b.rows(rows[i : i+lanes]...)
	}
}

// A Term is one addend of a filter.
type Term struct {
	Row    Row
	Weight float32
}

// Filter returns a new row for the sum of each list of terms.
func (b *Builder) Filter(filters [][]Term) []Row {
	b.begin(&rowKernels[b.Set()].filterRows)
	return b.filters(filters)
}

// FilterLog is Filter followed by l. The row peak receives the largest result.
func (b *Builder) FilterLog(filters [][]Term, l Log) (results []Row, peak Row) {
	peak = b.NewRow()
	b.begin(&rowKernels[b.Set()].filterLogRows)
	b.floats(l.Addend, l.Scale, l.Offset, l.Floor)
	b.rows(peak)
	return b.filters(filters), peak
}

func (b *Builder) filters(filters [][]Term) []Row {
	const group = 4 // as in the kernel's description
	results := make([]Row, len(filters))
	for i := range results {
		results[i] = b.NewRow()
	}
	for start := 0; start < len(filters); start += group {
		var members [group]int
		longest := 0
		for i := range members {
			members[i] = min(start+i, len(filters)-1)
			longest = max(longest, len(filters[members[i]]))
		}
		b.countRecord()
		b.words(uint32(longest))
		for j := range longest {
			for _, m := range members {
				var t Term
				if j < len(filters[m]) {
					t = filters[m][j]
				}
				b.term(t)
			}
		}
		for _, m := range members {
			b.rows(results[m])
		}
	}
	return results
}

// Power replaces each row x with (x + addend)^exponent.
func (b *Builder) Power(rows []Row, addend, exponent float32) {
	b.begin(&rowKernels[b.Set()].powerRows)
	b.floats(addend, exponent)
	b.rowRecords(rows)
}

// Condition prepares a frame in place. It may take off the mean; then it
// applies pre-emphasis, with the first value as its own predecessor. It returns
// a new row with the sum of squares between those two steps.
func (b *Builder) Condition(rows []Row, removeMean bool, preEmphasis float32) Row {
	energy, share := b.NewRow(), float32(0)
	if removeMean {
		share = 1 / float32(len(rows))
	}
	b.begin(&rowKernels[b.Set()].conditionRows)
	b.floats(share, preEmphasis)
	b.rows(energy)
	b.rowRecords(rows)
	return energy
}

// Energy returns a new row with the sum of the squares of the terms.
func (b *Builder) Energy(terms []Term) Row {
	energy := b.NewRow()
	b.begin(&rowKernels[b.Set()].energyRows)
	b.rows(energy)
	for _, t := range terms {
		b.countRecord()
		b.term(t)
	}
	return energy
}

func (b *Builder) begin(kernel *rowFunc) {
	b.program.steps = append(b.program.steps, step{run: kernel, at: len(b.program.table)})
}

// record starts a record for a kernel that has no header, within the last step
// if that has the same kernel.
func (b *Builder) record(kernel *rowFunc) {
	if b.lastStep().run != kernel {
		b.begin(kernel)
	}
	b.countRecord()
}

func (b *Builder) lastStep() *step { return &b.program.steps[len(b.program.steps)-1] }
func (b *Builder) countRecord()    { b.lastStep().count++ }

func (b *Builder) rowRecords(rows []Row) {
	b.lastStep().count = len(rows)
	b.rows(rows...)
}

func (b *Builder) words(w ...uint32) { b.program.table = append(b.program.table, w...) }
func (b *Builder) term(t Term)       { b.words(uint32(t.Row), math.Float32bits(t.Weight)) }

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
