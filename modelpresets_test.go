package melspec_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/golden"
)

// testdata/make_presets.py stores what each model's own code gives.
func TestGoldenModels(t *testing.T) {
	clips, results := openGolden(t), golden.Open(t, "testdata/presets.npz")
	for _, c := range golden.Cases(t, "testdata/presets.json") {
		t.Run(c.Name, func(t *testing.T) { checkCase(t, c, clips, results) })
	}
}

func TestEachPresetHasAGoldenCase(t *testing.T) {
	cases := slices.Concat(golden.Cases(t, "testdata/golden.json"), golden.Cases(t, "testdata/presets.json"))
	for _, p := range melspec.Presets() {
		require.True(t, slices.ContainsFunc(cases, func(c golden.Case) bool { return c.Name == "preset/"+p.Name }), p.Name)
	}
}
