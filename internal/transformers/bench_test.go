package transformers

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
)

// BenchmarkCall times 10 s through each class. Its tests are in package pretrained.
func BenchmarkCall(b *testing.B) {
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		b.Run(strings.TrimSuffix(class, "FeatureExtractor"), func(b *testing.B) {
			e, err := New([]byte(`{"`+TypeKey+`": "`+class+`"}`), []byte("{}"))
			require.NoError(b, err)
			plan, err := e.Plan([][]float32{kerneltest.Noise(1, 10*e.config.SampleRate)})
			require.NoError(b, err)
			buffers := make([][]byte, len(plan.Shapes))
			for i := range buffers {
				buffers[i] = make([]byte, plan.Bytes(i))
			}
			drawn := make([]int, len(plan.Draws))
			for i, r := range plan.Draws {
				drawn[i] = r.Lo
			}
			for b.Loop() {
				require.NoError(b, plan.Run(buffers, drawn))
			}
		})
	}
}
