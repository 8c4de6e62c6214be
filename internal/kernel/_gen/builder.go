package main

import (
	"fmt"
	"math"
)

// A builder records one kernel. Operations are printed in the order recorded,
// so a description keeps registers free by loading late and storing early.
type builder struct {
	target     // lanes is 1 while recording the tail of eachVector
	parameters []parameter
	argBytes   int
	returns    bool
	scalars    []*scalar
	code       []*instr
	constants  map[uint32]*value
	values     int
}

func newBuilder(t target) *builder { return &builder{target: t, constants: map[uint32]*value{}} }

// Parameters, in the order that they are declared.

func (b *builder) pointerParam(name string) *scalar {
	return b.newScalar(name, true, b.declare(name, "unsafe.Pointer", 8))
}

func (b *builder) intParam(name string) *scalar {
	return b.newScalar(name, false, b.declare(name, "int", 8))
}

// floatParam declares a float32 and returns it in every lane.
func (b *builder) floatParam(name string) *value {
	return b.newValue(&source{kind: fromArgument, name: name, offset: b.declare(name, "float32", word)})
}

func (b *builder) declare(name, goType string, size int) (offset int) {
	b.parameters = append(b.parameters, parameter{name, goType})
	offset = roundUp(b.argBytes, size)
	b.argBytes = offset + size
	return offset
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// result returns lane 0 of x to the caller.
func (b *builder) result(x *value) {
	b.returns = true
	offset := roundUp(b.argBytes, 8)
	b.argBytes = offset + word
	b.emit(&instr{op: opReturn, args: []*value{x}, n: offset})
}

// Scalars and loops.

func (b *builder) newScalar(name string, pointer bool, arg int) *scalar {
	s := &scalar{id: len(b.scalars), name: name, pointer: pointer, arg: arg}
	b.scalars = append(b.scalars, s)
	return s
}

func (b *builder) local(pointer bool) *scalar {
	return b.newScalar(fmt.Sprint("s", len(b.scalars)), pointer, -1)
}

func (b *builder) copyOf(t *scalar) *scalar {
	s := b.local(t.pointer)
	b.assign(s, t)
	return s
}

func (b *builder) assign(s, t *scalar) { b.emit(&instr{op: opCopyScalar, s: s, t: t}) }

// entry returns the unsigned table entry at a.
func (b *builder) entry(a address) *scalar {
	s := b.local(false)
	b.emit(&instr{op: opReadScalar, s: s, addr: a})
	return s
}

// offsetBy returns p plus the table entry at a.
func (b *builder) offsetBy(p *scalar, a address) *scalar {
	s := b.local(true)
	b.emit(&instr{op: opOffsetScalar, s: s, t: p, addr: a})
	return s
}

func (b *builder) advance(s *scalar, bytes int) { b.emit(&instr{op: opAddConstant, s: s, n: bytes}) }
func (b *builder) advanceBy(s, bytes *scalar)   { b.emit(&instr{op: opAddScalar, s: s, t: bytes}) }

// countDown runs body while count ≥ step, taking step off count each time.
func (b *builder) countDown(count *scalar, step int, body func()) {
	b.emit(&instr{op: opLoop, s: count, n: step})
	body()
	b.emit(&instr{op: opEndLoop, s: count, n: step})
}

// eachVector runs body over n elements, a vector at a time and then a lane at
// a time. The arithmetic is the same in both, so results do not depend on
// where an element lies. Each of pointers moves on by one word an element.
func (b *builder) eachVector(n *scalar, body func(), pointers ...*scalar) {
	pass := func() {
		b.countDown(n, b.lanes, func() {
			body()
			for _, p := range pointers {
				b.advance(p, b.lanes*word)
			}
		})
	}
	pass()
	if lanes := b.lanes; lanes > 1 {
		b.lanes = 1
		pass()
		b.lanes = lanes
	}
}

// Memory.

func (b *builder) load(a address) *value {
	if b.lanes == 1 {
		return b.loadFrom(source{kind: fromLane, addr: a})
	}
	return b.loadFrom(source{kind: fromVector, addr: a})
}

func (b *builder) broadcast(a address) *value {
	return b.loadFrom(source{kind: fromBroadcast, addr: a})
}

// broadcastEach returns a function that broadcasts word i after a. It reads
// four words at a time and spreads them with shuffles, for loops that are
// short of load slots. Call it with 0, 1, 2 and so on.
func (b *builder) broadcastEach(a address) func(i int) *value {
	var block *value
	return func(i int) *value {
		at := address{base: a.base, disp: a.disp + i*word}
		if b.lanes == 1 {
			return b.broadcast(at)
		}
		if i%blockLanes == 0 {
			block = b.loadFrom(source{kind: fromBlock, addr: at})
		}
		v := b.apply(opSpread, block)
		v.def.n = i % blockLanes
		return v
	}
}

func (b *builder) loadFrom(s source) *value {
	v := b.apply(opLoad)
	v.origin = &s
	return v
}

// loadInt16 reads a 16-bit integer for each lane and converts it to a float.
func (b *builder) loadInt16(a address) *value {
	v := b.apply(opLoadInt16)
	v.def.addr, v.def.single = a, b.lanes == 1
	return b.apply(opIntToFloat, v)
}

func (b *builder) store(a address, x *value) {
	b.emit(&instr{op: opStore, args: []*value{x}, addr: a, single: b.lanes == 1})
}

// prefetch asks for the cache line at the integer address p, which need not be
// mapped, and moves p on. Plain Go has no way to.
func (b *builder) prefetch(p, step *scalar) {
	if b.lanes > 1 {
		b.emit(&instr{op: opPrefetch, addr: p.at(0)})
		b.advanceBy(p, step)
	}
}

// Arithmetic.

func (b *builder) constant(x float64) *value { return b.bits(math.Float32bits(float32(x))) }

func (b *builder) bits(x uint32) *value {
	if b.constants[x] == nil {
		b.constants[x] = b.newValue(&source{kind: fromConstant, bits: x})
	}
	return b.constants[x]
}

func (b *builder) add(x, y *value) *value       { return b.apply(opAdd, x, y) }
func (b *builder) sub(x, y *value) *value       { return b.apply(opSub, x, y) }
func (b *builder) mul(x, y *value) *value       { return b.apply(opMul, x, y) }
func (b *builder) max(x, y *value) *value       { return b.apply(opMax, x, y) }
func (b *builder) min(x, y *value) *value       { return b.apply(opMin, x, y) }
func (b *builder) mulAdd(x, y, z *value) *value { return b.apply(opMulAdd, x, y, z) }
func (b *builder) mulSub(x, y, z *value) *value { return b.apply(opMulSub, x, y, z) }

func (b *builder) apply(o op, args ...*value) *value {
	v := b.newValue(nil)
	v.def = &instr{op: o, dst: v, args: args}
	b.emit(v.def)
	return v
}

// variable returns a value that keeps its register across loops, and that
// update can change.
func (b *builder) variable(initial *value) *value {
	v := b.apply(opMove, initial)
	v.variable = true
	return v
}

func (b *builder) variables(n int, initial *value) []*value {
	list := make([]*value, n)
	for i := range list {
		list[i] = b.variable(initial)
	}
	return list
}

func (b *builder) update(v *value, o op, args ...*value) {
	b.emit(&instr{op: o, dst: v, args: args})
}

// fold combines values in a balanced tree.
func (b *builder) fold(o op, values []*value) *value {
	if len(values) == 1 {
		return values[0]
	}
	half := len(values) / 2
	return b.apply(o, b.fold(o, values[:half]), b.fold(o, values[half:]))
}

func (b *builder) newValue(origin *source) *value {
	b.values++
	return &value{id: b.values, origin: origin}
}

func (b *builder) emit(in *instr) { b.code = append(b.code, in) }
