package melspec_test

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/npy"
)

// These tests compare with the output of librosa, torchaudio, Kaldi and
// transformers, which testdata/make_golden.py stores. With -v they print each error.

// The tolerances are a few times the error of the references' own float32.
const (
	dbTolerance     = 0.005 // within dbRange of the clip's peak
	dbRange         = 80
	lnTolerance     = 2e-3
	linearTolerance = 1e-5 // of the clip's peak

	// The Kaiser filter is a fit to soxr, and not soxr itself.
	downsampledTolerance = 0.1
	edgeTolerance        = 0.5 // in the first and last edgeFrames
	edgeFrames           = 3
	upsampledTolerance   = 0.25
)

type goldenCase struct {
	Name, Input, Preset, Unit string
	InputRate                 int `json:"input_rate"`
	Rate                      int
	Changes                   json.RawMessage
}

type golden struct{ fs.FS }

func openGolden(t *testing.T) golden {
	archive, err := zip.OpenReader("testdata/golden.npz")
	require.NoError(t, err)
	t.Cleanup(func() { archive.Close() })
	return golden{archive}
}

func (g golden) array(t *testing.T, name string) npy.Array {
	file, err := g.Open(name + ".npy")
	require.NoError(t, err)
	defer file.Close()
	a, err := npy.Read(file)
	require.NoError(t, err)
	return a
}

func (g golden) each(t *testing.T, dir string, test func(t *testing.T, name string, want []float32)) {
	entries, err := fs.ReadDir(g, dir)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".npy")
		t.Run(name, func(t *testing.T) { test(t, name, g.array(t, dir+"/"+name).Data) })
	}
}

func TestGolden(t *testing.T) {
	g := openGolden(t)
	for _, c := range readCases("testdata/golden.json") {
		t.Run(c.Name, func(t *testing.T) { c.check(t, g, g) })
	}
}

func (c goldenCase) check(t *testing.T, clips, results golden) {
	config, err := melspec.PresetAt(c.Preset, c.Rate)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(c.Changes, &config))
	input, want := clips.array(t, c.Input), results.array(t, c.Name)
	for _, set := range kernel.Available() {
		p, err := melspec.NewOn(set, config)
		require.NoError(t, err)
		got, err := p.Process(melspec.Audio{Samples: input.Data, SampleRate: c.InputRate, Channels: input.Shape[1]})
		require.NoError(t, err)
		require.Equal(t, want.Shape, []int{got.Frames, got.Bands})
		t.Logf("%s: %.2g", set, compare(t, c.Unit, config, want.Data, got))
	}
}

// compare checks each value against the tolerance for its unit, and returns
// the largest error.
func compare(t *testing.T, unit string, c melspec.Config, want []float32, got *melspec.Spectrogram) (worst float64) {
	scale, peak := cmp.Or(c.Rescale.Scale, 1), float64(slices.Max(want))
	plainDB := unit != "ln" && unit != "linear" && c.Cepstrum.Coefficients == 0 && c.Deltas.Order == 0
	// Far below the peak, float32 is rounding noise in the references too. Both sides are
	// raised to that level, so a value there must still be as low as theirs, and finite.
	floor := math.Inf(-1)
	if plainDB {
		floor = peak - dbRange*scale
	}
	for i, w := range want {
		tolerance := map[string]float64{
			"db": dbTolerance * scale, "ln": lnTolerance * scale, "linear": linearTolerance * peak,
			"downsampled": downsampledTolerance, "upsampled": upsampledTolerance,
		}[unit]
		frame := i / got.Bands
		if unit == "downsampled" && (frame < edgeFrames || frame >= got.Frames-edgeFrames) {
			tolerance = edgeTolerance
		}
		gap := math.Abs(max(float64(got.Data[i]), floor) - max(float64(w), floor))
		if !(gap <= tolerance) || math.IsInf(float64(got.Data[i]), 0) {
			t.Fatalf("frame %d, band %d: got %g, want %g within %g", frame, i%got.Bands, got.Data[i], w, tolerance)
		}
		worst = max(worst, gap)
	}
	if unit == "linear" {
		return worst / peak
	}
	return worst
}

// The cut and its features come from Lhotse itself.
func TestLhotsePresetEqualsLhotse(t *testing.T) {
	a := readWAV("testdata/lhotse_cut.wav")
	want, err := npy.ReadFile("testdata/lhotse_cut.npy")
	require.NoError(t, err)
	gap := largestGap(t, want.Data, process(t, preset(t, "lhotse"), a).Data)
	t.Logf("%.2g", gap)
	require.Less(t, gap, lnTolerance)
}

func TestWindowsEqualSciPys(t *testing.T) {
	openGolden(t).each(t, "window", func(t *testing.T, name string, want []float32) {
		var w melspec.Window
		fields, _ := fmt.Sscan(name, &w.Shape, &w.Parameter)
		require.Positive(t, fields)
		var got []float64
		for _, w.Symmetric = range []bool{false, true} {
			for _, n := range []int{1, 16, 17} {
				values, err := w.Coefficients(n)
				require.NoError(t, err)
				got = append(got, values...)
			}
		}
		require.InDeltaSlice(t, want, got, 1e-7)
	})
}

func TestStagesEqualLibrosas(t *testing.T) {
	g := openGolden(t)
	t.Run("filters", func(t *testing.T) {
		bank, err := melspec.NewMelBank(22050, 512, melspec.MelConfig{Bands: 40, Scale: melspec.ScaleSlaney, AreaNorm: true})
		require.NoError(t, err)
		for i, want := range g.array(t, "filters").Data {
			require.InDelta(t, want, bank.At(i/257, i%257), 1e-8)
		}
	})
	t.Run("stft", func(t *testing.T) {
		c := melspec.Librosa(16000).STFT
		c.NFFT, c.WinLength, c.HopLength = 300, 200, 400
		stft, err := melspec.NewSTFT(c)
		require.NoError(t, err)
		var got melspec.ComplexSpectrogram
		require.NoError(t, stft.Complex(&got, g.array(t, "noise").Data))
		want := g.array(t, "stft")
		require.Equal(t, want.Shape, []int{got.Frames, 2 * got.Bins})
		var parts []float32
		for _, z := range got.Data {
			parts = append(parts, real(z), imag(z))
		}
		require.Less(t, largestGap(t, want.Data, parts), linearTolerance*float64(slices.Max(want.Data)))
	})
	t.Run("dB", func(t *testing.T) {
		word := g.array(t, "word").Data
		got := make([]float32, len(word))
		require.NoError(t, melspec.AmplitudeToDB(got, word, melspec.DBOptions{RefPeak: true, TopDB: 60}))
		require.Less(t, largestGap(t, g.array(t, "amplitude_to_db").Data, got), 1e-4)
		require.NoError(t, melspec.PowerToDB(got, word, melspec.DBOptions{Ref: 0.1, TopDB: 80}))
		require.Less(t, largestGap(t, g.array(t, "power_to_db").Data, got), 1e-4)
	})
}
