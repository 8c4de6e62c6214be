package melspec

import (
	"math"

	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/engine"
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
	return applyAlone(dst, src, "Cepstrum", cepstrumStep{CepstrumConfig: c})
}

type cepstrumStep struct {
	CepstrumConfig
	// energy says that the first input is the frame's energy, which takes the place
	// of the first coefficient.
	energy bool
}

func (c cepstrumStep) compile(k *checker, set kernel.Set, inputs int) engine.Step {
	if c.CepstrumConfig == (CepstrumConfig{}) {
		return nil
	}
	bands := inputs
	if c.energy {
		bands--
	}
	k.integer("the number of bands", bands, 1, MaxBands)
	k.integer("Cepstrum.Coefficients", c.Coefficients, 1, min(bands, maxCoefficients))
	k.optional("Cepstrum.Lifter", c.Lifter, 1e-3, 1e6)
	k.integer("Cepstrum.LifterStart", c.LifterStart, 0, 1)
	if k.err != nil {
		return nil
	}
	return cepstra.Get(cepstrumKey{c, set, inputs}, cepstrumKey.build)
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

type cepstrumKey struct {
	cepstrumStep
	set    kernel.Set
	inputs int
}

// cepstra saves [Cepstrum] from building its matrix for every call.
var cepstra cache.Cache[cepstrumKey, engine.ProgramStep]

func (k cepstrumKey) build() engine.ProgramStep {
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
	return engine.ProgramStep{Program: b.Store(results)}
}
