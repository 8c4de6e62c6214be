package kernel

import "unsafe"

// A Program maps a frame to a vector of results. It runs on a block of frames
// at once, one in each lane, and lanes never mix: what a frame gives does not
// depend on its neighbours. It is immutable.
type Program struct {
	set   Set
	steps []step
	// loadHops replaces load for frames that are hop apart.
	load, loadHops, store step
	hop                   int
	table                 []uint32
	size                  int // of the rows, in floats
	reads                 int // of a frame: the inputs, and up to a square more
	inputs                int
	outputs               int
	fetches               int // by the fetchesInput steps

	copyTo Row // with one lane, where there is nothing to transpose

	// For a lone frame.
	window []float32
	padded int
}

type rowFunc = func(rows, table unsafe.Pointer, count, stride, gap, ahead int)

// A step is one call of a kernel on count records that start at table[at].
type step struct {
	kind        stepKind
	run         *rowFunc
	at, count   int
	stride, gap int
}

type stepKind int

const (
	plainStep stepKind = iota
	// While these compute, they prefetch the next block: a line for each of
	// step.gap parts of a record.
	fetchesInput
	fetchesOutput
	// This is a load from the rows themselves, at the offset step.gap.
	transposes
)

// Scratch is the working memory of programs. The zero value is ready to use,
// and one can serve any programs in turn.
type Scratch struct{ rows, in, out []float32 }

// Lanes returns the first n lanes of a row, as the last Run left it.
func (s *Scratch) Lanes(r Row, n int) []float32 { return s.rows[r/floatBytes:][:n] }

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
	staged := writes > p.outputs || frames > 1 && frames < lanes || p.window != nil
	if staged {
		out, outStride = Grow(&s.out, lanes*writes), writes
	}

	scratch := Grow(&s.rows, p.size)
	rows := first(scratch)
	switch {
	case p.window != nil:
		p.loadLone(scratch, src)
	case lanes == 1:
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
	for i := range p.steps {
		switch st := &p.steps[i]; st.kind {
		case plainStep:
			(*st.run)(rows, p.records(st), st.count, st.stride, st.gap, 0)
		case fetchesInput:
			(*st.run)(rows, p.records(st), st.count, st.stride, inGap, nextIn)
			nextIn += st.count * st.gap * inGap
		case fetchesOutput:
			(*st.run)(rows, p.records(st), st.count, 0, lanes*floatBytes, nextOut)
		case transposes:
			kernels.loadRows(rows, p.records(st), st.count, unsafe.Add(rows, st.gap), st.stride, 0)
		}
	}
	kernels.storeRows(rows, p.records(&p.store), p.store.count, first(out), outStride*floatBytes)

	if staged {
		for i := range frames {
			copy(dst[i*p.outputs:][:p.outputs], out[i*writes:])
		}
	}
}

func (p *Program) records(st *step) unsafe.Pointer { return unsafe.Pointer(&p.table[st.at]) }

// Grow returns the first n elements of *buffer. If it is too short, it is
// replaced with aligned zeros.
func Grow(buffer *[]float32, n int) []float32 {
	if len(*buffer) < n+MaxLanes {
		*buffer = Aligned(n + MaxLanes) // so that a Run on it needs no copy
	}
	return (*buffer)[:n]
}
