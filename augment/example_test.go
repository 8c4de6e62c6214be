package augment_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/augment"
)

func ExampleSpeed() {
	clip := melspec.Audio{Samples: make([]float32, 16000), SampleRate: 16000, Channels: 1}
	err := augment.Speed{Factors: []float64{1.1}}.Apply(&clip, rand.New(rand.NewPCG(1, 2)))
	fmt.Println(len(clip.Samples), err)
	// Output: 14546 <nil>
}

func ExampleSpecAugment() {
	features := melspec.Spectrogram{Data: slices.Repeat([]float32{1}, 4*8), Frames: 4, Bands: 8}
	masks := augment.SpecAugment{FrequencyMasks: 1, MaxBands: 3, TimeMasks: 1, MaxFrames: 2, Fill: new(float32(0))}
	if err := masks.Apply(&features, rand.New(rand.NewPCG(3, 2))); err != nil {
		log.Fatal(err)
	}
	for t := range features.Frames {
		fmt.Println(features.Frame(t))
	}
	// Output:
	// [1 1 1 1 0 1 1 1]
	// [0 0 0 0 0 0 0 0]
	// [0 0 0 0 0 0 0 0]
	// [1 1 1 1 0 1 1 1]
}
