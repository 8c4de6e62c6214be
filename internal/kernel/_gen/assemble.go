package main

import (
	"fmt"
	"slices"
	"strings"
)

// A machine prints the instructions of one instruction set.
type machine interface {
	target() target
	// start begins a kernel, to be printed on l.
	start(l *listing)
	prologue(b *builder, spillBytes int) (frameBytes int)
	epilogue()
	// readsDirectly reports whether argument i of o may be s and not a register.
	readsDirectly(o op, i int, s *source) bool
	// overwritesFactor reports whether a multiply-add may land on a factor.
	overwritesFactor() bool
	load(dst int, s *source)
	spill(offset, src int)
	vector(in *instr, dst int, args []operand)
	scalar(in *instr)
}

// An operand is a vector register, or memory if from is set.
type operand struct {
	register int
	from     *source
}

// A listing is the assembly of one kernel.
type listing struct {
	lines    []string
	pool     *constantPool
	usesPool bool
	loops    int
	open     []int
}

func (l *listing) line(format string, args ...any) {
	l.lines = append(l.lines, "\t"+fmt.Sprintf(format, args...))
}

func (l *listing) label(name string, id int) {
	l.lines = append(l.lines, fmt.Sprintf("%s%d:", name, id))
}

func (l *listing) openLoop() int {
	l.loops++
	l.open = append(l.open, l.loops)
	return l.loops
}

func (l *listing) closeLoop() int {
	id := l.open[len(l.open)-1]
	l.open = l.open[:len(l.open)-1]
	return id
}

func (l *listing) constantOffset(bits uint32) int {
	l.usesPool = true
	return l.pool.offset(bits)
}

// assemble returns a kernel's text and its cost.
func assemble(m machine, b *builder, symbol string, pool *constantPool) (text string, cost int) {
	l := &listing{pool: pool}
	m.start(l)
	counted := &counter{machine: m}
	spillBytes := allocate(counted, b.code)
	m.epilogue()
	body := l.lines
	l.lines = nil
	frameBytes := m.prologue(b, spillBytes)
	flags := "0"
	if frameBytes == 0 {
		flags = "NOSPLIT"
	}
	return fmt.Sprintf("\nTEXT ·%s(SB), %s, $%d-%d\n%s\n", symbol, flags, frameBytes, b.argBytes,
		strings.Join(append(l.lines, body...), "\n")), counted.cost()
}

// A counter passes instructions on to a machine and tallies them.
type counter struct {
	machine
	additions, products, roots, memory int
}

func (c *counter) load(dst int, s *source) {
	c.memory++
	c.machine.load(dst, s)
}

func (c *counter) spill(offset, src int) {
	c.memory++
	c.machine.spill(offset, src)
}

func (c *counter) vector(in *instr, dst int, args []operand) {
	if in.op == opStore || slices.ContainsFunc(args, func(a operand) bool { return a.from != nil }) {
		c.memory++
	}
	switch in.op {
	case opStore:
	case opSqrt:
		c.roots++
	case opAdd, opSub:
		c.additions++
	default:
		c.products++
	}
	c.machine.vector(in, dst, args)
}

// cost estimates the time of the code in tenths of a cycle. The weights are a
// least-squares fit to the butterflies' times on AMD Zen 5, good to about 10%,
// with more for each access because in use they are not all in the first cache.
func (c *counter) cost() int {
	return 30 + 2*c.additions + 4*c.products + 12*c.roots + 3*c.memory
}

// A constantPool holds the constants of one family on one machine.
type constantPool struct {
	name   string
	copies int
	values []uint32
	// swapsBytes adds the pattern with which AVX2 reverses the bytes of each lane.
	swapsBytes bool
}

func (p *constantPool) offset(bits uint32) int {
	if !slices.Contains(p.values, bits) {
		p.values = append(p.values, bits)
	}
	return slices.Index(p.values, bits) * p.copies * word
}

func (p *constantPool) data() string {
	if len(p.values) == 0 {
		return ""
	}
	var s strings.Builder
	s.WriteString("\n")
	perLine := min(p.copies, 2)
	for i := 0; i < len(p.values)*p.copies; i += perLine {
		digits := strings.Repeat(fmt.Sprintf("%08x", p.values[i/p.copies]), perLine)
		fmt.Fprintf(&s, "DATA %s<>+%d(SB)/%d, $0x%s\n", p.name, i*word, perLine*word, digits)
	}
	fmt.Fprintf(&s, "GLOBL %s<>(SB), RODATA|NOPTR, $%d\n", p.name, len(p.values)*p.copies*word)
	if p.swapsBytes {
		for lane := range p.copies {
			fmt.Fprintf(&s, "DATA byteSwap<>+%d(SB)/4, $0x%08x\n", lane*word, 0x00010203+lane%blockLanes*0x04040404)
		}
		fmt.Fprintf(&s, "GLOBL byteSwap<>(SB), RODATA|NOPTR, $%d\n", p.copies*word)
	}
	return s.String()
}
