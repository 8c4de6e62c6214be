package lhotse_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/lhotse"
)

func TestChunkWriterGivesTheSameBytesFromAnyPieces(t *testing.T) {
	const bands = 3
	var w lhotse.ChunkWriter
	rapid.Check(t, func(t *rapid.T) {
		frames := rapid.OneOf(rapid.IntRange(1, 1600), rapid.SampledFrom([]int{500, 1000})).Draw(t, "frames")
		s := &melspec.Spectrogram{Data: make([]float32, frames*bands), Frames: frames, Bands: bands}
		for i := range s.Data {
			s.Data[i] = float32(9 * math.Sin(float64(i*i)))
		}
		var want, got bytes.Buffer
		w.Reset(&want)
		require.NoError(t, w.Write(s))
		atOnce, err := w.Finish()
		require.NoError(t, err)

		w.Reset(&got)
		for piece := range slices.Chunk(s.Data, bands*rapid.IntRange(1, 1200).Draw(t, "piece")) {
			require.NoError(t, w.Write(&melspec.Spectrogram{Data: piece, Frames: len(piece) / bands, Bands: bands}))
		}
		sizes, err := w.Finish()
		require.NoError(t, err)
		require.Equal(t, atOnce, sizes)
		require.Equal(t, want.Bytes(), got.Bytes())
	})
}
