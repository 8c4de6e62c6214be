package kernel

import (
	"cmp"
	"math"
	"slices"
)

// Tasks is [Code] divided for a machine on which many workers share the rows of a
// frame, as the threads of a GPU do. Row r is word r of the frame's scratch.
type Tasks struct {
	Table []uint32
	// Phases run in order. The tasks of one can run in any order, or at once.
	Phases [][]Task
}

// A Task is one call of a kernel. At, Stride and Gap are in bytes.
type Task struct {
	// Kernel is Op·64 + Radix.
	Kernel                 int32
	At, Count, Stride, Gap int32
}

// Tasks divides c. Its results equal those of Bind to within rounding, but it
// leaves the row for the peak unwritten.
func (c *Code) Tasks() Tasks {
	d := divider{code: c, readyAt: make([]int, c.Rows)}
	d.Table = c.oneLaneTable()
	for i, st := range c.Steps {
		end := len(c.Table)
		if i+1 < len(c.Steps) {
			end = c.Steps[i+1].At
		}
		d.divide(st, end)
	}
	for _, phase := range d.Phases {
		// Neighbouring workers may have to take the same branches.
		slices.SortStableFunc(phase, func(a, b Task) int { return cmp.Compare(a.Kernel, b.Kernel) })
	}
	return d.Tasks
}

func (c *Code) oneLaneTable() []uint32 {
	table := slices.Clone(c.Table)
	for _, i := range c.RowWords {
		table[i] *= floatBytes
	}
	return table
}

type divider struct {
	Tasks
	code *Code
	// open is the earliest phase that can still take a task, and readyAt the phase
	// from which each row has its latest value.
	open    int
	readyAt []int
}

// divide adds the tasks of a step whose words end before Table[end].
func (d *divider) divide(st Step, end int) {
	if OpComplexDFT <= st.Op && st.Op <= OpTwiddledMagnitudeDFT {
		d.divideButterflies(st, (end-st.At)/st.Count)
		return
	}
	// Any other step waits for all before it, and all after it wait for it.
	phase := len(d.Phases)
	d.open = phase + 1
	switch st.Op {
	case OpRealDFT:
		for i := range st.Count {
			d.add(phase, st, st.At+i*(end-st.At)/st.Count, 1)
		}
	case OpMultiply:
		d.divideAfterHeader(phase, st, end, 1)
	case OpRootRows, OpPowerRows:
		d.divideAfterHeader(phase, st, end, 3)
	case OpFilterRows, OpFilterLogRows:
		d.divideFilters(phase, st)
	default:
		d.add(phase, st, st.At, st.Count)
	}
}

func (d *divider) add(phase int, st Step, at, count int) {
	if phase == len(d.Phases) {
		d.Phases = append(d.Phases, nil)
	}
	task := Task{int32(st.Op)*64 + int32(st.Radix), int32(at * floatBytes), int32(count), int32(st.Stride * floatBytes), int32(st.Gap * floatBytes)}
	d.Phases[phase] = append(d.Phases[phase], task)
}

// divideButterflies puts each in the first phase in which its rows are ready. The
// code goes depth first, for a CPU's cache, and that would leave most workers idle.
func (d *divider) divideButterflies(st Step, words int) {
	for at := st.At; at < st.At+st.Count*words; at += words {
		var rows []int
		for i := range st.Radix {
			re := int(d.code.Table[at]) + i*st.Stride
			rows = append(rows, re, re+st.Gap)
		}
		phase := d.open
		for _, r := range rows {
			phase = max(phase, d.readyAt[r])
		}
		for _, r := range rows {
			d.readyAt[r] = phase + 1
		}
		d.add(phase, st, at, 1)
	}
}

// divideAfterHeader gives each few records their own copy of the header, whose first
// word is the row to write.
func (d *divider) divideAfterHeader(phase int, st Step, end, header int) {
	const few = 8
	words := (end - st.At - header) / st.Count
	for first := 0; first < st.Count; first += few {
		at, count := len(d.Table), min(few, st.Count-first)
		d.Table = append(d.Table, d.Table[st.At:][:header]...)
		d.Table = append(d.Table, d.Table[st.At+header+first*words:][:count*words]...)
		d.Table[at] += uint32(first * st.Stride * floatBytes)
		d.add(phase, st, at, count)
	}
}

// divideFilters builds each group of filters anew, so that it takes no partial sum
// from the group before.
func (d *divider) divideFilters(phase int, st Step) {
	first, l, filters := d.code.readFilters(st)
	// The last filters are the longest, and should start first.
	for group := st.Count - 1; group >= 0; group-- {
		b := Builder{code: Code{Rows: int(first) + group*filterGroup}}
		b.filter(st.Op, filters[group*filterGroup:][:filterGroup], l)
		d.add(phase, st, len(d.Table), 1)
		d.Table = append(d.Table, b.code.oneLaneTable()...)
	}
}

// readFilters undoes Builder.filter.
func (c *Code) readFilters(st Step) (first Row, l Log, filters [][]Term) {
	words := c.Table[st.At:]
	value := func(i int) float32 { return math.Float32frombits(words[i]) }
	first, l, words = Row(words[0]), Log{value(1), value(2), value(3), value(4)}, words[5:]
	filters = make([][]Term, st.Count*filterGroup+1)
	for group := range st.Count {
		terms := words[0]
		for words = words[1:]; terms > 0; terms, words = terms-1, words[3*filterGroup:] {
			for i := range 2 * filterGroup { // each row has a weight for its own filter, and one for the next
				if m, weight := group*filterGroup+i/2+i%2, value(filterGroup+i); weight != 0 {
					filters[m] = append(filters[m], Term{Row(words[i/2]), weight})
				}
			}
		}
	}
	return first, l, filters
}
