package kernel

import "slices"

// A Term is one addend of a filter.
type Term struct {
	Row    Row
	Weight float32
}

// filterGroup is how many filters one record holds, as in _gen.
const filterGroup = 4

// Filter returns a row with the sum of each list of terms. It is fastest when
// each list shares half its rows with the next.
func (b *Builder) Filter(filters [][]Term) []Row {
	results, _ := b.filter(OpFilterRows, filters, Log{})
	return results
}

// FilterLog is Filter followed by l. It also returns a row with the largest result.
func (b *Builder) FilterLog(filters [][]Term, l Log) (results []Row, peak Row) {
	return b.filter(OpFilterLogRows, filters, l)
}

func (b *Builder) filter(op Op, filters [][]Term, l Log) (results []Row, after Row) {
	groups := (len(filters) + filterGroup - 1) / filterGroup
	results = b.NewRows(groups * filterGroup)
	b.begin(Step{Op: op, Count: groups})
	b.rows(results[0])
	b.floats(l.Addend, l.Scale, l.Offset, l.Floor)
	for group := range slices.Chunk(share(filters), filterGroup) {
		longest := len(slices.MaxFunc(group, func(x, y []sharedTerm) int { return len(x) - len(y) }))
		b.words(uint32(longest))
		for j := range longest {
			var rows [filterGroup]Row
			var weights [2 * filterGroup]float32
			for i, filter := range group {
				if j < len(filter) {
					rows[i], weights[2*i], weights[2*i+1] = filter[j].Row, filter[j].Weight, filter[j].next
				}
			}
			b.rows(rows[:]...)
			b.floats(weights[:]...)
		}
	}
	return results[:len(filters)], b.Reserve(1)
}

// A sharedTerm also adds its row to the next filter.
type sharedTerm struct {
	Term
	next float32
}

// share hands up to half the terms of each filter to the one before, where that
// reads the same rows.
func share(filters [][]Term) [][]sharedTerm {
	shared, places := make([][]sharedTerm, len(filters)), map[Row]int{}
	for m, filter := range filters {
		shared[m] = make([]sharedTerm, 0, len(filter))
		room := (len(filter) + 1) / 2
		for _, t := range filter {
			if i, ok := places[t.Row]; ok && room > 0 {
				shared[m-1][i].next = t.Weight
				delete(places, t.Row)
				room--
			} else {
				shared[m] = append(shared[m], sharedTerm{Term: t})
			}
		}
		clear(places)
		for i, t := range shared[m] {
			places[t.Row] = i
		}
	}
	return shared
}
