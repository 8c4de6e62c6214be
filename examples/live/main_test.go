package main

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestFramesDoNotDependOnHowBytesArrive(t *testing.T) {
	wav, err := os.ReadFile("../../testdata/speech.wav")
	require.NoError(t, err)
	pcm := wav[44:]

	var whole, trickled strings.Builder
	require.NoError(t, run(&whole, bytes.NewReader(pcm), "simli", 16000, 1))
	require.Equal(t, 1+len(pcm)/2/200, strings.Count(whole.String(), "\n"))
	require.Contains(t, whole.String(), "\n0.0125 [")
	odd := io.MultiReader(bytes.NewReader(pcm[:333]), iotest.OneByteReader(bytes.NewReader(pcm[333:])))
	require.NoError(t, run(&trickled, odd, "simli", 16000, 1))
	require.Equal(t, whole.String(), trickled.String())

	require.ErrorIs(t, run(io.Discard, bytes.NewReader(pcm[:333]), "simli", 16000, 1), io.ErrUnexpectedEOF)
}
