package resample

import (
	"math"

	"github.com/melspec-go/melspec/internal/taper"
)

// The Kaiser filter is a model of soxr. soxr chains up to three kinds of stage: ones
// that halve or quadruple the rate, one sharp filter, and, unless the ratio is
// simple, an interpolator. Only the sharp filter shapes the band that is kept,
// but for a droop of up to 0.02 dB in the interpolator, which is left out.
//
// The constants are in fits.go, which testdata/fit_soxr.py measures.

// A kaiserFit is a sharp filter, with its half-width in periods of the lower rate.
type kaiserFit struct{ periods, beta float64 }

func (fit kaiserFit) impulse(r ratio) impulse {
	return taperedSinc(sharpCutoff*r.lower(), fit.periods/r.lower(), taper.Kaiser(fit.beta))
}

// fitKaiser returns the sharp filter. Each simple ratio has its own. For the
// others it is the longer the more octaves the ratio crosses, and it spans a
// whole number of samples at the rate where it runs.
func fitKaiser(r ratio) kaiserFit {
	if fit, simple := specialFits[r]; simple {
		return fit
	}
	octaves, rest, sharpFirst := r.split()
	if r.from < r.to || !sharpFirst {
		octaves, rest = min(octaves, 2), 1
	}
	fit := octaveFits[min(octaves, len(octaveFits)-1)]
	fit.periods = (math.Ceil(fit.periods*rest) + 0.25) / rest
	return fit
}

// split returns the higher rate over the lower as 2^octaves times a rest from 1 to
// 2, and whether soxr applies its sharp filter before it interpolates.
func (r ratio) split() (octaves int, rest float64, sharpFirst bool) {
	factor := float64(max(r.from, r.to)) / float64(min(r.from, r.to))
	octaves = math.Ilogb(factor)
	rest = math.Ldexp(factor, -octaves)
	return octaves, rest, r.from < r.to || octaves > 0 || rest <= 1.5
}

// A stageFit is the filter of one of the other stages, in samples of that stage.
type stageFit struct{ cutoff, halfWidth, beta float64 }

// A stage is a filter and the spacing of its results, both in input samples.
type stage struct {
	impulse
	step float64
}

// stage places the filter, where one of its samples is unit inputs long.
func (fit stageFit) stage(unit, step float64) stage {
	return stage{taperedSinc(fit.cutoff/unit, fit.halfWidth*unit, taper.Kaiser(fit.beta)), step}
}

// stagesUp returns soxr's stages for raising the rate.
func stagesUp(r ratio, sharp impulse) []stage {
	final := float64(r.from) / float64(r.to)
	if last, ok := specialQuadruplingFits[r]; ok {
		return []stage{{sharp, 4 * final}, last.stage(4*final, final)}
	}
	if _, simple := specialFits[r]; simple {
		return []stage{{sharp, final}}
	}
	if r.to <= 4*r.from {
		return []stage{{sharp, 0.5}, afterSharpFit.stage(0.5, final)}
	}
	// The last filter is the shorter, the more room the sharp one has left it.
	last, step := quadruplingFit, 4*final
	last.cutoff, last.halfWidth = 1-(1-last.cutoff)*step, last.halfWidth/(1-last.cutoff*step)+0.5
	return []stage{{sharp, 0.5}, afterSharpFit.stage(0.5, step), last.stage(step, final)}
}

// stagesDown returns soxr's stages for lowering the rate.
func stagesDown(r ratio, sharp impulse) (list []stage) {
	final := float64(r.from) / float64(r.to)
	octaves, rest, sharpFirst := r.split()
	halving := halvingFit
	if fitKaiser(r).beta > 14.2 { // with more stages, soxr makes each one better
		halving = longHalvingFit
	}
	for octave := range octaves - 1 {
		list = append(list, halving.stage(math.Ldexp(1, octave), math.Ldexp(2, octave)))
	}
	_, simple := specialFits[r]
	switch step := final / (2 * rest); {
	case simple:
		return append(list, stage{sharp, final})
	case !sharpFirst:
		return append(list, beforeSharpFit.stage(final/2, final/2), stage{sharp, final})
	case rest > 1.2:
		return append(list, stage{sharp, step}, afterSharpWideFit.stage(step, final))
	default:
		return append(list, stage{sharp, step}, afterSharpFit.stage(step, final))
	}
}
