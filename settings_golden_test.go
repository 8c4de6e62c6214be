package melspec_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/internal/golden"
)

// testdata/make_steps.py stores these results, mostly for clips of golden.npz.
type settingsGolden struct {
	Cases        []golden.Case
	WhisperMasks map[int]int `json:"whisper_masks"`
}

func readSettingsGolden(t *testing.T) (g settingsGolden) {
	require.NoError(t, json.Unmarshal(must(os.ReadFile("testdata/steps.json")), &g))
	return g
}

func TestSettingsEqualTheirReferences(t *testing.T) {
	results := golden.Open(t, "testdata/steps.npz")
	for _, c := range readSettingsGolden(t).Cases {
		clips := openGolden(t)
		if _, err := fs.Stat(results, c.Input+".npy"); err == nil {
			clips = results
		}
		t.Run(c.Name, func(t *testing.T) { checkCase(t, c, clips, results) })
	}
}

func TestAudioFramesEqualTransformersMask(t *testing.T) {
	masks := readSettingsGolden(t).WhisperMasks
	require.NotEmpty(t, masks)
	for samples, want := range masks {
		s := process(t, preset(t, "whisper"), noise(samples))
		assert.Equal(t, [2]int{3000, want}, [2]int{s.Frames, s.Frames - s.Padding}, samples)
	}
	assert.Equal(t, 1024-98, process(t, preset(t, "ast"), noise(16000)).Padding)
	assert.Zero(t, process(t, preset(t, "ast"), noise(200000)).Padding)
}
