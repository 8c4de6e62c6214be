package kernel

import "unsafe"

// A Program is [Code] that is bound to a Set. It runs on a block of frames at
// once, one in each lane, and lanes never mix: what a frame gives does not
// depend on its neighbours. It is immutable.
type Program struct {
	set   Set
	calls []call
	// loadHops replaces load for frames that are hop apart.
	load, loadHops, store call
	hop                   int
	table                 []uint32
	size                  int // of the rows, in floats
	reads                 int // of a frame: the inputs, and up to a square more
	inputs                int
	outputs               int
	fetches               int // the sum over the calls
	copyTo                Row // unless Zero, one lane's inputs are simply copied here
	lone                  loneFrame
}

type rowFunc = func(rows, table unsafe.Pointer, count, stride, gap, ahead int)

// A call is a bound [Step], with its distances in bytes.
type call struct {
	kind        callKind
	run         rowFunc
	at, count   int
	stride, gap int
	fetches     int // how many times it prefetches input
}

type callKind int

const (
	plainCall callKind = iota
	// While these compute, they prefetch the next block.
	fetchesInput
	fetchesOutput
	// This is a load from the rows themselves, at the offset call.gap.
	transposes
)

// Scratch is the working memory of programs. The zero value is ready to use,
// and one can serve any programs in turn.
type Scratch struct {
	rows, in, out []float32
	lanes         int // of the last program
}

// Lanes returns the first n lanes of a row, as the last Run left it.
func (s *Scratch) Lanes(r Row, n int) []float32 { return s.rows[int(r)*s.lanes:][:n] }

// Inputs returns the length of a frame.
func (p *Program) Inputs() int { return p.inputs }

// Outputs returns the number of results for a frame.
func (p *Program) Outputs() int { return p.outputs }

// Apply runs p on every frame that dst has room for. Frame i starts at
// src[i*stride], and its results at dst[i*p.Outputs()].
func (p *Program) Apply(s *Scratch, dst, src []float32, stride int) {
	block := p.set.Lanes() * p.outputs
	for ; len(dst) > block; dst, src = dst[block:], src[p.set.Lanes()*stride:] {
		p.Run(s, dst[:block], src, stride)
	}
	if len(dst) > 0 {
		p.Run(s, dst, src, stride)
	}
}

// Run is Apply for one block: from one frame to as many as there are lanes. It
// may read, to no effect, as far as the capacity of src.
func (p *Program) Run(s *Scratch, dst, src []float32, stride int) {
	lanes, frames, kernels := p.set.Lanes(), len(dst)/p.outputs, &rowKernels[p.set]
	// The kernels move whole squares, for every lane. What would reach outside
	// src or dst goes through scratch instead.
	out, outStride, writes := dst, p.outputs, max(p.outputs, lanes)
	if frames == 1 {
		stride, outStride = 0, 0
	}
	staged := writes > p.outputs || frames > 1 && frames < lanes || p.lone.window != nil
	if staged {
		out, outStride = Grow(&s.out, lanes*writes), writes
	}

	rows := first(Grow(&s.rows, p.size))
	if s.lanes != lanes { // another set may have used part of Zero
		s.lanes = lanes
		clear(s.Lanes(Zero, lanes))
	}
	switch {
	case p.lone.window != nil:
		p.loadLone(s, src)
	case p.copyTo != Zero:
		copy(s.Lanes(p.copyTo, p.inputs), src[:p.inputs:len(src)])
	default:
		if need := (lanes-1)*stride + p.reads; cap(src) < need {
			in := Grow(&s.in, need)
			clear(in[copy(in, src[:(frames-1)*stride+p.inputs:len(src)]):])
			src = in
		}
		load := &p.load
		if stride == p.hop {
			load = &p.loadHops
		}
		kernels.loadRows(rows, p.records(load), load.count, first(src), stride*floatBytes, load.stride)
	}

	nextIn := int(uintptr(first(src))) + ((lanes-1)*stride+p.inputs)*floatBytes
	nextOut := int(uintptr(first(out))) + lanes*outStride*floatBytes
	inGap := lanes*stride*floatBytes/max(p.fetches, 1) + 1
	for i := range p.calls {
		switch c := &p.calls[i]; c.kind {
		case plainCall:
			c.run(rows, p.records(c), c.count, c.stride, c.gap, 0)
		case fetchesInput:
			c.run(rows, p.records(c), c.count, c.stride, inGap, nextIn)
			nextIn += c.fetches * inGap
		case fetchesOutput:
			c.run(rows, p.records(c), c.count, 0, lanes*floatBytes, nextOut)
		case transposes:
			kernels.loadRows(rows, p.records(c), c.count, unsafe.Add(rows, c.gap), c.stride, 0)
		}
	}
	kernels.storeRows(rows, p.records(&p.store), p.store.count, first(out), outStride*floatBytes)

	if staged {
		for i := range frames {
			copy(dst[i*p.outputs:][:p.outputs], out[i*writes:])
		}
	}
}

func (p *Program) records(c *call) unsafe.Pointer { return unsafe.Pointer(&p.table[c.at]) }

// Grow returns the first n elements of *buffer. If it is too short, it is
// replaced with aligned zeros.
func Grow(buffer *[]float32, n int) []float32 {
	if len(*buffer) < n+MaxLanes {
		*buffer = Aligned(n + MaxLanes) // so that a Run on it needs no copy
	}
	return (*buffer)[:n]
}
