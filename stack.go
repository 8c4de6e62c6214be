package melspec

import (
	"github.com/melspec-go/melspec/internal/engine"
	"github.com/melspec-go/melspec/internal/kernel"
)

// StackConfig joins neighbouring frames into one. Result t holds frames
// t·Stride-Before to t·Stride+After, the earliest first, with the first and
// last frames repeated past the ends. n frames give ⌈n/Stride⌉.
type StackConfig struct {
	Before int `json:"before,omitzero"`
	After  int `json:"after,omitzero"`
	Stride int `json:"stride,omitzero"`
}

// Stack sets dst, which may be src, to the stacked frames of src.
func Stack(dst, src *Spectrogram, c StackConfig) error { return applyAlone(dst, src, "Stack", c) }

func (c StackConfig) compile(k *checker, _ kernel.Set, _ int) engine.Step {
	if c == (StackConfig{}) {
		return nil
	}
	k.integer("Stack.Before", c.Before, 0, 128)
	k.integer("Stack.After", c.After, 0, 128)
	k.integer("Stack.Stride", c.Stride, 1, 256)
	return stacker(c)
}

type stacker StackConfig

func (s stacker) span() int { return s.Before + 1 + s.After }

// results returns how many results have their own frame among the first so many.
func (s stacker) results(frames int64) int64 {
	return (max(frames, 0) + int64(s.Stride) - 1) / int64(s.Stride)
}

func (s stacker) Needs() engine.Needs {
	return engine.Needs{Output: true, History: s.span(), Lookahead: s.After}
}

func (s stacker) Shape(in engine.Shape) (engine.Shape, error) {
	return engine.Shape{Frames: s.results(in.Frames), Bands: in.Bands * s.span(), AudioFrames: s.results(in.AudioFrames)}, nil
}

func (s stacker) Apply(c *engine.Call, in *engine.Matrix) *engine.Matrix {
	end := s.results(c.Seen - int64(s.After))
	if c.Last {
		end = s.results(c.Seen)
	}
	out := c.Output(int(end-c.Done), in.Bands*s.span())
	for i := range out.Frames {
		first := (c.Done+int64(i))*int64(s.Stride) - int64(s.Before)
		for j := range s.span() {
			copy(out.Frame(i)[j*in.Bands:], c.Frame(first+int64(j)))
		}
	}
	return out
}
