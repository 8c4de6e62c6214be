package kernel

import "slices"

// Bind returns c as a program for s. Where the kernels of two sets round alike,
// so do their programs.
func (c *Code) Bind(s Set) *Program {
	lanes := s.Lanes()
	p := &Program{set: s, inputs: len(c.Inputs), outputs: len(c.Outputs), hop: c.Hop, lone: c.lone}
	p.size = (c.Rows + lanes) * lanes // a load of whole squares may run past its last row
	p.table = append(make([]uint32, 0, len(c.Table)+6*(p.inputs/lanes+1)+2*(p.outputs+lanes)), c.Table...)
	for _, i := range c.RowWords {
		p.table[i] = s.offset(Row(p.table[i]))
	}
	p.calls = make([]call, len(c.Steps))
	for i, st := range c.Steps {
		p.calls[i] = p.bindStep(st)
	}
	p.bindLoad(c.Inputs)
	p.bindStore(c.Outputs)
	p.table = append(p.table, 0) // kernels may read one word too far
	return p
}

// offset returns where r lies in the scratch, in bytes.
func (s Set) offset(r Row) uint32 {
	return (uint32(r%oneLane)*uint32(s.Lanes()) + uint32(r/oneLane)) * floatBytes
}

// butterflies returns the kernels for one of the DFT ops, by radix.
func (s Set) butterflies(op Op) *[MaxRadix + 1]butterfly {
	k := &fftKernels[s]
	return [...]*[MaxRadix + 1]butterfly{&k.realDFT, &k.complexDFT, &k.powerDFT, &k.magnitudeDFT,
		&k.twiddledDFT, &k.twiddledPowerDFT, &k.twiddledMagnitudeDFT}[op]
}

func (s Set) kernelFor(st Step) rowFunc {
	if st.Radix > 0 {
		return s.butterflies(st.Op)[st.Radix].run
	}
	f, r := &fftKernels[s], &rowKernels[s]
	return [...]rowFunc{OpMultiply: f.multiply, OpRootRows: r.rootRows, OpPowerRows: r.powerRows, OpFilterRows: r.filterRows, OpFilterLogRows: r.filterLogRows,
		OpFIRRows: resampleKernels[s].firRows, OpConditionRows: r.conditionRows, OpPlainConditionRows: r.plainConditionRows,
		OpEnergyRows: r.energyRows, OpMagnitudeRows: invertKernels[s].magnitudeRows, opTwiddle: f.twiddle, opTranspose: nil}[st.Op]
}

// bindStep also decides what the step prefetches while it computes.
func (p *Program) bindStep(st Step) call {
	rowBytes := int(p.set.offset(1))
	c := call{run: p.set.kernelFor(st), at: st.At, count: st.Count, stride: st.Stride * rowBytes, gap: st.Gap * rowBytes}
	switch st.Op {
	case OpRealDFT:
		c.kind, c.fetches = fetchesInput, st.Count*(st.Radix/2)
	case OpFilterRows, OpFilterLogRows, OpFIRRows:
		c.kind = fetchesOutput
		if p.fetches == 0 && st.Count > 1 { // no transform has fetched the input
			c.kind, c.fetches = fetchesInput, st.Count*filterGroup
		}
	case opTranspose:
		c.kind = transposes
	}
	p.fetches += c.fetches
	return c
}

func (p *Program) bindLoad(rows []Row) {
	lanes := p.set.Lanes()
	switch {
	case p.lone.window != nil:
		p.inputs = len(p.lone.window)
	case lanes == 1 && adjacent(rows):
		p.copyTo = rows[0]
	default:
		p.load = p.loadSquares(rows, (len(rows)+lanes-1)/lanes*lanes)
		p.loadHops = p.load
		// With four lanes, a transposition costs no more than a shift.
		if lanes > 4 && lanes <= p.hop && p.hop < len(rows) && repeats(rows, p.hop) {
			p.loadHops = p.loadSquares(rows, p.hop)
			p.loadHops.stride = int(p.set.offset(rows[p.hop] - rows[0]))
		}
	}
}

func adjacent(rows []Row) bool { return rows[len(rows)-1] == rows[0]+Row(len(rows)-1) }

// repeats reports whether rows that are hop apart in the list are all equally
// far apart in memory, and no square of them has a gap.
func repeats(rows []Row, hop int) bool {
	for i, row := range rows[hop:] {
		if row-rows[i] != rows[hop]-rows[0] {
			return false
		}
	}
	return hop%MaxLanes == 0 || adjacent(rows)
}

// loadSquares covers the first period of rows with squares, and repeats each
// for the later periods.
func (p *Program) loadSquares(rows []Row, period int) call {
	lanes, c := p.set.Lanes(), call{at: len(p.table)}
	for i := 0; i < period; i += lanes {
		first, repeats := min(i, period-lanes), (len(rows)-1-i)/period
		p.table = append(p.table, uint32(first*floatBytes), p.set.offset(rows[first]), uint32(repeats))
		p.reads = max(p.reads, first+repeats*period+lanes)
		c.count++
	}
	return c
}

func (p *Program) bindStore(rows []Row) {
	lanes := p.set.Lanes()
	p.store.at = len(p.table)
	rows = slices.Concat(rows, make([]Row, max(lanes-len(rows), 0)))
	for i := 0; i < len(rows); i += lanes {
		i = min(i, len(rows)-lanes)
		p.table = append(p.table, uint32(i*floatBytes))
		for _, row := range rows[i : i+lanes] {
			p.table = append(p.table, p.set.offset(row))
		}
		p.store.count++
	}
}
