package melspec

import (
	"cmp"
	"math"
	"sync"

	"github.com/melspec-go/melspec/internal/fft"
	"github.com/melspec-go/melspec/internal/kernel"
)

// newMelFramer fuses everything from a frame's samples to the logarithm.
func newMelFramer(set kernel.Set, c Config, bank *MelBank) framer {
	f := framer{Frames: c.STFT.frames(), set: set, preEmphasis: float32(c.PreEmphasis), minLength: int64(c.MinSamples)}
	gain := cmp.Or(c.Gain, 1)
	window := convert(c.STFT.Window.coefficients(f.Size), 0, gain)
	if c.Frame.Dither > 0 {
		f.dither = newDither(c.Frame.Seed, c.Frame.Dither/gain, f.Size)
	}
	// Resampling, the mean and each pre-emphasis can at most double a sample.
	growth := 2 * (1 + c.PreEmphasis) * (1 + c.Frame.PreEmphasis)
	if c.Frame.RemoveMean {
		growth *= 2
	}
	f.limit = sampleLimit(growth*max(sumAbs(window), gain*math.Sqrt(float64(f.Size))), c.Power, bank.largestGain())
	f.limit -= float32(10 * c.Frame.Dither / gain)

	b := kernel.NewBuilder(set)
	transform := fft.NewReal(b, c.STFT.NFFT, c.finish(bank), c.Frame.conditions())
	frame := loadFrame(b, transform, f.Hop, window)
	energy := c.Frame.prepare(b, frame, gain)
	f.program = c.filter(b, bank, transform.Transform(frame), energy)

	// Sums over a frame would come out in another order on their own.
	if !c.Frame.conditions() && energy == nil {
		f.lone = sync.OnceValue(func() program {
			b := kernel.NewBuilder(set)
			if bins := fft.Lone(b, window, c.STFT.NFFT, c.finish(bank)); bins != nil {
				return c.filter(b, bank, bins, nil)
			}
			return program{}
		})
	}
	return f
}

// finish returns what the transform itself can do toward Power.
func (c Config) finish(bank *MelBank) kernel.Finish {
	// Faint audio has subnormal squares, which are slow. An offset avoids them,
	// and under a logarithm one far enough below the floor is lost in rounding.
	offset := c.PowerOffset
	const tiny, negligible = 0x1p-100, 0x1p-30
	if math.Pow(tiny, c.Power/2)*bank.largestGain() < max(c.Log.Floor, c.Log.Offset)*negligible {
		offset = max(offset, tiny)
	}
	if c.Power == 1 {
		return kernel.Finish{Keep: kernel.Magnitude, Offset: float32(offset)}
	}
	return kernel.Finish{Keep: kernel.Power, Offset: float32(offset)}
}

// filter ends a program. Its results are the rows in front, and then the bands.
func (c Config) filter(b *kernel.Builder, bank *MelBank, bins []fft.Bin, front []kernel.Row) (p program) {
	rows := realParts(bins)
	if c.Power != 1 && c.Power != 2 {
		rows = b.Power(rows, float32(c.Power/2))
	}
	if c.Log.Unit == "" {
		rows = b.Filter(bank.terms(rows))
	} else if rows, p.peak = b.FilterLog(bank.terms(rows), c.Log.function()); !c.Log.usesPeak() {
		p.peak = kernel.Zero
	}
	p.Program = b.Store(append(front, rows...))
	return p
}
