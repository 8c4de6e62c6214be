package pretrained_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/pretrained"
)

const whisperJSON = `{
  "feature_extractor_type": "WhisperFeatureExtractor",
  "sampling_rate": 16000, "mel_filters": [[0, 0]], "a_later_key": null
}
`

func TestTheProcessorDecidesWhispersLength(t *testing.T) {
	lengths := func(m *pretrained.Model) []int {
		return []int{m.Config.MaxSamples, m.Config.MinSamples, m.Config.StepSamples}
	}
	for class, want := range map[string][]int{
		"WhisperProcessor":      {480000, 480000, 0},
		"Qwen2AudioProcessor":   {480000, 480000, 0},
		"Qwen3OmniMoeProcessor": {0, 0, 0},
		"VoxtralProcessor":      {0, 480000, 480000},
	} {
		named := `{"processor_class": "` + class + `"`
		for _, content := range []files{
			{"preprocessor_config.json": named + "," + whisperJSON[1:]},
			{"preprocessor_config.json": whisperJSON, "processor_config.json": named + "}"},
			{"processor_config.json": named + `, "feature_extractor": ` + whisperJSON + "}", "preprocessor_config.json": "unread"},
			{"processor_config.json": named + `, "audio_processor": ` + whisperJSON + "}", "model.yaml": nemoYAML},
		} {
			require.Equal(t, want, lengths(load(t, content, "")), content)
		}
	}

	unknown := files{"preprocessor_config.json": `{"processor_class": "OtherProcessor",` + whisperJSON[1:]}
	_, err := pretrained.Load(folder(t, unknown), "")
	require.ErrorContains(t, err, `processor_class is "OtherProcessor"`)
	require.Equal(t, []int{480000, 480000, 0}, lengths(load(t, unknown, "whisper")))
}

// A model's file and its preset must agree, on the resampler and the channel too.
func TestExtractorsEqualTheirPresets(t *testing.T) {
	for _, c := range []struct{ preset, class, keys string }{
		{"whisper", "Whisper", ""},
		{"whisper-v3", "Whisper", `, "feature_size": 128`},
		{"ast", "AST", ""},
		{"nemo", "Parakeet", ""},
		{"w2v-bert", "SeamlessM4T", `, "padding_value": 1`},
		{"clap", "Clap", ""},
	} {
		m := load(t, files{"preprocessor_config.json": `{"feature_extractor_type": "` + c.class + `FeatureExtractor"` + c.keys + "}"}, "")
		want := preset(t, c.preset)
		if c.class == "Whisper" {
			want.MaxSamples = want.MinSamples
		}
		require.InDelta(t, want.Rescale.Offset, m.Config.Rescale.Offset, 1e-15) // the preset's is worked out as a constant
		want.Rescale.Offset = m.Config.Rescale.Offset
		require.Equal(t, want, m.Config, c.preset)
		info, _ := melspec.LookupPreset(c.preset)
		require.Equal(t, info.MelMajor, m.MelMajor)
	}
}

func TestOtherExtractorsAreRefused(t *testing.T) {
	for _, class := range []string{"Wav2Vec2", "MusicgenMelody", "Pop2Piano"} {
		_, err := loadFile(t, "a.json", `{"feature_extractor_type": "`+class+`FeatureExtractor"}`, "")
		require.ErrorContains(t, err, `feature_extractor_type is "`+class)
	}
	_, err := loadFile(t, "a.json", `{"feature_extractor_type": "ASTFeatureExtractor"}`, "whisper")
	require.ErrorContains(t, err, "leave out the preset")
}
