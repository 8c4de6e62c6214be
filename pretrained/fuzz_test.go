package pretrained_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/internal/transformers"
	"github.com/melspec-go/melspec/pretrained"
)

// FuzzLoad checks that any file gives an error or a valid Config, never a panic.
func FuzzLoad(f *testing.F) {
	names := []string{"config", "model.nemo"}
	presets := []string{"", "kaldi", "kaldi-mfcc", "nemo"}
	for _, text := range []string{
		kaldiConf, nemoYAML, lhotseYAML, hifiganJSON, whisperJSON, funASRYAML, wenetYAML, wenetSums,
		"feature_type: kaldi-fbank\ntorchaudio_compatible_mel_scale: false\nnorm_filters: true\nlow_freq: 20",
		"<Nnet> <AddShift> [ 1 2 ] <Rescale> [ 3 4 ]", "[ 1 2 3 0 ]",
	} {
		for preset := range presets {
			f.Add([]byte(text), uint8(0), uint8(preset))
		}
	}
	f.Add(archive(f, "model_config.yaml"), uint8(1), uint8(3))
	dir := folder(f, files{"stats": wenetSums})
	f.Fuzz(func(t *testing.T, content []byte, name, preset uint8) {
		path := filepath.Join(dir, names[int(name)%len(names)])
		require.NoError(t, os.WriteFile(path, content, 0o666))
		if m, err := pretrained.Load(path, presets[int(preset)%len(presets)]); err == nil {
			require.NoError(t, m.Config.Validate())
		}
	})
}

// FuzzExtractor does the same for an extractor's keys and a call's arguments.
func FuzzExtractor(f *testing.F) {
	var manifest struct{ Cases []goldenCase }
	readJSON(f, "testdata/golden.json", &manifest)
	for i, c := range manifest.Cases {
		if c.Keys != nil && i%5 == 0 {
			f.Add([]byte(c.Keys), []byte(c.Arguments), uint16(1), uint16(700))
		}
	}
	f.Fuzz(func(_ *testing.T, keys, arguments []byte, first, second uint16) {
		e, err := transformers.New(keys, arguments)
		if err != nil {
			return
		}
		plan, err := e.Plan([][]float32{make([]float32, first), make([]float32, second)})
		if err != nil || plan.Ragged {
			return
		}
		for i := range plan.Shapes {
			if plan.Bytes(i) > 1<<23 {
				return
			}
		}
		_, _ = runPlan(plan)
	})
}
