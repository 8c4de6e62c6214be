package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/settings"
	"github.com/melspec-go/melspec/pretrained"
)

// A frontEnd holds the flags that choose a Config, and the Processors for them.
// After prepare it is safe for concurrent use.
type frontEnd struct {
	settings.Settings
	modelPath, configPath, defaultPreset string
	// ownRate makes the audio's rate the default, unless the model or the config file has one.
	ownRate bool

	console    console
	processors *settings.Processors
	warning    sync.Once
}

func newFrontEnd(flags *pflag.FlagSet, defaultPreset string) *frontEnd {
	f := &frontEnd{defaultPreset: defaultPreset}
	flags.StringVar(&f.Preset, "preset", "", "the `name` of the front end to start from (default "+defaultPreset+"); see melspec presets")
	flags.StringVar(&f.modelPath, "model", "", "the `path` of a model's folder or config file, in place of the preset")
	flags.StringVar(&f.configPath, "config", "", "a Config as a JSON `file`: changes to --preset or --model if one is given, and otherwise the whole")
	for keyword, usage := range settings.Flags() {
		keywordFlag(flags, &f.Settings, keyword, usage)
	}
	return f
}

func keywordFlag(flags *pflag.FlagSet, s *settings.Settings, keyword, usage string) {
	flags.Func(strings.ReplaceAll(keyword, "_", "-"), usage, func(text string) error {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return s.Set(keyword, number)
		}
		return s.Set(keyword, text)
	})
}

// prepare reads the config file and, as far as it can without audio, checks the settings.
func (f *frontEnd) prepare(c console) (err error) {
	f.console = c
	if f.configPath != "" {
		f.Config, err = readConfig(f.configPath)
	} else if f.modelPath == "" {
		f.Preset = cmp.Or(f.Preset, f.defaultPreset)
	}
	if err == nil && f.modelPath != "" {
		err = f.loadModel()
	}
	if err != nil {
		return err
	}
	if f.ownRate && f.SampleRate == nil && f.Model == nil && f.Stated().SampleRate == 0 {
		f.SampleRate = new(0)
	}
	if _, err := (&settings.Processors{Settings: f.Settings}).Any(); err != nil && f.configPath != "" {
		return fmt.Errorf("%s: %w", f.configPath, err)
	} else if err != nil {
		return err
	}
	return f.saveConfigs(func(melspec.Config) error { return nil })
}

// loadModel puts the model in the place of the preset, which only settles what its files leave open.
func (f *frontEnd) loadModel() error {
	model, err := pretrained.Load(f.modelPath, f.Preset)
	if err != nil {
		return err
	}
	if f.Preset, f.Model = "", &model.Config; f.Value("layout") != nil {
		return nil
	}
	return f.SetLayout(settings.LayoutName(model.MelMajor))
}

// record returns what decides the Config.
func (f *frontEnd) record() (any, error) {
	if !f.FollowsAudio() {
		return f.Resolve(0)
	}
	record := map[string]any{"preset": f.Preset, "file": f.Config}
	for keyword := range settings.Flags() {
		// Folders from before there was a channel must still match.
		if keyword != "channel" || f.Value(keyword) != nil {
			record[keyword] = f.Value(keyword)
		}
	}
	if record["sr"] = 0; f.Model != nil {
		record["model"] = f.Model
	}
	return record, nil
}

// readConfig returns the JSON in a file, in UTF-8 whatever its byte order mark says.
func readConfig(path string) ([]byte, error) {
	const limit = 256 << 20 // room for a filterbank
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return nil, err
	}
	if len(text) > limit {
		return nil, fmt.Errorf("%s is above the limit of %d bytes", path, limit)
	}
	if err := json.Unmarshal(text, new(melspec.Config)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d is not JSON: %w", 1+bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n")), err)
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// saveConfigs calls save for the Config or, if that follows the audio, for each
// one that is used from now on.
func (f *frontEnd) saveConfigs(save func(melspec.Config) error) (err error) {
	f.processors = &settings.Processors{Settings: f.Settings, Approve: func(p *melspec.Processor) error {
		if empty := p.MelBank().EmptyBands(); empty != nil {
			f.warning.Do(func() {
				fmt.Fprintf(f.console.err, "melspec: warning: mel bands %v are empty, because no FFT bin falls in them; fewer bands or a longer FFT would fill them\n", empty)
			})
		}
		return save(p.Config())
	}}
	if !f.FollowsAudio() {
		_, err = f.processor(0)
	}
	return err
}

func (f *frontEnd) processor(audioRate int) (*melspec.Processor, error) {
	return f.processors.At(audioRate)
}
