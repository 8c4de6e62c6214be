package main

import "slices"

// An allocator gives vector values their registers. Code between loop
// boundaries is straight, so it can always evict the value needed last.
type allocator struct {
	m       machine
	holds   []*value           // by register
	homes   map[*value]*source // where a value can be read from again
	uses    map[*value][]int   // the positions that still need a value
	slots   []*value           // spill slots
	inUse   []int              // registers that the current instruction reads
	effects []int              // the positions of stores and scalar operations
}

// allocate prints code on m and returns the bytes of stack that it spilled to.
func allocate(m machine, code []*instr) (spillBytes int) {
	a := &allocator{m: m, holds: make([]*value, m.target().registers)}
	for len(code) > 0 {
		end := slices.IndexFunc(code, func(in *instr) bool { return in.op == opLoop || in.op == opEndLoop }) + 1
		if end == 0 {
			end = len(code)
		}
		a.block(code[:end], code[end:])
		code = code[end:]
	}
	return len(a.slots) * m.target().lanes * word
}

func (a *allocator) block(code, later []*instr) {
	a.homes, a.uses, a.effects = map[*value]*source{}, map[*value][]int{}, nil
	for i, in := range code {
		if in.dst == nil {
			a.effects = append(a.effects, i)
		}
		for _, v := range in.args {
			a.uses[v] = append(a.uses[v], i)
			if v.def == nil {
				a.homes[v] = v.origin
			}
		}
	}
	for i, in := range code {
		switch {
		case in.op == opLoad && a.unchangedWhileNeeded(in.dst, i):
			a.homes[in.dst] = in.dst.origin
		case in.op == opLoad:
			a.inUse = nil
			a.m.load(a.take(in.dst), in.dst.origin)
		case in.op >= opPrefetch:
			a.m.scalar(in)
		default:
			a.vector(in)
		}
	}
	a.releaseVariables(later)
}

// unchangedWhileNeeded reports whether the load of v at position i can wait
// until its first use and be repeated after that.
func (a *allocator) unchangedWhileNeeded(v *value, i int) bool {
	last := slices.Max(a.uses[v])
	return !slices.ContainsFunc(a.effects, func(e int) bool { return i < e && e < last })
}

// releaseVariables frees those that later code does not mention and that no
// enclosing loop comes back to.
func (a *allocator) releaseVariables(later []*instr) {
	depth, needed := 0, map[*value]bool{}
	for _, in := range later {
		switch in.op {
		case opLoop:
			depth++
		case opEndLoop:
			depth--
		}
		needed[in.dst] = true
		for _, v := range in.args {
			needed[v] = true
		}
	}
	for r, v := range a.holds {
		if depth == 0 && !needed[v] {
			a.holds[r] = nil
		}
	}
}

func (a *allocator) vector(in *instr) {
	args := a.operands(in)
	var freed []int
	for i, v := range slices.Backward(in.args) {
		if a.uses[v] = a.uses[v][1:]; len(a.uses[v]) > 0 || v.variable {
			continue
		}
		if slot := slices.Index(a.slots, v); slot >= 0 {
			a.slots[slot] = nil
		}
		if args[i].from != nil {
			continue
		}
		a.holds[args[i].register] = nil
		if len(in.args) < 3 || i == 2 || a.m.overwritesFactor() {
			freed = append(freed, args[i].register)
		}
	}
	dst := slices.Index(a.holds, in.dst)
	switch {
	case in.dst == nil, dst >= 0:
	case len(freed) > 0:
		dst = freed[0]
		a.holds[dst] = in.dst
	default:
		dst = a.take(in.dst)
	}
	a.m.vector(in, dst, args)
}

// operands brings the arguments of in to registers, except for one that is
// needed for the last time and that the instruction can read from memory.
func (a *allocator) operands(in *instr) []operand {
	a.inUse = nil
	for _, v := range in.args {
		a.inUse = append(a.inUse, slices.Index(a.holds, v))
	}
	args := make([]operand, len(in.args))
	direct := false
	for i, v := range slices.Backward(in.args) {
		r := slices.Index(a.holds, v)
		switch {
		case r >= 0:
		case a.homes[v] == nil:
			panic("a value that is not a variable crosses a loop boundary")
		case !direct && len(a.uses[v]) == 1 && a.m.readsDirectly(in.op, i, a.homes[v]):
			args[i].from, direct = a.homes[v], true
		default:
			r = a.take(v)
			a.inUse = append(a.inUse, r)
			a.m.load(r, a.homes[v])
		}
		args[i].register = r
	}
	return args
}

// take gives v a register, evicting another value if it must.
func (a *allocator) take(v *value) int {
	best, farthest := -1, -1
	for r, held := range a.holds {
		if slices.Contains(a.inUse, r) || held != nil && held.variable {
			continue
		}
		if held == nil {
			best = r
			break
		}
		if next := a.uses[held][0]; next > farthest {
			best, farthest = r, next
		}
	}
	if evicted := a.holds[best]; evicted != nil && a.homes[evicted] == nil {
		a.spill(best)
	}
	a.holds[best] = v
	return best
}

func (a *allocator) spill(register int) {
	slot := slices.Index(a.slots, nil)
	if slot < 0 {
		slot, a.slots = len(a.slots), append(a.slots, nil)
	}
	v, offset := a.holds[register], slot*a.m.target().lanes*word
	a.slots[slot] = v
	a.homes[v] = &source{kind: fromSpill, offset: offset}
	a.m.spill(offset, register)
}
