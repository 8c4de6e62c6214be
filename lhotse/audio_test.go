package lhotse_test

import (
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	_ "github.com/melspec-go/melspec/internal/seeded"
	"github.com/melspec-go/melspec/lhotse"
)

// rampCut is a cut of a stereo file of 1 s at 100 Hz, whose second channel
// counts from 0 in steps of 1/128.
func rampCut(t *testing.T, start, duration float64) *lhotse.Cut {
	a := melspec.Audio{SampleRate: 100, Channels: 2}
	for i := range 100 {
		a.Samples = append(a.Samples, -0.5, float32(i)/128)
	}
	path := filepath.Join(t.TempDir(), "ramp.wav")
	require.NoError(t, audiofile.Save(path, a))
	return &lhotse.Cut{
		ID: "ramp", Type: lhotse.MultiCut, Start: start, Duration: duration, Channel: lhotse.Channels{IDs: []int{9, 7}},
		Recording: &lhotse.Recording{
			ID: "r", SamplingRate: 100, NumSamples: 100, Duration: 1,
			Sources: []lhotse.AudioSource{{Type: "file", Channels: []int{3, 7}, Source: path}, {Type: "file", Channels: []int{9}}},
		},
	}
}

func TestLoadAudioGivesTheFirstChannelsOwnSamples(t *testing.T) {
	var a melspec.Audio
	require.NoError(t, rampCut(t, 0.1, 0.03).LoadAudio(&a))
	assert.Equal(t, melspec.Audio{Samples: []float32{10. / 128, 11. / 128, 12. / 128}, SampleRate: 100, Channels: 1}, a)

	require.NoError(t, rampCut(t, 0.97, 0.05).LoadAudio(&a))
	assert.Equal(t, []float32{97. / 128, 98. / 128, 99. / 128, 98. / 128, 97. / 128}, a.Samples)
}

func TestLoadAudioRefuses(t *testing.T) {
	otherRate, folder := rampCut(t, 0, 1), rampCut(t, 0, 1)
	otherRate.Recording.SamplingRate = 200
	folder.Recording.Sources[0].Source = t.TempDir()
	for want, c := range map[string]*lhotse.Cut{
		"has only 100 of the cut's 151 samples":    rampCut(t, 0, 1.51),
		"of the cut's 10000000000 samples":         rampCut(t, 0, 1e8),
		"range is outside the audio":               rampCut(t, 2, 0.1),
		"is at 100 Hz, but the manifest gives 200": otherRate,
		"is not a regular file":                    folder,
	} {
		a := melspec.Audio{Samples: []float32{1}}
		err := c.LoadAudio(&a)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, `cut "ramp"`)
		assert.Empty(t, a.Samples)
	}
}

func TestAudioReaderGivesTheSameSamplesInAnyPieces(t *testing.T) {
	cut := rampCut(t, 0, 1)
	var r lhotse.AudioReader
	defer r.Close()
	rapid.Check(t, func(t *rapid.T) {
		start, length := rapid.IntRange(0, 99).Draw(t, "start"), rapid.IntRange(1, 160).Draw(t, "length")
		cut.Start, cut.Duration = float64(start)/100, float64(length)/100
		_, err := r.Start(cut)
		require.NoError(t, err)
		var want, got []float32
		for i := start; i < 100; i++ {
			want = append(want, float32(i)/128)
		}
		for i, step := 99, -1; len(want) < length; want = append(want, float32(i)/128) { // back and forth
			if i+step < start || i+step > 99 {
				step = -step
			}
			i = min(max(i+step, start), 99)
		}
		for piece := make([]float32, rapid.IntRange(1, 40).Draw(t, "piece")); err == nil; {
			var n int
			n, err = r.Read(piece)
			got = append(got, piece[:n]...)
		}
		if start+length > 150 {
			require.ErrorContains(t, err, "has only")
			return
		}
		require.Equal(t, io.EOF, err)
		require.Equal(t, want[:length], got)
	})
}
