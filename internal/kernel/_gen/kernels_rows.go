package main

// The kernels that bring frames into rows, filter the rows, and take them out
// again. A table is a header, if the kernel has one, and then count records.

// filterGroup is how many filters run side by side, to hide the latency of
// each one's chain of multiply-adds.
const filterGroup = 4

func init() {
	families = append(families, family{"row", []kernel{
		{name: "loadRows", body: loadRows},
		{name: "storeRows", body: storeRows},
		{name: "filterRows", body: func(b *builder) { filterRows(b, false) }},
		{name: "filterLogRows", body: func(b *builder) { filterRows(b, true) }},
		{name: "clearRows", body: clearRows},
		{name: "powerRows", body: powerRows},
		{name: "conditionRows", body: conditionRows},
		{name: "energyRows", body: energyRows},
	}})
}

// eachTile runs body for each record with the address of a square of frames.
//
// Record: the byte offset of the square in each frame, then a row for each lane.
func eachTile(b *builder, body func(row func(int) address, frame, stride *scalar)) {
	rows, table, count := b.pointerParam("rows"), b.pointerParam("table"), b.intParam("count")
	frames, stride := b.pointerParam("frames"), b.intParam("stride")
	b.countDown(count, 1, func() {
		frame := b.copyOf(frames)
		b.advanceBy(frame, b.read(table.at(0)))
		body(func(i int) address { return rows.by(table.at(1 + i)) }, frame, stride)
		b.advance(table, (1+b.lanes)*word)
	})
}

// loadRows transposes frames, stride bytes apart, into rows.
func loadRows(b *builder) {
	eachTile(b, func(row func(int) address, frame, stride *scalar) {
		b.transpose(b.loadEvery(frame, stride), func(i int, v *value) { b.store(row(i), v) })
	})
}

// storeRows is the reverse of loadRows.
func storeRows(b *builder) {
	eachTile(b, func(row func(int) address, frame, stride *scalar) {
		b.transpose(func(i int) *value { return b.load(row(i)) }, b.storeEvery(frame, stride))
	})
}

// loadEvery returns a function that loads from p and moves it on by stride.
func (b *builder) loadEvery(p, stride *scalar) func(int) *value {
	return func(int) *value {
		defer b.advanceBy(p, stride)
		return b.load(p.at(0))
	}
}

// storeEvery returns a function that stores to p and moves it on by stride.
func (b *builder) storeEvery(p, stride *scalar) func(int, *value) {
	return func(_ int, v *value) {
		b.store(p.at(0), v)
		b.advanceBy(p, stride)
	}
}

// filterRows makes weighted sums of rows, and perhaps their logarithms. It
// prefetches a line for each.
//
// Header, with the logarithm only: addend, scale, offset, floor, and the row
// that receives the largest result.
// Record: n, then n × (filterGroup rows, their weights), then filterGroup rows to write.
func filterRows(b *builder, takeLog bool) {
	p := rowKernel(b)
	rows, table, count := p.rows, p.table, p.count
	var header *scalar
	var peak *value
	if takeLog {
		header = b.copyOf(table)
		b.advance(table, 5*word)
		peak = b.variable(b.broadcast(header.at(3)))
	}
	b.countDown(count, 1, func() {
		n := b.read(table.at(0))
		start := b.constant(0)
		if takeLog {
			start = b.broadcast(header.at(0))
		}
		sums := b.variables(filterGroup, start)
		b.countDown(n, 1, func() {
			weight := b.broadcastEach(table.at(1 + filterGroup))
			for i, sum := range sums {
				b.update(sum, opMulAdd, weight(i), b.load(rows.by(table.at(1+i))), sum)
			}
			b.advance(table, 2*filterGroup*word)
		})
		if takeLog {
			scale, offset, floor := b.broadcast(header.at(1)), b.broadcast(header.at(2)), b.broadcast(header.at(3))
			for i, sum := range sums {
				sums[i] = b.logarithm(sum, scale, offset, floor)
			}
			b.update(peak, opMax, peak, b.fold(opMax, sums))
		}
		for i, sum := range sums {
			b.store(rows.by(table.at(1+i)), sum)
			b.prefetch(p.ahead, p.gap)
		}
		b.advance(table, (1+filterGroup)*word)
	})
	if takeLog {
		b.store(rows.by(header.at(4)), peak)
	}
}

// clearRows sets rows to zero.
//
// Record: a row.
func clearRows(b *builder) {
	p := rowKernel(b)
	zero := b.variable(b.constant(0))
	b.reduce(p.count, func(slot int) { b.store(p.rows.by(p.table.at(slot)), zero) }, func(n int) { b.advance(p.table, n*word) })
}

// powerRows replaces each row x with (x + addend)^exponent.
//
// Header: addend, exponent. Record: a row.
func powerRows(b *builder) {
	p := rowKernel(b)
	rows, table, count := p.rows, p.table, p.count
	addend, exponent := b.variable(b.broadcast(table.at(0))), b.variable(b.broadcast(table.at(1)))
	b.countDown(count, 1, func() {
		row := rows.by(table.at(2))
		b.store(row, b.power(b.add(b.load(row), addend), exponent))
		b.advance(table, word)
	})
}

// unrolled is how many sums run side by side in a reduction.
const unrolled = 4

// reduce calls body count times, spreading the calls over unrolled slots, and
// calls advance after each group with its size.
func (b *builder) reduce(count *scalar, body func(slot int), advance func(n int)) {
	for _, n := range []int{unrolled, 1} {
		b.countDown(count, n, func() {
			for slot := range n {
				body(slot)
			}
			advance(n)
		})
	}
}

// conditionRows subtracts a share of the rows' sum from each, notes the energy
// that is left, and applies pre-emphasis, the first row being its own predecessor.
//
// Header: share, pre-emphasis, the row for the energy. Record: a row.
func conditionRows(b *builder) {
	p := rowKernel(b)
	rows, table, count := p.rows, p.table, p.count
	header := b.copyOf(table)
	b.advance(table, 3*word)

	entry, sums := b.copyOf(table), b.variables(unrolled, b.constant(0))
	b.reduce(b.copyOf(count), func(slot int) {
		b.update(sums[slot], opAdd, sums[slot], b.load(rows.by(entry.at(slot))))
	}, func(n int) { b.advance(entry, n*word) })
	mean := b.variable(b.mul(b.fold(opAdd, sums), b.broadcast(header.at(0))))

	emphasis, previous := b.variable(b.broadcast(header.at(1))), b.variable(b.sub(b.load(rows.by(table.at(0))), mean))
	energies := b.variables(unrolled, b.constant(0))
	b.reduce(count, func(slot int) {
		row := rows.by(table.at(slot))
		x := b.sub(b.load(row), mean)
		b.update(energies[slot], opMulAdd, x, x, energies[slot])
		b.store(row, b.mulSub(emphasis, previous, x))
		b.update(previous, opMove, x)
	}, func(n int) { b.advance(table, n*word) })
	b.store(rows.by(header.at(2)), b.fold(opAdd, energies))
}

// energyRows sums the squares of weighted rows.
//
// Header: the row to write. Record: row, weight.
func energyRows(b *builder) {
	p := rowKernel(b)
	rows, table, count := p.rows, p.table, p.count
	header, sums := b.copyOf(table), b.variables(unrolled, b.constant(0))
	b.reduce(count, func(slot int) {
		x := b.mul(b.load(rows.by(table.at(2*slot+1))), b.broadcast(table.at(2*slot+2)))
		b.update(sums[slot], opMulAdd, x, x, sums[slot])
	}, func(n int) { b.advance(table, 2*n*word) })
	b.store(rows.by(header.at(0)), b.fold(opAdd, sums))
}
