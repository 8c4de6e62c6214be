package main

import (
	"context"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/invert"
)

// prepareInversion starts from features, from magnitudes, or for "istft" from the bins of a.
func (j *job) prepareInversion(c melspec.Config, a melspec.Audio, src *melspec.Spectrogram) func() {
	ctx, stft := context.Background(), must(invert.NewSTFT(c.STFT))
	switch j.Op {
	case "istft":
		var bins melspec.ComplexSpectrogram
		check(must(melspec.NewSTFT(c.STFT)).Complex(&bins, a.Samples))
		return func() { j.keepSamples(stft.Inverse(j.result.Data, &bins, len(a.Samples))) }
	case "griffinlim":
		return func() { j.keepSamples(stft.GriffinLim(ctx, src, invert.Options{})) }
	default:
		inverter := must(invert.New(c))
		return func() {
			audio, err := inverter.Audio(ctx, src, invert.Options{})
			j.keepSamples(audio.Samples, err)
		}
	}
}
