package main

import (
	"encoding/json"
	"math/rand/v2"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/augment"
)

type audioTransform interface {
	Apply(*melspec.Audio, *rand.Rand) error
}

// prepareAugmentation times a copy of the input too, since the peers leave theirs as it was.
func (j *job) prepareAugmentation(a melspec.Audio, src *melspec.Spectrogram) func() {
	random, dst := augment.Seeded(1), &j.result
	if j.Op == "SpecAugment" {
		var masks augment.SpecAugment
		check(json.Unmarshal(j.Transform, &masks))
		return func() {
			*dst = melspec.Spectrogram{Data: append(dst.Data[:0], src.Data...), Frames: src.Frames, Bands: src.Bands}
			check(masks.Apply(dst, random))
		}
	}
	var recordings []melspec.Audio
	if j.Recording != "" {
		recordings = append(recordings, must(audiofile.Load(j.Recording)))
	}
	transform := map[string]audioTransform{
		"Speed":  &augment.Speed{},
		"Gain":   &augment.Gain{},
		"Noise":  &augment.Noise{Clips: recordings},
		"Reverb": &augment.Reverb{Responses: recordings},
		"Shift":  &augment.Shift{},
		"Crop":   &augment.Crop{},
	}[j.Op]
	check(json.Unmarshal(j.Transform, transform))
	return func() {
		clip := a
		if j.Op != "Crop" { // whose peer reads only the part that it keeps
			dst.Data = append(dst.Data[:0], a.Samples...)
			clip.Samples = dst.Data
		}
		check(transform.Apply(&clip, random))
		j.keepSamples(clip.Samples, nil)
	}
}
