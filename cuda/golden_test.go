package cuda

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/golden"
)

// These are the four workloads and Whisper, which the GPU must be able to run.
var required = map[string]bool{"torchaudio/asr": true, "preset/lhotse": true, "preset/simli": true, "preset/mswc": true, "preset/whisper": true}

// TestGolden holds the GPU to the references, with the CPU's tolerances.
func TestGolden(t *testing.T) {
	archive := golden.Open(t, "../testdata/golden.npz")
	for _, c := range golden.Cases(t, "../testdata/golden.json") {
		clip, config := c.Audio(t, archive), c.Config(t)
		if !required[c.Name] && (testing.Short() || strings.HasPrefix(c.Name, "model/whisper")) || clip.Channels > 1 || clip.SampleRate != config.SampleRate {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			_, g, err := open(t, config)
			if errors.Is(err, ErrUnsupported) && !required[c.Name] {
				t.Skip(err)
			}
			require.NoError(t, err)
			var got melspec.Batch
			require.NoError(t, g.ProcessBatch(t.Context(), &got, []melspec.Audio{clip}, melspec.BatchOptions{}))
			t.Logf("%.2g", c.Check(t, archive, &melspec.Spectrogram{Data: got.Data, Frames: got.Frames, Bands: got.Bands}))
		})
	}
}
