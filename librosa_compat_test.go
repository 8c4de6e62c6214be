package melspec_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/golden"
	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/npy"
)

// These tests compare with the output of librosa, torchaudio, Kaldi and
// transformers, which testdata/make_golden.py stores. With -v they print each error.

func openGolden(t *testing.T) golden.Archive { return golden.Open(t, "testdata/golden.npz") }

func eachArray(t *testing.T, g golden.Archive, dir string, test func(t *testing.T, name string, want []float32)) {
	entries, err := fs.ReadDir(g, dir)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".npy")
		t.Run(name, func(t *testing.T) { test(t, name, g.Array(t, dir+"/"+name).Data) })
	}
}

func TestGolden(t *testing.T) {
	g := openGolden(t)
	for _, c := range golden.Cases(t, "testdata/golden.json") {
		t.Run(c.Name, func(t *testing.T) { checkCase(t, c, g, g) })
	}
}

func checkCase(t *testing.T, c golden.Case, clips, results golden.Archive) {
	for _, set := range kernel.Available() {
		p, err := melspec.NewOn(set, c.Config(t))
		require.NoError(t, err)
		got, err := p.Process(c.Audio(t, clips))
		require.NoError(t, err)
		t.Logf("%s: %.2g", set, c.Check(t, results, got))
	}
}

// The cut and its features come from Lhotse itself.
func TestLhotsePresetEqualsLhotse(t *testing.T) {
	a := readWAV("testdata/lhotse_cut.wav")
	want, err := npy.ReadFile("testdata/lhotse_cut.npy")
	require.NoError(t, err)
	gap := largestGap(t, want.Data, process(t, preset(t, "lhotse"), a).Data)
	t.Logf("%.2g", gap)
	require.Less(t, gap, golden.LnTolerance)
}

func TestWindowsEqualSciPys(t *testing.T) {
	eachArray(t, openGolden(t), "window", func(t *testing.T, name string, want []float32) {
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
		for i, want := range g.Array(t, "filters").Data {
			require.InDelta(t, want, bank.At(i/257, i%257), 1e-8)
		}
	})
	t.Run("stft", func(t *testing.T) {
		c := melspec.Librosa(16000).STFT
		c.NFFT, c.WinLength, c.HopLength = 300, 200, 400
		stft, err := melspec.NewSTFT(c)
		require.NoError(t, err)
		var got melspec.ComplexSpectrogram
		require.NoError(t, stft.Complex(&got, g.Array(t, "noise").Data))
		want := g.Array(t, "stft")
		require.Equal(t, want.Shape, []int{got.Frames, 2 * got.Bins})
		var parts []float32
		for _, z := range got.Data {
			parts = append(parts, real(z), imag(z))
		}
		require.Less(t, largestGap(t, want.Data, parts), golden.LinearTolerance*float64(slices.Max(want.Data)))
	})
	t.Run("dB", func(t *testing.T) {
		word := g.Array(t, "word").Data
		got := make([]float32, len(word))
		require.NoError(t, melspec.AmplitudeToDB(got, word, melspec.DBOptions{RefPeak: true, TopDB: 60}))
		require.Less(t, largestGap(t, g.Array(t, "amplitude_to_db").Data, got), 1e-4)
		require.NoError(t, melspec.PowerToDB(got, word, melspec.DBOptions{Ref: 0.1, TopDB: 80}))
		require.Less(t, largestGap(t, g.Array(t, "power_to_db").Data, got), 1e-4)
	})
}
