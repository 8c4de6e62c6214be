// Package settings turns a preset and librosa's keywords into a Config. The
// command's flags and the Python package's arguments both go through it.
package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/melspec-go/melspec"
)

// Settings has librosa's names in its JSON form. A nil field changes nothing,
// and each of the others changes only what it names.
type Settings struct {
	Preset string `json:"preset"`
	// Config is a Config in JSON: changes to Preset or, without one, the whole.
	Config json.RawMessage `json:"config"`

	// SampleRate is 0 for the audio's own.
	SampleRate *int     `json:"sr"`
	NFFT       *int     `json:"n_fft"`
	WinLength  *int     `json:"win_length"`
	HopLength  *int     `json:"hop_length"`
	Window     *string  `json:"window"` // SciPy's name, then any parameter after a comma
	PadMode    *string  `json:"pad_mode"`
	Bands      *int     `json:"n_mels"`
	FMin       *float64 `json:"fmin"`
	FMax       *float64 `json:"fmax"`
	Power      *float64 `json:"power"`
	TopDB      *float64 `json:"top_db"`
}

// FollowsAudio reports whether the Config depends on the audio's rate.
func (s Settings) FollowsAudio() bool { return s.SampleRate != nil && *s.SampleRate == 0 }

// Resolve returns the valid Config for audio at audioRate.
func (s Settings) Resolve(audioRate int) (melspec.Config, error) {
	c, err := s.base(audioRate)
	if err != nil {
		return c, err
	}
	override(&c.STFT.NFFT, s.NFFT)
	override(&c.STFT.WinLength, s.WinLength)
	override(&c.STFT.HopLength, s.HopLength)
	override(&c.Mel.Bands, s.Bands)
	override(&c.Mel.FMin, s.FMin)
	override(&c.Mel.FMax, s.FMax)
	override(&c.Power, s.Power)
	override(&c.Log.TopDB, s.TopDB)
	if s.Window != nil {
		c.STFT.Window, err = parseWindow(*s.Window, c.STFT.Window.Symmetric)
	}
	if s.PadMode != nil && err == nil {
		c.STFT.Padding, err = parsePadding(*s.PadMode, c.STFT.Framing)
	}
	return c, cmp.Or(err, c.Validate())
}

func override[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (s Settings) base(audioRate int) (c melspec.Config, err error) {
	rate := 0
	if s.SampleRate != nil {
		rate = cmp.Or(*s.SampleRate, audioRate)
	}
	switch {
	case s.Preset == "" && s.Config != nil:
	case rate == 0:
		c, err = melspec.Preset(s.Preset)
	default:
		c, err = melspec.PresetAt(s.Preset, rate)
	}
	if err == nil && s.Config != nil {
		err = json.Unmarshal(bytes.TrimPrefix(s.Config, []byte("\ufeff")), &c)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("the config is not JSON in UTF-8: at byte %d: %w", syntax.Offset, err)
		}
		if err == nil && s.Preset == "" && (c.STFT.NFFT == 0 || c.Power == 0) {
			err = fmt.Errorf("%w (if the config holds only changes, name the preset that they apply to)", c.Validate())
		}
	}
	c.SampleRate = cmp.Or(rate, c.SampleRate)
	return c, err
}

// windowAliases holds SciPy's other names for the shapes, and Kaldi's.
var windowAliases = map[string]melspec.WindowShape{
	"hanning": melspec.Hann, "han": melspec.Hann, "hamm": melspec.Hamming, "ham": melspec.Hamming,
	"rectangular": melspec.Rectangular, "rect": melspec.Rectangular, "ones": melspec.Rectangular, "box": melspec.Rectangular,
	"triangle": melspec.Triangular, "tri": melspec.Triangular, "gauss": melspec.Gaussian,
	"halfcosine": melspec.Cosine, "sinc": melspec.Lanczos,
}

// parseWindow keeps the symmetry of the preset unless the name ends in
// _symmetric or _periodic.
func parseWindow(text string, symmetric bool) (w melspec.Window, err error) {
	name, parameter, hasParameter := strings.Cut(text, ",")
	name, periodic := strings.CutSuffix(name, "_periodic")
	name, w.Symmetric = strings.CutSuffix(name, "_symmetric")
	w.Symmetric = w.Symmetric || symmetric && !periodic
	w.Shape = cmp.Or(windowAliases[name], melspec.WindowShape(name))
	switch {
	case hasParameter:
		if w.Parameter, err = strconv.ParseFloat(strings.TrimSpace(parameter), 64); err != nil {
			return w, fmt.Errorf("window %q: after the comma must come one number", text)
		}
	case w.Shape == melspec.Tukey:
		w.Parameter = 0.5
	case w.Shape == melspec.Kaiser || w.Shape == melspec.Gaussian:
		return w, fmt.Errorf("window %q needs its parameter, as in %s,14", text, name)
	}
	return w, nil
}

func parsePadding(mode string, framing melspec.Framing) (melspec.Padding, error) {
	switch {
	case framing == melspec.Snipped:
		return "", fmt.Errorf("pad mode %q has no effect on snipped frames, which lie within the clip", mode)
	case mode == "constant":
		return melspec.PadZeros, nil
	case mode == "reflect" || mode == "symmetric" || mode == "edge":
		return melspec.Padding(mode), nil
	default:
		return "", fmt.Errorf("pad mode is %q; it must be constant, reflect, symmetric or edge", mode)
	}
}
