package melspec_test

import (
	"archive/zip"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
)

func readCases(path string) []goldenCase {
	var manifest struct{ Cases []goldenCase }
	if err := json.Unmarshal(must(os.ReadFile(path)), &manifest); err != nil {
		panic(err)
	}
	return manifest.Cases
}

// testdata/make_presets.py stores what each model's own code gives.
func TestGoldenModels(t *testing.T) {
	clips, results := openGolden(t), must(zip.OpenReader("testdata/presets.npz"))
	defer results.Close()
	for _, c := range readCases("testdata/presets.json") {
		t.Run(c.Name, func(t *testing.T) { c.check(t, clips, golden{results}) })
	}
}

func TestEachPresetHasAGoldenCase(t *testing.T) {
	cases := slices.Concat(readCases("testdata/golden.json"), readCases("testdata/presets.json"))
	for _, p := range melspec.Presets() {
		require.True(t, slices.ContainsFunc(cases, func(c goldenCase) bool { return c.Name == "preset/"+p.Name }), p.Name)
	}
}
