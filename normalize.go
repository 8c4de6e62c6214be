package melspec

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
)

// NormalizeConfig takes each value x to (x - mean) / (deviation + Epsilon), band
// by band. The statistics are the clip's own or stored ones.
type NormalizeConfig struct {
	PerClip Normalization `json:"per_clip,omitzero"`
	// Unbiased divides the clip's sum of squares by n-1, not n.
	Unbiased bool `json:"unbiased,omitzero"`
	// Means, and Deviations unless it is nil, have a value for each band.
	// [Statistics] gathers them.
	Means      []float64 `json:"means,omitzero"`
	Deviations []float64 `json:"deviations,omitzero"`
	// Epsilon is added to the deviation. The sum is taken as at least 1e-10.
	Epsilon float64 `json:"epsilon,omitzero"`
}

// Normalization says which of a clip's statistics are used.
type Normalization string

// The two kinds.
const (
	MeanOnly        Normalization = "mean"
	MeanAndVariance Normalization = "mean_variance"
)

// Normalize sets dst, which may be src, to src normalised.
func Normalize(dst, src *Spectrogram, c NormalizeConfig) error {
	return applyAlone(dst, src, func(k *checker) {
		k.require(c.on(), "Normalize needs PerClip or Means")
		c.check(k, src.Bands)
	}, func(set kernel.Set) chain { return newChain(set, Config{Normalize: c}, src.Bands) })
}

func (c NormalizeConfig) on() bool { return c.PerClip != "" || c.Means != nil }

func (c NormalizeConfig) check(k *checker, bands int) {
	oneOf(k, "Normalize.PerClip", c.PerClip, "", MeanOnly, MeanAndVariance)
	k.require(c.PerClip == "" || c.Means == nil, "Normalize has PerClip and Means; it must have only one")
	k.require(c.Means == nil || len(c.Means) == bands, "Normalize.Means has %d values; it must have one for each of %d bands", len(c.Means), bands)
	k.require(c.Deviations == nil || len(c.Deviations) == len(c.Means),
		"Normalize.Deviations has %d values; it must have as many as Normalize.Means, %d", len(c.Deviations), len(c.Means))
	k.numbers("Normalize.Means", c.Means, -1e27, 1e27)
	k.numbers("Normalize.Deviations", c.Deviations, 0, 1e30)
	k.number("Normalize.Epsilon", c.Epsilon, 0, 1e6)
	k.require(!c.Unbiased || c.PerClip == MeanAndVariance, "Normalize.Unbiased needs a PerClip of %q", MeanAndVariance)
	k.require(c.Epsilon == 0 || c.PerClip == MeanAndVariance || c.Deviations != nil, "Normalize.Epsilon is %g, but no deviation is used", c.Epsilon)
}

type normalizer struct {
	sameShape
	set kernel.Set
	NormalizeConfig
	means, scales []float32 // if they are stored
}

func newNormalizer(set kernel.Set, c NormalizeConfig) *normalizer {
	n := &normalizer{set: set, NormalizeConfig: c, means: convert(c.Means, 0, 1), scales: make([]float32, len(c.Means))}
	fill(n.scales, 1)
	for m, deviation := range c.Deviations {
		n.scales[m] = n.scale(deviation)
	}
	return n
}

// scale has Kaldi's floor, which keeps a constant band finite.
func (n *normalizer) scale(deviation float64) float32 {
	return float32(1 / max(deviation+n.Epsilon, 1e-10))
}

func (n *normalizer) apply(_ *workspace, state *stepState, s *Spectrogram, _ bool) {
	if n.PerClip == "" {
		n.set.Standardize(s.Data, n.means, n.scales)
		return
	}
	state.means, state.scales = resize(state.means, s.Bands), resize(state.scales, s.Bands)
	for m, mean := range state.statistics.means {
		state.means[m], state.scales[m] = float32(mean), 1
		if n.PerClip == MeanAndVariance {
			state.scales[m] = n.scale(state.statistics.deviation(m, n.Unbiased))
		}
	}
	n.set.Standardize(s.Data, state.means, state.scales)
}

// Statistics gathers the mean and deviation of each band over any number of
// spectrograms. The zero value is empty. It is not safe for concurrent use.
type Statistics struct {
	frames         float64
	means, scatter []float64 // scatter is the sum of squared distances from the mean
	scratch        []float32
}

// statisticsChunk is how many frames are summed in float32 at a time.
const statisticsChunk = 256

// Add counts the frames of s, which must have the same bands as those before.
func (st *Statistics) Add(s *Spectrogram) error {
	set, err := kernels()
	if err = cmp.Or(err, s.validate()); err != nil {
		return err
	}
	if len(st.means) > 0 && s.Bands != len(st.means) {
		return fmt.Errorf("melspec: the spectrogram has %d bands, but the statistics have %d", s.Bands, len(st.means))
	}
	if err := checkFinite(set, s.Data); err != nil {
		return err
	}
	st.add(set, s)
	return nil
}

func (st *Statistics) add(set kernel.Set, s *Spectrogram) {
	if len(st.means) == 0 {
		st.means, st.scatter = resize(st.means, s.Bands), resize(st.scatter, s.Bands)
		clear(st.means)
		clear(st.scatter)
	}
	scratch := kernel.Grow(&st.scratch, 2*s.Bands)
	sums, squares := scratch[:s.Bands], scratch[s.Bands:]
	for chunk := range slices.Chunk(s.Data, statisticsChunk*s.Bands) {
		set.Moments(sums, squares, chunk)
		// Chan's formula merges the chunk's mean and scatter with the totals.
		n := float64(len(chunk) / s.Bands)
		share := n / (st.frames + n)
		for m := range sums {
			sum, square := float64(sums[m]), float64(squares[m])
			if !(square <= math.MaxFloat32) {
				sum, square = wideMoments(chunk[m:], s.Bands)
			}
			shift := sum / n
			gap := float64(chunk[m]) + shift - st.means[m]
			st.means[m] += gap * share
			st.scatter[m] += max(square-shift*sum, 0) + gap*gap*st.frames*share
		}
		st.frames += n
	}
}

// wideMoments is Moments for one band whose squares overflow float32.
func wideMoments(values []float32, stride int) (sum, squares float64) {
	for i := 0; i < len(values); i += stride {
		x := float64(values[i]) - float64(values[0])
		sum, squares = sum+x, squares+x*x
	}
	return sum, squares
}

func (st *Statistics) deviation(m int, unbiased bool) float64 {
	n := st.frames
	if unbiased {
		n--
	}
	return math.Sqrt(st.scatter[m] / max(n, 1))
}

// Config returns the settings that normalise by the statistics so far. It
// fails if there have been no frames.
func (st *Statistics) Config() (NormalizeConfig, error) {
	if st.frames == 0 {
		return NormalizeConfig{}, errors.New("melspec: the statistics have no frames")
	}
	c := NormalizeConfig{Means: slices.Clone(st.means)}
	for m := range st.means {
		c.Deviations = append(c.Deviations, st.deviation(m, false))
	}
	return c, nil
}

// Reset empties st and keeps its memory.
func (st *Statistics) Reset() { st.frames, st.means = 0, st.means[:0] }
