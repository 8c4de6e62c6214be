package settings

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A KeywordError reports a keyword that is unknown, or whose value has the
// wrong type.
type KeywordError struct{ message string }

func (e *KeywordError) Error() string { return e.message }

// A keyword stores a decoded JSON value, and reports whether it was of a kind
// that it takes.
type keyword struct {
	takes string
	store func(value any) bool
}

func (s *Settings) keywords() map[string]keyword {
	return map[string]keyword{
		"preset":     {"a name or None", func(v any) bool { return v == nil || assign(&s.Preset, v) }},
		"config":     {"a mapping or None", s.storeConfig},
		"sr":         orNone(&s.SampleRate, integer),
		"n_fft":      integer(&s.NFFT),
		"win_length": orNone(&s.WinLength, integer),
		"hop_length": {"an integer or None", s.storeHop},
		"window":     {"a name, a name and one parameter, Kaiser's β, or an array", s.storeWindow},
		"center":     boolean(&s.center),
		"pad_mode":   text(&s.PadMode),
		"power":      number(&s.Power),
		"n_mels":     integer(&s.Bands),
		"fmin":       number(&s.FMin),
		"fmax":       orNone(&s.FMax, number),
		"htk":        boolean(&s.htk),
		"norm":       orNone(&s.norm, text),
		"mel_norm":   orNone(&s.melNorm, text),
		"log":        orNone(&s.log, text),
		"ref":        {`a number or "max"`, s.storeRef},
		"amin":       number(&s.amin),
		"top_db":     orNone(&s.TopDB, number),
		"n_mfcc":     integer(&s.coefficients),
		"lifter":     number(&s.lifter),
		"layout":     {"a name or None", func(v any) bool { return v == nil || assign(new(string), v) }},
		"streamable": {"true or false", func(v any) bool { return assign(&s.streamable, v) }},
	}
}

// otherNames holds torchaudio's names for the keywords.
var otherNames = map[string]string{
	"sample_rate": "sr", "f_min": "fmin", "f_max": "fmax", "mel_scale": "htk", "window_fn": "window",
}

// Parse reads a JSON object of keywords, in which null is Python's None. With
// neither a preset nor a config, the preset is librosa.
func Parse(data []byte) (Settings, error) {
	var values map[string]any
	if err := json.Unmarshal(data, &values); err != nil {
		return Settings{}, fmt.Errorf("the settings are not a JSON object: %w", err)
	}
	var s Settings
	keywords := s.keywords()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		k, known := keywords[name]
		switch {
		case !known && otherNames[name] != "":
			return s, &KeywordError{fmt.Sprintf("unknown keyword %q; librosa's name is %s", name, otherNames[name])}
		case !known:
			all := strings.Join(slices.Sorted(maps.Keys(keywords)), ", ")
			return s, &KeywordError{fmt.Sprintf("unknown keyword %q; the keywords are %s", name, all)}
		case !k.store(values[name]):
			given, _ := json.Marshal(values[name]) // it came from JSON
			return s, &KeywordError{fmt.Sprintf("%s is %.60s; it must be %s", name, given, k.takes)}
		}
	}
	if values["preset"] == nil && s.Config == nil {
		s.Preset = "librosa"
	}
	if values["n_mfcc"] != nil && *s.coefficients < 1 { // which Config would take for off
		return s, errors.New("n_mfcc must be at least 1")
	}
	if layout, ok := values["layout"].(string); ok {
		if err := s.SetLayout(layout); err != nil {
			return s, err
		}
	}
	return s, nil
}

func assign[T any](field *T, value any) (ok bool) {
	*field, ok = value.(T)
	return ok
}

func plain[T any](takes string, field **T) keyword {
	return keyword{takes, func(v any) bool {
		*field = new(T)
		return assign(*field, v)
	}}
}

func boolean(field **bool) keyword   { return plain("true or false", field) }
func number(field **float64) keyword { return plain("a number", field) }
func text(field **string) keyword    { return plain("a name", field) }

// integer also takes 160.0, which is what sr * 0.01 gives in Python.
func integer(field **int) keyword {
	return keyword{"an integer", func(v any) bool {
		x, ok := v.(float64)
		*field = new(int(x))
		return ok && x == math.Trunc(x) && math.Abs(x) <= math.MaxInt32
	}}
}

// orNone takes None for zero, which means the same in a Config.
func orNone[T any](field **T, kind func(**T) keyword) keyword {
	k := kind(field)
	return keyword{k.takes + " or None", func(v any) bool {
		*field = new(T)
		return v == nil || k.store(v)
	}}
}

func (s *Settings) storeConfig(v any) bool {
	if _, ok := v.(map[string]any); ok {
		s.Config, _ = json.Marshal(v) // it came from JSON
	}
	return v == nil || s.Config != nil
}

func (s *Settings) storeHop(v any) bool {
	s.derivedHop = v == nil
	return s.derivedHop || integer(&s.HopLength).store(v)
}

func (s *Settings) storeRef(v any) bool {
	s.refPeak = v == "max"
	return s.refPeak || number(&s.ref).store(v)
}

// storeWindow takes what librosa.filters.get_window does, except for a function.
func (s *Settings) storeWindow(v any) bool {
	if beta, ok := v.(float64); ok {
		v = []any{"kaiser", beta}
	}
	items, isList := v.([]any)
	switch {
	case !isList:
		return text(&s.Window).store(v)
	case len(items) == 0:
		return false
	case len(items) <= 2 && assign(new(string), items[0]):
		s.Window = new(items[0].(string))
		if len(items) == 2 {
			*s.Window += fmt.Sprintf(",%v", items[1])
			return assign(new(float64), items[1])
		}
		return true
	}
	s.windowValues = make([]float64, len(items))
	for i, item := range items {
		if !assign(&s.windowValues[i], item) {
			return false
		}
	}
	return true
}
