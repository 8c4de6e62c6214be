// Package pretrained finds a model's front end in the model's own files.
//
// It reads Hugging Face's preprocessor_config.json and processor_config.json,
// NeMo's YAML and .nemo, Kaldi's .conf, Lhotse's YAML, HiFi-GAN's and BigVGAN's
// JSON, and FunASR's and WeNet's YAML with their statistics. A setting that
// melspec cannot reproduce is an error that names it, and so is a file that
// leaves the front end open. Nothing in a file is executed.
package pretrained

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/configfile"
)

// A Model is the front end that a model was trained with.
type Model struct {
	Config melspec.Config
	// MelMajor reports whether the model takes bands × frames.
	MelMajor bool
	// Kind names the original: "kaldi", "nemo", "lhotse", "hifigan", "funasr",
	// "wenet", or a class of transformers, such as "WhisperFeatureExtractor".
	Kind string
	// Files lists the files that the settings came from.
	Files []string
}

// Load reads a model's folder, or one of its config files. The Config that it
// returns is valid.
//
// preset settles what a file leaves open, and must otherwise be "". It is
// "kaldi" or "kaldi-mfcc" for a .conf, and "nemo" or "nemo-2.4" for NeMo. For a
// file of statistics alone, it is the front end that they follow. "whisper" takes
// Whisper's extractor at its own defaults, whatever processor the model has.
func Load(path, preset string) (*Model, error) {
	m, err := load(path, preset)
	if err != nil {
		return nil, fmt.Errorf("pretrained: %w", err)
	}
	return m, nil
}

func load(path, preset string) (*Model, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	find := openFile
	if info.IsDir() {
		find = searchFolder
	}
	s, err := find(path, preset)
	if err != nil {
		return nil, err
	}
	return s.model()
}

// A source is a config file whose format is known.
type source struct {
	path   string
	preset string // the caller's
	keys   *configfile.Section
	format
}

// A format is a kind of config file.
type format struct {
	// read returns the front end, and notes any fault in s.keys.
	read func(s *source) Model
	// presets are those that settle something in such a file.
	presets []string
}

var errUnknownFormat = errors.New("it is not a config of Hugging Face, NeMo, Kaldi, Lhotse, HiFi-GAN, BigVGAN, FunASR or WeNet")

func openFile(path, preset string) (*source, error) {
	read := readText
	if strings.EqualFold(filepath.Ext(path), ".nemo") {
		read = readNeMoArchive
	}
	text, err := read(path)
	if err != nil {
		return nil, err
	}
	return identify(path, preset, text)
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := configfile.ReadText(file)
	return text, inFile(path, err)
}

// identify parses text, and tells its format by the keys that it has.
func identify(path, preset string, text []byte) (*source, error) {
	s := &source{path: path, preset: preset}
	var err error
	switch start := bytes.TrimSpace(text); {
	case len(start) == 0:
		err = errors.New("it is empty")
	case isKaldiConf(path, text):
		s.keys, err = parseKaldiConf(text)
		s.format = kaldiFormat
		return s, inFile(path, err)
	case bytes.HasPrefix(start, []byte("<Nnet>")), bytes.HasPrefix(start, []byte("[")):
		s.keys, s.format = configfile.FromText(nil, nil), statisticsFormat(text, preset)
		return s, nil
	case bytes.HasPrefix(start, []byte("{")), strings.EqualFold(filepath.Ext(path), ".json"):
		s.keys, err = configfile.ParseJSON(text)
	default:
		s.keys, err = configfile.ParseYAML(text)
	}
	if err != nil {
		return nil, inFile(path, err)
	}

	switch keys := s.keys; {
	case extractorKeys(keys) != nil:
		s.format = huggingFaceFormat
	case keys.Has("feature_type"):
		s.format = lhotseFormat
	case len(nemoSections(keys)) > 0:
		s.format = nemoFormat
	case keys.Has("frontend_conf"):
		s.format = funASRFormat
	case keys.Has("dataset_conf"):
		s.format = wenetFormat
	case keys.Has("num_mels") && keys.Has("hop_size"):
		s.format = hifiganFormat
	case keys.Has("mean_stat"):
		s.format = statisticsFormat(text, preset)
	default:
		return nil, inFile(path, cmp.Or(keys.Err(), errUnknownFormat))
	}
	return s, nil
}

const needsNoPreset = "it settles the whole front end, so leave out the preset %q"

func (s *source) takesPreset() bool { return s.preset == "" || slices.Contains(s.presets, s.preset) }

func (s *source) model() (*Model, error) {
	switch {
	case s.takesPreset():
	case len(s.presets) < 2:
		s.keys.Fail(needsNoPreset, s.preset)
	default:
		s.keys.Fail("the preset for such a file is %s, not %q", strings.Join(s.presets, " or "), s.preset)
	}
	m := s.read(s)
	if err := s.keys.Err(); err != nil {
		return nil, inFile(s.path, err)
	}
	if err := m.Config.Validate(); err != nil {
		return nil, fmt.Errorf("%s: its settings do not fit together: %w", s.path, err)
	}
	m.Files = slices.Insert(m.Files, 0, s.path)
	return &m, nil
}

func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}
