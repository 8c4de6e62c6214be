package cuda

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/melspec-go/melspec"
)

// probe compares the card with the CPU on noise. It guards against a driver or a card
// on which the kernels have never been tried.
func (g *Processor) probe() error {
	// The clip fills more than one block, unless its hop is enormous.
	f := g.pipeline.Frames
	clip := melspec.Audio{Samples: make([]float32, 2*f.Size+min((warpThreads+4)*f.Hop, 1<<22)), SampleRate: g.pipeline.SampleRate, Channels: 1}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range clip.Samples {
		clip.Samples[i] = random.Float32() - 0.5
	}
	want, err := g.cpu.Process(clip)
	if err != nil {
		return err
	}
	var got melspec.Batch
	if err := g.ProcessBatch(context.Background(), &got, []melspec.Audio{clip}, melspec.BatchOptions{}); err != nil {
		return err
	}
	return compareProbe(want, got.Data)
}

func compareProbe(want *melspec.Spectrogram, got []float32) error {
	// Rounding moves the logarithm of a faint bin by less than this share of the
	// largest value, and a wrong operation moves it by far more.
	const tolerance = 1e-3
	largest := 0.0
	for _, x := range want.Data {
		largest = max(largest, math.Abs(float64(x)))
	}
	for i, x := range want.Data {
		if !(math.Abs(float64(got[i])-float64(x)) <= tolerance*largest) {
			return fmt.Errorf("melspec: cuda: this card gives %g where the CPU gives %g (frame %d, band %d of a probe clip), so it will not be used",
				got[i], x, i/want.Bands, i%want.Bands)
		}
	}
	return nil
}
