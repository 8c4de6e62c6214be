package melspec

import (
	"math"
	"math/rand/v2"

	"github.com/melspec-go/melspec/internal/kernel"
)

// FrameConfig holds Kaldi's steps on each frame, before its window.
type FrameConfig struct {
	// Dither is the deviation of Gaussian noise added to each frame, at the scale
	// after Gain. The noise depends only on Seed and on the frame's position.
	Dither float64 `json:"dither,omitzero"`
	Seed   uint64  `json:"seed,omitzero"`
	// RemoveMean subtracts the frame's mean.
	RemoveMean bool `json:"remove_mean,omitzero"`
	// PreEmphasis subtracts this share of each sample from the next, and of the
	// first from itself.
	PreEmphasis float64 `json:"pre_emphasis,omitzero"`
	// Energy puts the natural logarithm of the frame's energy before the bands,
	// or in the place of the first cepstral coefficient.
	Energy Energy `json:"energy,omitzero"`
	// EnergyFloor raises the floor on the energy, which is otherwise 2⁻²³.
	EnergyFloor float64 `json:"energy_floor,omitzero"`
}

// Energy says when a frame's sum of squares is taken.
type Energy string

// The two times.
const (
	RawEnergy      Energy = "raw"      // before pre-emphasis and the window
	WindowedEnergy Energy = "windowed" // after them
)

func (c FrameConfig) check(k *checker) {
	k.number("Frame.Dither", c.Dither, 0, 1e4)
	k.number("Frame.PreEmphasis", c.PreEmphasis, 0, 1)
	oneOf(k, "Frame.Energy", c.Energy, "", RawEnergy, WindowedEnergy)
	k.number("Frame.EnergyFloor", c.EnergyFloor, 0, 1e30)
	k.require(c.EnergyFloor == 0 || c.Energy != "", "Frame.EnergyFloor is %g, but Frame.Energy is off", c.EnergyFloor)
}

// conditions reports whether there is a pass over the samples of a frame, which
// needs them adjacent.
func (c FrameConfig) conditions() bool {
	return c.RemoveMean || c.PreEmphasis != 0 || c.Energy == RawEnergy
}

// prepare appends the steps of c. The window, times gain, is left to the
// transform. It returns the row of the log energy, if that is wanted.
func (c FrameConfig) prepare(b *kernel.Builder, frame []kernel.Term, gain float64) []kernel.Row {
	var energy kernel.Term
	if c.conditions() {
		energy = kernel.Term{Row: b.Condition(frame[0].Row, len(frame), c.RemoveMean, float32(c.PreEmphasis)), Weight: float32(gain * gain)}
	}
	switch c.Energy {
	case "":
		return nil
	case WindowedEnergy:
		energy = kernel.Term{Row: b.Energy(frame), Weight: 1}
	}
	result, _ := b.FilterLog([][]kernel.Term{{energy}}, LogConfig{Unit: NaturalLog, Floor: max(c.EnergyFloor, float32Epsilon)}.function())
	return result
}

// A dither gives each frame the sum of a stretch of each of two tables of
// noise. That costs two vector passes, where fresh Gaussian numbers would cost
// several times the transform, and two frames match once in 2^26.
type dither struct {
	seed   uint64
	tables [2][]float32
	weight float32
}

const ditherPlaces = 1 << 13

func newDither(seed uint64, deviation float64, size int) *dither {
	d := &dither{seed: seed, weight: float32(deviation / math.Sqrt2)}
	random := rand.New(rand.NewPCG(seed, math.MaxUint64))
	for i := range d.tables {
		d.tables[i] = make([]float32, ditherPlaces+size)
		for j := range d.tables[i] {
			d.tables[i][j] = float32(random.NormFloat64())
		}
	}
	return d
}

func (d *dither) add(set kernel.Set, frame []float32, t int64) {
	var random rand.PCG
	random.Seed(d.seed, uint64(t))
	for _, table := range d.tables {
		set.Mix(frame, frame, table[random.Uint64()%ditherPlaces:], d.weight)
	}
}
