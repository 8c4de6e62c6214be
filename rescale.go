package melspec

import (
	"cmp"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
)

// RescaleConfig takes each value x to x·Scale + Offset and then, unless both
// limits are 0, brings it within [Min, Max].
type RescaleConfig struct {
	Scale  float64 `json:"scale,omitzero"`
	Offset float64 `json:"offset,omitzero"`
	Min    float64 `json:"min,omitzero"`
	Max    float64 `json:"max,omitzero"`
}

func (c RescaleConfig) check(k *checker) {
	if c == (RescaleConfig{}) {
		return
	}
	k.number("Rescale.Scale", c.Scale, 1e-12, 1e12)
	k.number("Rescale.Offset", c.Offset, -1e12, 1e12)
	k.number("Rescale.Min", c.Min, -1e30, 1e30)
	k.require(c.Min == 0 && c.Max == 0 || c.Min < c.Max && c.Max <= 1e30, "Rescale.Max is %g; it must be above Rescale.Min, %g, and at most 1e30", c.Max, c.Min)
}

// A rescaler is the step for what Log does with the peak, for Rescale, or for
// both in one pass.
type rescaler struct {
	sameShape
	set kernel.Set
	log LogConfig
	RescaleConfig
}

func (r rescaler) apply(_ *workspace, state *stepState, s *Spectrogram, _ bool) {
	r.rescale(s.Data, state.peak)
}

func (r rescaler) spread(spread spreader, data []float32, peak float32) error {
	pieces := slices.Collect(slices.Chunk(data, 1<<18))
	return spread(len(pieces), func(_ *workspace, i int) { r.rescale(pieces[i], peak) })
}

func (r rescaler) rescale(data []float32, peak float32) {
	scale, offset := cmp.Or(r.Scale, 1), r.Offset
	lo, hi := -math.MaxFloat32, math.MaxFloat32
	if r.Min < r.Max {
		lo, hi = r.Min, r.Max
	}
	if r.log.RefPeak {
		offset -= float64(peak) * scale
	}
	if r.log.TopDB > 0 {
		lo = min(max(lo, (float64(peak)-r.log.depth())*scale+offset), hi)
	}
	r.set.Rescale(data, data, float32(scale), float32(offset), float32(lo), float32(hi))
}
