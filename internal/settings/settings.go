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

// Settings holds what [Parse] reads, under the keywords in the comments. A nil
// field changes nothing, and each of the others changes only what it names, but
// torchaudio's presets keep its rule that the hop is half the window.
type Settings struct {
	Preset string
	// Config is a Config in JSON: changes to Preset or, without one, the whole.
	Config json.RawMessage

	SampleRate *int     // sr; 0 for the audio's own
	NFFT       *int     // n_fft
	WinLength  *int     // win_length
	HopLength  *int     // hop_length
	Window     *string  // window: SciPy's name, then any parameter after a comma
	PadMode    *string  // pad_mode
	Bands      *int     // n_mels
	FMin       *float64 // fmin
	FMax       *float64 // fmax
	Power      *float64 // power
	TopDB      *float64 // top_db

	windowValues []float64 // window, as an array
	derivedHop   bool      // hop_length=None
	center, htk  *bool
	norm         *string // "" for None, here and below
	melNorm      *string
	log          *string
	ref, amin    *float64
	refPeak      bool // ref="max"
	coefficients *int // n_mfcc
	lifter       *float64
	melMajor     *bool // layout
	streamable   bool
}

// FollowsAudio reports whether the Config depends on the audio's rate.
func (s Settings) FollowsAudio() bool { return s.SampleRate != nil && *s.SampleRate == 0 }

// Resolve returns the valid Config for audio at audioRate.
func (s Settings) Resolve(audioRate int) (melspec.Config, error) {
	c, err := s.base(audioRate)
	if err != nil {
		return c, err
	}
	override(&c.Power, s.Power)
	override(&c.Cepstrum.Coefficients, s.coefficients)
	if err := cmp.Or(s.applySTFT(&c.STFT), s.applyMel(&c), s.applyLog(&c.Log), s.applyLifter(&c.Cepstrum)); err != nil {
		return c, err
	}
	if s.streamable {
		c = c.Streamable()
	}
	return c, c.Validate()
}

// ResolveAny is Resolve before there is audio, so that bad settings fail at once.
// If they follow the audio, it gives the Config at some rate that suits them.
func (s Settings) ResolveAny() (melspec.Config, error) {
	c, err := s.Resolve(0)
	if err != nil && s.FollowsAudio() { // a limit such as fmax may not suit the preset's own rate
		for _, rate := range []int{8000, 16000, 22050, 24000, 44100, 48000, 96000, 192000, melspec.MaxSampleRate} {
			if other, err := s.Resolve(rate); err == nil {
				return other, nil
			}
		}
	}
	return c, err
}

// Stated returns the fields that s.Config gives, with the rest zero.
func (s Settings) Stated() (c melspec.Config) {
	_ = json.Unmarshal(s.configText(), &c) // Resolve reports a bad one
	return c
}

func (s Settings) configText() []byte { return bytes.TrimPrefix(s.Config, []byte("\ufeff")) }

// LayoutName returns the name of an order of axes.
func LayoutName(melMajor bool) string {
	if melMajor {
		return "mel-major"
	}
	return "time-major"
}

// SetLayout takes a name from [LayoutName].
func (s *Settings) SetLayout(name string) error {
	if s.melMajor = new(name == LayoutName(true)); name != LayoutName(*s.melMajor) {
		return fmt.Errorf("layout is %q; it must be time-major or mel-major", name)
	}
	return nil
}

// MelMajor reports whether results are to be bands × frames: the layout that was
// asked for, or else the preset's, or else librosa's.
func (s Settings) MelMajor() bool {
	if s.melMajor != nil {
		return *s.melMajor
	}
	preset, err := melspec.LookupPreset(s.Preset)
	return err != nil || preset.MelMajor
}

func (s Settings) applySTFT(c *melspec.STFTConfig) (err error) {
	override(&c.NFFT, s.NFFT)
	override(&c.WinLength, s.WinLength)
	override(&c.HopLength, s.HopLength)
	window := cmp.Or(c.WinLength, c.NFFT)
	if strings.HasPrefix(s.Preset, "torchaudio") {
		resized := s.NFFT != nil || s.WinLength != nil
		if s.derivedHop || resized && s.HopLength == nil && s.Stated().STFT.HopLength == 0 {
			c.HopLength = window / 2
		}
	} else if s.derivedHop {
		c.HopLength = window / 4
	}
	if s.center != nil && *s.center {
		c.Framing, c.Padding = melspec.Centered, cmp.Or(c.Padding, melspec.PadZeros)
	}
	// librosa's callers often give a pad mode along with center=False, so it is
	// read before the framing changes.
	if s.PadMode != nil {
		c.Padding, err = parsePadding(*s.PadMode, c.Framing)
	}
	if s.center != nil && !*s.center {
		c.Framing = melspec.Snipped
	}
	if s.windowValues != nil {
		c.Window = melspec.Window{Values: s.windowValues}
	}
	if s.Window != nil && err == nil {
		c.Window, err = parseWindow(*s.Window, c.Window.Symmetric)
	}
	return err
}

func (s Settings) applyMel(c *melspec.Config) error {
	override(&c.Mel.Bands, s.Bands)
	override(&c.Mel.FMin, s.FMin)
	override(&c.Mel.FMax, s.FMax)
	if s.htk != nil {
		if c.Mel.Scale = melspec.ScaleSlaney; *s.htk {
			c.Mel.Scale = melspec.ScaleHTK
		}
	}
	keyword, norm := "mel_norm", s.melNorm
	switch {
	case s.norm == nil:
	case c.Cepstrum.Coefficients > 0: // librosa's mfcc gives the name to the DCT's norm
		if *s.norm != "" && *s.norm != "ortho" {
			return fmt.Errorf(`norm is %q; for MFCC it must be "ortho" or None, and the filters' is mel_norm`, *s.norm)
		}
		c.Cepstrum.Unscaled = *s.norm == ""
	case norm != nil:
		return errors.New("norm and mel_norm are the same setting, except for MFCC; give one")
	default:
		keyword, norm = "norm", s.norm
	}
	if norm != nil {
		if *norm != "" && *norm != "slaney" {
			return fmt.Errorf(`%s is %q; it must be "slaney" or None`, keyword, *norm)
		}
		c.Mel.AreaNorm = *norm != ""
	}
	return nil
}

func (s Settings) applyLog(c *melspec.LogConfig) error {
	switch {
	case s.log == nil || melspec.LogUnit(*s.log) == c.Unit:
	case *s.log == "":
		*c = melspec.LogConfig{}
	case melspec.LogUnit(*s.log) == melspec.AmplitudeDB: // the floors are those of amplitude_to_db and power_to_db
		c.Unit, c.Floor, c.Offset = melspec.AmplitudeDB, 1e-5, 0
	default:
		c.Unit, c.Floor, c.Offset = melspec.LogUnit(*s.log), 1e-10, 0
	}
	override(&c.TopDB, s.TopDB)
	override(&c.Floor, s.amin)
	if s.refPeak {
		c.Ref, c.RefPeak = 0, true
	}
	if s.ref != nil {
		if *s.ref <= 0 { // which Config would take for 1
			return fmt.Errorf("ref is %g; it must be above 0", *s.ref)
		}
		c.Ref, c.RefPeak = *s.ref, false
	}
	return nil
}

func (s Settings) applyLifter(c *melspec.CepstrumConfig) error {
	if s.lifter == nil {
		return nil
	}
	if c.Coefficients == 0 {
		return errors.New("lifter needs MFCC; give n_mfcc")
	}
	if c.Lifter == 0 { // no preset's way to keep, so librosa's
		c.LifterStart = 1
	}
	c.Lifter = *s.lifter
	return nil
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
		err = json.Unmarshal(s.configText(), &c)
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
