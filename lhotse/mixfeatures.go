package lhotse

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// logMelTypes are the features that Lhotse mixes as logarithms of energies.
var logMelTypes = []string{"kaldi-fbank", "kaldifeat-fbank", "fbank", "librosa-fbank", "whisper-fbank"}

// leastMixedEnergy is Lhotse's floor on a sum of energies.
const leastMixedEnergy = 1e-10

// A featureShape is what all the tracks of a mix must share.
type featureShape struct {
	bands, rate int
	frameShift  float64
}

func (c *Cut) featureShape() featureShape {
	main := c.mainCut()
	if f := main.Features; f != nil {
		return featureShape{f.NumFeatures, f.SamplingRate, f.FrameShift}
	}
	if p := main.Padding; p != nil && p.NumFrames != nil && p.NumFeatures != nil && p.FrameShift != nil {
		return featureShape{*p.NumFeatures, p.SamplingRate, *p.FrameShift}
	}
	return featureShape{}
}

func (s featureShape) frames(seconds float64) int64 { return NumFrames(seconds, s.frameShift, s.rate) }

func (c *Cut) checkMixedFeatures() error {
	shape := c.featureShape()
	if shape.bands < 1 || !isDuration(shape.frameShift) {
		return errors.New("it has no features")
	}
	if c.Type == PaddingCut && c.Padding != nil {
		return checkValues(int64(*c.Padding.NumFrames), shape.bands)
	}
	if err := c.checkExtent(); err != nil {
		return err
	}
	parts, err := c.mixParts()
	if err != nil {
		return err
	}
	if len(c.Transforms) > 0 {
		return unsupportedOnMix(c.Transforms[0])
	}
	for _, p := range parts {
		if err := p.Cut.checkFeatures(); err != nil {
			return p.blame(err)
		}
		if own := p.Cut.featureShape(); own != shape {
			return p.blame(fmt.Errorf("it has %d features every %v s at %d Hz, and the mix has %d every %v s at %d Hz",
				own.bands, own.frameShift, own.rate, shape.bands, shape.frameShift, shape.rate))
		}
		if f := p.Cut.Features; f != nil && !slices.Contains(logMelTypes, f.Type) && !isPaddedOnTheRight(parts) {
			return unsupported("mixing stored features of the type", f.Type, "mix the audio instead")
		}
	}
	return checkValues(shape.frames(c.Duration), shape.bands)
}

func checkValues(frames int64, bands int) error {
	if frames < 0 || frames > int64(maxValues/bands) {
		return fmt.Errorf("%d frames of %d bands are outside the limit of %d values", frames, bands, maxValues)
	}
	return nil
}

// isPaddedOnTheRight reports a mix that Lhotse makes by copying, whatever the features.
func isPaddedOnTheRight(parts []mixPart) bool {
	return len(parts) > 1 && parts[0].audible && parts[0].SNR == nil && parts[0].Offset == 0 &&
		!slices.ContainsFunc(parts[1:], func(p mixPart) bool { return p.Cut.Type != PaddingCut })
}

func fillFrames(dst *melspec.Spectrogram, frames, bands int, value float32) {
	dst.Data, dst.Frames, dst.Bands = rawfloat.Resize(dst.Data, frames*bands), frames, bands
	for i := range dst.Data {
		dst.Data[i] = value
	}
}

func (r *FeatureReader) readMix(dst *melspec.Spectrogram, c *Cut, depth int) error {
	parts, err := c.mixParts()
	if err != nil {
		return err
	}
	shape, track := c.featureShape(), &r.tracks[depth]
	frames := int(shape.frames(c.Duration))
	if isPaddedOnTheRight(parts) {
		fillFrames(dst, frames, shape.bands, float32(parts[1].Cut.Padding.FeatValue))
		if err := r.read(track, parts[0].Cut, depth+1); err != nil {
			return parts[0].blame(err)
		}
		copy(dst.Data, track.Data)
		return nil
	}
	fillFrames(dst, frames, shape.bands, 0) // energies, until the end
	var reference float64
	covered := 0
	for _, p := range parts {
		if err := r.read(track, p.Cut, depth+1); err != nil {
			return p.blame(err)
		}
		var energy float64
		for i, v := range track.Data {
			track.Data[i] = float32(math.Exp(float64(v)))
			energy += float64(track.Data[i])
		}
		if p.isReference {
			reference = energy
		}
		if p.audible {
			first := int(min(shape.frames(p.Offset), int64(frames)))
			addScaled(dst.Data[first*shape.bands:], track.Data, p.energyGain(energy, reference))
			covered = max(covered, first+track.Frames)
		}
	}
	// Offsets and lengths are rounded apart, which can leave the last frame uncovered.
	if covered == frames-1 && covered > 0 {
		copy(dst.Frame(covered), dst.Frame(covered-1))
	}
	for i, energy := range dst.Data {
		dst.Data[i] = float32(math.Log(max(float64(energy), leastMixedEnergy)))
	}
	return nil
}
