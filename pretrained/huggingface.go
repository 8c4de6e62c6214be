package pretrained

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/melspec-go/melspec/internal/configfile"
	"github.com/melspec-go/melspec/internal/transformers"
)

const (
	processorFile    = "processor_config.json"
	preprocessorFile = "preprocessor_config.json"
	processorKey     = "processor_class"
)

var huggingFaceFormat = format{readHuggingFace, []string{"whisper"}}

// extractorKeys returns the extractor that a processor's file holds, or else the
// file itself if it is an extractor's, or else nil.
func extractorKeys(root *configfile.Section) *configfile.Section {
	for _, key := range []string{"feature_extractor", "audio_processor"} {
		if root.IsSection(key) && root.Section(key).Has(transformers.TypeKey) {
			return root.Section(key)
		}
	}
	if root.Has(transformers.TypeKey) {
		return root
	}
	return nil
}

func readHuggingFace(s *source) Model {
	keys := extractorKeys(s.keys)
	m := Model{Kind: keys.Text(transformers.TypeKey, "")}
	var processor string
	switch {
	case s.preset == "":
		processor = keys.Text(processorKey, s.keys.Text(processorKey, ""))
		if processor == "" && filepath.Base(s.path) == preprocessorFile {
			processor = s.processorBeside(&m)
		}
	case m.Kind != "WhisperFeatureExtractor":
		keys.Fail(needsNoPreset, s.preset)
	}
	m.Config, m.MelMajor = transformers.Config(keys, processor)
	return m
}

// processorBeside returns the class in the processor's own file, if there is one.
func (s *source) processorBeside(m *Model) string {
	path := filepath.Join(filepath.Dir(s.path), processorFile)
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	if err == nil {
		var keys *configfile.Section
		if keys, err = configfile.ParseJSON(text); err == nil {
			m.Files = append(m.Files, path)
			return keys.Text(processorKey, "")
		}
		err = inFile(path, err)
	}
	s.keys.Fail("%w", err)
	return ""
}
