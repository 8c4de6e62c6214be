package melspec

import (
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
)

// PCENConfig is per-channel energy normalisation (Wang et al., 2017), as
// librosa.pcen computes it. Each band's level M starts at 1 and follows its
// value x, M += Smoothing·(x - M), and the result is
//
//	(x / (Epsilon + M)^Gain + Bias)^Power - Bias^Power
//
// or, if Power is 0, ln(1 + x / (Epsilon + M)^Gain).
type PCENConfig struct {
	Smoothing float64 `json:"smoothing,omitzero"`
	Gain      float64 `json:"gain,omitzero"`
	Bias      float64 `json:"bias,omitzero"`
	Power     float64 `json:"power,omitzero"`
	Epsilon   float64 `json:"epsilon,omitzero"`
}

// LibrosaPCEN returns the defaults of librosa.pcen for a time constant counted
// in frames. librosa's is 0.4·SampleRate/HopLength. The defaults suit
// magnitudes (a Power of 1) at a Gain of 2^31.
func LibrosaPCEN(timeConstant float64) PCENConfig {
	squared := timeConstant * timeConstant
	return PCENConfig{Smoothing: (math.Sqrt(1+4*squared) - 1) / (2 * squared), Gain: 0.98, Bias: 2, Power: 0.5, Epsilon: 1e-6}
}

// PCEN sets dst, which may be src, to the PCEN of src, which must not be negative.
func PCEN(dst, src *Spectrogram, c PCENConfig) error {
	return applyAlone(dst, src, func(k *checker) {
		k.require(c != PCENConfig{}, "PCEN is off")
		c.check(k)
		if i := slices.IndexFunc(src.Data, func(x float32) bool { return x < 0 }); i >= 0 {
			k.require(false, "value %d is %g; PCEN takes magnitudes or powers, not logarithms", i, src.Data[i])
		}
	}, func(set kernel.Set) chain { return newChain(set, Config{PCEN: c}, src.Bands) })
}

func (c PCENConfig) check(k *checker) {
	if c == (PCENConfig{}) {
		return
	}
	k.number("PCEN.Smoothing", c.Smoothing, 1e-6, 1)
	k.number("PCEN.Gain", c.Gain, 0, 2)
	k.number("PCEN.Bias", c.Bias, 0, 1e6)
	k.number("PCEN.Power", c.Power, 0, 1)
	k.number("PCEN.Epsilon", c.Epsilon, 1e-18, 1e6)
}

type pcen struct {
	sameShape
	set kernel.Set
	PCENConfig
}

func (p pcen) apply(w *workspace, state *stepState, s *Spectrogram, _ bool) {
	if len(state.levels) == 0 {
		state.levels = resize(state.levels, s.Bands)
		fill(state.levels, 1)
	}
	for t := range s.Frames {
		p.set.ControlGain(s.Frame(t), s.Frame(t), state.levels, float32(p.Smoothing), float32(p.Epsilon), float32(-p.Gain))
	}
	if p.Power == 0 {
		p.set.Log(s.Data, s.Data, LogConfig{Unit: NaturalLog, Offset: 1}.function(), false)
		return
	}
	// Bias^Power comes from the same kernel, so that silence gives exactly 0.
	silence := kernel.Grow(&w.scalar, 1)
	silence[0] = 0
	p.set.Power(silence, silence, float32(p.Bias), float32(p.Power), 0)
	p.set.Power(s.Data, s.Data, float32(p.Bias), float32(p.Power), -silence[0])
}
