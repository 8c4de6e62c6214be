package kernel

import "math"

// A Builder writes [Code], which must start with Load and end with Code or Store.
type Builder struct {
	set  Set
	code Code
}

// NewBuilder starts code that is tuned for s. It runs on any set.
func NewBuilder(s Set) *Builder {
	// This is room for a usual front end, whose tables would otherwise be copied many times as they grew.
	return &Builder{set: s, code: Code{Rows: int(Zero) + 1, Table: make([]uint32, 0, 4096), RowWords: make([]uint32, 0, 1024)}}
}

// Set returns the kernels whose costs the code should follow.
func (b *Builder) Set() Set { return b.set }

// Reserve returns the first of n adjacent rows with no meaningful content.
func (b *Builder) Reserve(n int) Row {
	b.code.Rows += n
	return Row(b.code.Rows - n)
}

// NewRows is Reserve, but returns every row.
func (b *Builder) NewRows(n int) []Row {
	rows, first := make([]Row, n), b.Reserve(n)
	for i := range rows {
		rows[i] = first + Row(i)
	}
	return rows
}

// Load makes rows the inputs, and returns them. They must ascend, with gaps only
// after a multiple of MaxLanes of them. The program is fastest on frames that
// are hop apart, but takes any.
func (b *Builder) Load(rows []Row, hop int) []Row {
	b.code.Inputs, b.code.Hop = rows, hop
	return rows
}

// Code makes rows the results, and returns the finished code.
func (b *Builder) Code(rows []Row) *Code {
	code := b.code
	code.Outputs = rows
	return &code
}

// Store is Code, bound to the set that it is tuned for.
func (b *Builder) Store(rows []Row) *Program { return b.Code(rows).Bind(b.set) }

// Power returns a row with max(x, floor)^exponent for each row x.
func (b *Builder) Power(rows []Row, exponent, floor float32) []Row {
	results := b.NewRows(len(rows))
	op := OpPowerRows
	if exponent == 0.5 {
		op = OpRootRows
	}
	b.begin(Step{Op: op, Count: len(rows), Stride: 1})
	b.rows(results[0])
	b.floats(exponent, floor)
	b.rows(rows...)
	return results
}

// Condition prepares the n rows of Load in place. It may take off the mean; then
// it applies pre-emphasis, with the first value as its own predecessor. It
// can return a row with the sum of squares between those two steps.
func (b *Builder) Condition(first Row, n int, removeMean bool, preEmphasis float32, withEnergy bool) Row {
	op, energy, share := OpPlainConditionRows, Zero, float32(0)
	if withEnergy {
		op, energy = OpConditionRows, b.Reserve(1)
	}
	if removeMean {
		share = 1 / float32(n)
	}
	b.begin(Step{Op: op, Count: n})
	b.rows(first)
	b.floats(share, preEmphasis)
	b.rows(energy)
	return energy
}

// Energy returns a row with the sum of the squares of the terms.
func (b *Builder) Energy(terms []Term) Row {
	energy := b.Reserve(1)
	b.begin(Step{Op: OpEnergyRows, Count: len(terms)})
	b.rows(energy)
	for _, t := range terms {
		b.rows(t.Row)
		b.floats(t.Weight)
	}
	return energy
}

func (b *Builder) begin(st Step) {
	st.At = len(b.code.Table)
	b.code.Steps = append(b.code.Steps, st)
}

// record starts a record for a kernel that has no header. It joins the last step
// if that is like st, and must then be independent of that step's records.
func (b *Builder) record(st Step) {
	if n := len(b.code.Steps); n > 0 {
		last := &b.code.Steps[n-1]
		if st.At, st.Count = last.At, last.Count; st == *last {
			last.Count++
			return
		}
	}
	st.Count = 1
	b.begin(st)
}

func (b *Builder) words(w ...uint32) { b.code.Table = append(b.code.Table, w...) }

func (b *Builder) rows(rows ...Row) {
	for _, r := range rows {
		b.code.RowWords = append(b.code.RowWords, uint32(len(b.code.Table)))
		b.words(uint32(r))
	}
}

func (b *Builder) floats(values ...float32) {
	for _, v := range values {
		b.words(math.Float32bits(v))
	}
}
