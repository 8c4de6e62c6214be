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
	"sync"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/cache"
	"github.com/melspec-go/melspec/internal/settings"
)

// A frontEnd holds the flags that choose a Config, and the Processors for them.
// After prepare it is safe for concurrent use.
type frontEnd struct {
	settings.Settings
	configPath, defaultPreset string
	// ownRate makes the audio's rate the default, unless the config file has one.
	ownRate bool

	console    console
	processors cache.Cache[int, built] // by the audio's rate, where that matters
	warning    sync.Once
	// save, if set, is told of each Config before it is used.
	save func(melspec.Config) error
}

type built struct {
	processor *melspec.Processor
	err       error
}

func newFrontEnd(flags *pflag.FlagSet, defaultPreset string) *frontEnd {
	f := &frontEnd{defaultPreset: defaultPreset}
	flags.StringVar(&f.Preset, "preset", "", "the `name` of the front end to start from (default "+defaultPreset+"); see melspec presets")
	flags.StringVar(&f.configPath, "config", "", "a Config as a JSON `file`: changes to --preset if that is given, and otherwise the whole")
	optionalInt(flags, &f.SampleRate, "sr", "the sample rate in `Hz`, or 0 for the file's own")
	optionalInt(flags, &f.NFFT, "n-fft", "the FFT size in `samples`")
	optionalInt(flags, &f.WinLength, "win-length", "the window's length in `samples`")
	optionalInt(flags, &f.HopLength, "hop-length", "the `samples` from one frame to the next")
	optionalText(flags, &f.Window, "window", "SciPy's `name` for the window, such as hamming or kaiser,14")
	optionalText(flags, &f.PadMode, "pad-mode", "the `mode` at the clip's ends: constant, reflect, symmetric or edge")
	optionalInt(flags, &f.Bands, "n-mels", "the `number` of mel bands")
	optionalFloat(flags, &f.FMin, "fmin", "the lowest frequency in `Hz`")
	optionalFloat(flags, &f.FMax, "fmax", "the highest frequency in `Hz`")
	optionalFloat(flags, &f.Power, "power", "the `exponent` on magnitudes")
	optionalFloat(flags, &f.TopDB, "top-db", "clamp this many `dB` below the peak, or 0 for no clamp")
	return f
}

// prepare reads the config file and, if it can without audio, checks the settings.
func (f *frontEnd) prepare(c console) (err error) {
	f.console = c
	if f.configPath == "" {
		f.Preset = cmp.Or(f.Preset, f.defaultPreset)
	} else if f.Config, err = readConfig(f.configPath); err != nil {
		return err
	}
	if f.ownRate && f.SampleRate == nil && f.Stated().SampleRate == 0 {
		f.SampleRate = new(0)
	}
	if !f.FollowsAudio() {
		_, err = f.processor(0)
		return err
	}
	_, err = f.ResolveAny()
	return f.nameConfig(err)
}

// record returns what decides the Config.
func (f *frontEnd) record() (any, error) {
	if !f.FollowsAudio() {
		return f.Resolve(0)
	}
	return map[string]any{
		"preset": f.Preset, "file": f.Config, "sr": 0, "n_fft": f.NFFT, "win_length": f.WinLength,
		"hop_length": f.HopLength, "window": f.Window, "pad_mode": f.PadMode, "n_mels": f.Bands,
		"fmin": f.FMin, "fmax": f.FMax, "power": f.Power, "top_db": f.TopDB,
	}, nil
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
func (f *frontEnd) saveConfigs(save func(melspec.Config) error) error {
	f.processors, f.save = cache.Cache[int, built]{}, save
	if f.FollowsAudio() {
		return nil
	}
	_, err := f.processor(0)
	return err
}

func (f *frontEnd) processor(audioRate int) (*melspec.Processor, error) {
	if !f.FollowsAudio() {
		audioRate = 0
	}
	b := f.processors.Get(audioRate, f.build)
	return b.processor, b.err
}

func (f *frontEnd) nameConfig(err error) error {
	if err != nil && f.configPath != "" {
		return fmt.Errorf("%s: %w", f.configPath, err)
	}
	return err
}

func (f *frontEnd) build(audioRate int) built {
	config, err := f.Resolve(audioRate)
	if err != nil {
		return built{err: f.nameConfig(err)}
	}
	p, err := melspec.New(config)
	if err == nil && f.save != nil {
		err = f.save(config)
	}
	if err != nil {
		return built{err: err}
	}
	if empty := p.MelBank().EmptyBands(); empty != nil {
		f.warning.Do(func() {
			fmt.Fprintf(f.console.err, "melspec: warning: mel bands %v are empty, because no FFT bin falls in them; fewer bands or a longer FFT would fill them\n", empty)
		})
	}
	return built{processor: p}
}

// optional declares a flag that leaves *value nil unless it is given.
func optional[T any](flags *pflag.FlagSet, value **T, name, usage string, parse func(string) (T, error)) {
	flags.Func(name, usage, func(text string) error {
		parsed, err := parse(text)
		*value = &parsed
		return errors.Unwrap(err) // without strconv's repetition of the text
	})
}

func optionalInt(flags *pflag.FlagSet, value **int, name, usage string) {
	optional(flags, value, name, usage, strconv.Atoi)
}

func optionalFloat(flags *pflag.FlagSet, value **float64, name, usage string) {
	optional(flags, value, name, usage, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) })
}

func optionalText(flags *pflag.FlagSet, value **string, name, usage string) {
	optional(flags, value, name, usage, func(text string) (string, error) { return text, nil })
}
