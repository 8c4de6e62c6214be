package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
)

// cutShort takes so many samples off the end of a 16-bit mono WAV file.
func cutShort(t *testing.T, path string, samples int) {
	require.NoError(t, os.Truncate(path, int64(len(get(t, path))-2*samples)))
}

func TestJobsCountMendedClipsAndSalvageTheRestWhenAsked(t *testing.T) {
	for _, line := range smallJobs {
		t.Run(line, func(t *testing.T) {
			t.Chdir(t.TempDir())
			manifest := ""
			for name, lost := range map[string]int{"whole": 0, "nicked": 100, "halved": 4000} {
				path := "in/word/" + name + ".wav"
				putNoise(t, path, 8000, 8000, 1)
				cutShort(t, path, lost)
				manifest += cutLine(name, path, 8000, 0, 1)
			}
			put(t, "in.jsonl", manifest)
			o := fail(t, 1, line, "warning: mended", "nicked.wav", "halved.wav", "--salvage", "left out 1 of 3")
			assert.Contains(t, o.out, "mended 1 damaged clip")
			assert.Contains(t, fail(t, 0, line+" --salvage", "warning: mended", "halved.wav").out, "damaged clip")
			succeed(t, "clean out")
			assert.Contains(t, fail(t, 0, line+" --salvage").out, "mended 2 damaged clips")
		})
	}
}

func TestOneFileIsSalvagedWhenAsked(t *testing.T) {
	t.Chdir(t.TempDir())
	putNoise(t, "a.wav", 8000, 8000, 1)
	cutShort(t, "a.wav", 4000)
	for _, line := range []string{"extract a.wav -o a.npy", "plot a.wav -o a.png"} {
		fail(t, 1, line, "a.wav", "--salvage")
		fail(t, 0, line+" --salvage", "warning: mended a.wav")
	}
	var salvaged melspec.Audio
	_, err := audiofile.Options{Salvage: true}.LoadInto(t.Context(), &salvaged, "a.wav")
	require.NoError(t, err)
	assertSame(t, asNpy(t, process(t, melspec.Librosa(22050), salvaged), true), get(t, "a.npy"), "the features")
}
