package melspec

import "github.com/melspec-go/melspec/internal/kernel"

// StackConfig joins neighbouring frames into one. Result t holds frames
// t·Stride-Before to t·Stride+After, the earliest first, with the first and
// last frames repeated past the ends. n frames give ⌈n/Stride⌉.
type StackConfig struct {
	Before int `json:"before,omitzero"`
	After  int `json:"after,omitzero"`
	Stride int `json:"stride,omitzero"`
}

// Stack sets dst, which may be src, to the stacked frames of src.
func Stack(dst, src *Spectrogram, c StackConfig) error {
	return applyAlone(dst, src, c.checkOn, func(set kernel.Set) chain { return newChain(set, Config{Stack: c}, src.Bands) })
}

func (c StackConfig) check(k *checker) {
	if c != (StackConfig{}) {
		c.checkOn(k)
	}
}

func (c StackConfig) checkOn(k *checker) {
	k.integer("Stack.Before", c.Before, 0, 128)
	k.integer("Stack.After", c.After, 0, 128)
	k.integer("Stack.Stride", c.Stride, 1, 256)
}

type stacker StackConfig

func (c stacker) span() int { return c.Before + 1 + c.After }

func (c stacker) shape(frames int64, bands int) (int64, int) {
	return (frames + int64(c.Stride) - 1) / int64(c.Stride), bands * c.span()
}

func (c stacker) apply(w *workspace, state *stepState, s *Spectrogram, last bool) {
	in := state.stack.admit(w, s, c.span())
	settled := in.total
	if !last {
		settled = max(settled-int64(c.After), 0)
	}
	end, bands := c.shape(settled, s.Bands)
	first := state.stack.emit(w, end, bands)
	for i := range w.spare.Frames {
		for j := range c.span() {
			copy(w.spare.Frame(i)[j*s.Bands:], in.at((first+int64(i))*int64(c.Stride)+int64(j-c.Before)))
		}
	}
	*s, w.spare = w.spare, *s
}
