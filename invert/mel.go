package invert

import (
	"context"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
)

// An unmixer finds spectra that give the wanted bands. There are more bins than
// bands, so many do. It starts from a smooth one and multiplies each bin, again and
// again, by how much too small the bands that it falls in are (Richardson-Lucy). So
// no bin turns negative, and a quiet band is met as closely, in dB, as a loud one.
type unmixer struct {
	set         kernel.Set
	bands, bins int
	// toBands is the filterbank. toBins gives each bin the weighted mean of its bands.
	toBands, toBins *kernel.Program
}

func newUnmixer(set kernel.Set, bank *melspec.MelBank) *unmixer {
	bands, bins := bank.Dims()
	forward, back := kernel.NewBuilder(set), kernel.NewBuilder(set)
	binRows, bandRows := forward.Load(forward.NewRows(bins), bins), back.Load(back.NewRows(bands), bands)
	filters, means := make([][]kernel.Term, bands), make([][]kernel.Term, bins)
	for k := range bins {
		sum := float32(0)
		for m := range bands {
			if w := float32(bank.At(m, k)); w > 0 {
				filters[m] = append(filters[m], kernel.Term{Row: binRows[k], Weight: w})
				means[k] = append(means[k], kernel.Term{Row: bandRows[m], Weight: w})
				sum += w
			}
		}
		for i := range means[k] {
			means[k][i].Weight /= sum
		}
	}
	return &unmixer{set, bands, bins, forward.Store(forward.Filter(filters)), back.Store(back.Filter(means))}
}

const (
	// After this many rounds, the bands of speech are typically met to a hundredth of a dB.
	unmixRounds = 20
	// faintest, as a share of the largest band, keeps the numbers out of float32's slow range.
	faintest = 1e-20
)

// unmix fills spectra from as many frames of bands, whose largest value is 1.
func (u *unmixer) unmix(ctx context.Context, spectra, bands []float32) error {
	var scratch kernel.Scratch
	var ratioBuffer, factorBuffer []float32
	for len(bands) > 0 && ctx.Err() == nil {
		frames := min(u.set.Lanes(), len(bands)/u.bands)
		spectrum, ratios, factors := spectra[:frames*u.bins], kernel.Grow(&ratioBuffer, frames*u.bands), kernel.Grow(&factorBuffer, frames*u.bins)
		u.set.Rescale(spectrum, spectrum, 0, 1, 1, 1)
		for range unmixRounds {
			u.toBands.Run(&scratch, ratios, spectrum, u.bins)
			for i, got := range ratios {
				ratios[i] = (bands[i] + faintest) / (got + faintest/1e10)
			}
			u.toBins.Run(&scratch, factors, ratios, u.bands)
			u.set.Products(spectrum, spectrum, factors)
		}
		spectra, bands = spectra[len(spectrum):], bands[len(ratios):]
	}
	return ctx.Err()
}
