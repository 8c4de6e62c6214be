package melspec

import (
	"math"

	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/kernel"
)

// CepstrumConfig turns log-mel bands into MFCC, by the orthonormal DCT-II.
type CepstrumConfig struct {
	// Coefficients is how many to keep.
	Coefficients int `json:"coefficients,omitzero"`
	// Unscaled gives 2·Σ x·cos, which is norm=None in librosa and torchaudio.
	Unscaled bool `json:"unscaled,omitzero"`
	// Lifter multiplies coefficient i by 1 + Lifter/2·sin(π·(i+LifterStart)/Lifter).
	// LifterStart is 0 in Kaldi and 1 in librosa.
	Lifter      float64 `json:"lifter,omitzero"`
	LifterStart int     `json:"lifter_start,omitzero"`
}

// Cepstrum sets dst, which may be src, to the MFCC of the log-mel frames in src.
func Cepstrum(dst, src *Spectrogram, c CepstrumConfig) error {
	return applyAlone(dst, src, func(k *checker) {
		k.integer("the number of bands", src.Bands, 1, MaxBands)
		k.integer("Cepstrum.Coefficients", c.Coefficients, 1, src.Bands)
		c.check(k, src.Bands)
	}, func(set kernel.Set) chain { return newChain(set, Config{Cepstrum: c}, src.Bands) })
}

func (c CepstrumConfig) check(k *checker, bands int) {
	if c == (CepstrumConfig{}) {
		return
	}
	k.integer("Cepstrum.Coefficients", c.Coefficients, 1, min(bands, maxCoefficients))
	k.optional("Cepstrum.Lifter", c.Lifter, 1e-3, 1e6)
	k.integer("Cepstrum.LifterStart", c.LifterStart, 0, 1)
}

// maxCoefficients bounds the dense matrix of the transform.
const maxCoefficients = 512

// weight returns the share of band m, of so many, in coefficient i.
func (c CepstrumConfig) weight(i, m, bands int) float64 {
	scale := math.Sqrt(float64(1+min(i, 1)) / float64(bands))
	if c.Unscaled {
		scale = 2
	}
	if c.Lifter != 0 {
		scale *= 1 + c.Lifter/2*math.Sin(math.Pi*float64(i+c.LifterStart)/c.Lifter)
	}
	return scale * math.Cos(math.Pi*float64(i)*(float64(m)+0.5)/float64(bands))
}

type cepstrum struct{ program *kernel.Program }

type cepstrumKey struct {
	set kernel.Set
	CepstrumConfig
	inputs int
	energy bool // the first input, which replaces the first coefficient
}

var cepstra cache.Cache[cepstrumKey, cepstrum]

func newCepstrum(key cepstrumKey) cepstrum { return cepstra.Get(key, cepstrumKey.build) }

func (k cepstrumKey) build() cepstrum {
	b := kernel.NewBuilder(k.set)
	inputs := b.Load(b.NewRows(k.inputs), k.inputs)
	bands := inputs
	if k.energy {
		bands = inputs[1:]
	}
	filters := make([][]kernel.Term, k.Coefficients)
	for i := range filters {
		for m, row := range bands {
			filters[i] = append(filters[i], kernel.Term{Row: row, Weight: float32(k.weight(i, m, len(bands)))})
		}
	}
	results := b.Filter(filters)
	if k.energy {
		results[0] = inputs[0]
	}
	return cepstrum{b.Store(results)}
}

func (c cepstrum) shape(frames int64, _ int) (int64, int) { return frames, c.program.Outputs() }

func (c cepstrum) apply(w *workspace, _ *stepState, s *Spectrogram, _ bool) {
	w.spare.reshape(s.Frames, c.program.Outputs())
	c.program.Apply(&w.Scratch.Scratch, w.spare.Data, s.Data, s.Bands)
	*s, w.spare = w.spare, *s
}
