package lhotse

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/npy"
)

// fbankTolerance is float32's rounding, in ln, in a band far below a frame's strongest.
const fbankTolerance = 2e-3

func derivedLines(t testing.TB) map[string]string {
	lines := map[string]string{}
	for line, err := range ReadLines("testdata/derived/cuts.jsonl") {
		require.NoError(t, err)
		c, err := line.Cut()
		require.NoError(t, err)
		lines[c.ID] = string(line.Text)
	}
	return lines
}

func TestDerivedCutsGiveLhotsesFeatures(t *testing.T) {
	t.Chdir("testdata")
	fbank, err := melspec.New(melspec.Lhotse(16000))
	require.NoError(t, err)
	theirs := cutsOf(t, "derived/cuts_feats.jsonl.gz")
	var reader AudioReader
	defer reader.Close()
	for i, c := range cutsOf(t, "derived/cuts.jsonl") {
		t.Run(c.ID, func(t *testing.T) {
			var got, want melspec.Spectrogram
			require.NoError(t, reader.StartContext(t.Context(), c))
			require.NoError(t, fbank.ProcessSource(t.Context(), &got, &reader))
			require.NoError(t, new(FeatureReader).Read(&want, theirs[i]))
			require.Equal(t, want.Frames, got.Frames)

			f := Features{Type: "kaldi-fbank", NumFrames: got.Frames, NumFeatures: got.Bands, FrameShift: 0.01, SamplingRate: 16000}
			if c.Type != PaddingCut {
				assert.InDeltaSlice(t, want.Data, got.Data, fbankTolerance)
				f.Location, theirs[i].Features.RecordingID = theirs[i].Features.Location, theirs[i].recordingID()
				// Lhotse gives the samples' duration here, and the cut's in its batch method.
				assert.InDelta(t, theirs[i].Features.Duration, c.Duration, 0.5/16000)
				theirs[i].Features.Duration = c.Duration
			}
			if c.Type == MixedCut { // where Lhotse's own result fails its validation
				for s := range theirs[i].Supervisions {
					theirs[i].Supervisions[s].Channel = Channels{IDs: []int{0}}
				}
			}
			require.NoError(t, c.SetFeatures(f))
			assert.JSONEq(t, lineOf(t, theirs[i]), lineOf(t, c))
		})
	}
}

func TestResampleWritesLhotsesEntries(t *testing.T) {
	want := cutsOf(t, "testdata/derived/cuts_22050.jsonl.gz")
	for i, c := range cutsOf(t, "testdata/derived/cuts.jsonl") {
		before, copied := lineOf(t, c), *c
		require.NoError(t, c.Resample(22050))
		assert.JSONEq(t, lineOf(t, want[i]), lineOf(t, c))
		assert.Equal(t, before, lineOf(t, &copied), "a copy shares nothing that changed")

		require.NoError(t, c.Resample(22050))
		assert.JSONEq(t, lineOf(t, want[i]), lineOf(t, c), "the same rate adds no transform")
	}
	c := cutsOf(t, "testdata/cuts_feats.jsonl.gz")[0]
	assert.ErrorContains(t, c.Resample(0), "sampling_rate is 0")
	require.NoError(t, c.Resample(8000))
	assert.Nil(t, c.Features)
}

func TestMixesOfStoredFeaturesAreLhotses(t *testing.T) {
	t.Chdir("testdata")
	var reader FeatureReader
	for _, c := range cutsOf(t, "derived/feature_mixes.jsonl") {
		var got, want melspec.Spectrogram
		file, err := os.Open("derived/feature_mix_" + c.ID + ".npy")
		require.NoError(t, err)
		defer file.Close()
		require.NoError(t, npy.ReadFrames(&want, file, 0, 1000))
		require.NoError(t, reader.Read(&got, c))
		require.Equal(t, want.Frames, got.Frames, c.ID)
		assert.InDeltaSlice(t, want.Data, got.Data, 1e-5, c.ID)

		c.mainCut().Features.Type = "kaldi-mfcc"
		if err := c.CheckFeatures(); c.ID == "padded" {
			assert.NoError(t, err, "padding on the right only copies")
		} else {
			assert.ErrorIs(t, err, errors.ErrUnsupported)
		}
	}
}

func TestDerivedAudioIsTheSameInAnyPieces(t *testing.T) {
	t.Chdir("testdata")
	cuts := cutsOf(t, "derived/cuts.jsonl")
	var r AudioReader
	defer r.Close()
	rapid.Check(t, func(t *rapid.T) {
		c := cuts[rapid.IntRange(0, len(cuts)-1).Draw(t, "cut")]
		var want melspec.Audio
		require.NoError(t, c.LoadAudio(&want))
		span, err := r.Start(c)
		require.NoError(t, err)
		require.EqualValues(t, len(want.Samples), span.Length)
		got, stop := []float32{}, rapid.IntRange(0, 2*len(want.Samples)).Draw(t, "stop")
		for piece := make([]float32, rapid.IntRange(1, 3000).Draw(t, "piece")); err == nil && len(got) < stop; {
			require.EqualValues(t, len(want.Samples)-len(got), r.Layout().Length)
			var n int
			n, err = r.Read(piece)
			got = append(got, piece[:n]...)
		}
		require.Contains(t, []error{nil, io.EOF}, err)
		require.Equal(t, want.Samples[:len(got)], got)
	})
}

func TestAudioFiles(t *testing.T) {
	lines := derivedLines(t)
	for id, want := range map[string][]string{
		"faster": {"derived/wide.flac"}, "nested": {"derived/stereo.flac", "derived/wide.flac"}, "silence": nil,
	} {
		c, err := ParseCut([]byte(lines[id]))
		require.NoError(t, err)
		files, err := c.AudioFiles()
		require.NoError(t, err)
		assert.Equal(t, want, files)
		_, err = c.Audio()
		assert.ErrorIs(t, err, errors.ErrUnsupported, "a span would give other samples")
	}
}

func TestDerivedCutsNameTheFault(t *testing.T) {
	lines := derivedLines(t)
	for _, test := range []struct{ id, old, replacement, want string }{
		{"faster", `"Speed"`, `"Tempo"`, `the transform "Tempo" is not supported`},
		{"faster", `1.1}`, `0}`, "the factor of Speed is 0"},
		{"faster", `1.1}`, `1.1, "pitch": true}`, "takes a factor and nothing else"},
		{"faster", `"type": "MonoCut"`, `"type": "MixedCut"`, "keys that a MixedCut cannot have"},
		{"faster", `"start": `, `"feat_value": 0, "start": `, "keys that a MonoCut cannot have"},
		{"down", `"target_sampling_rate": 16000`, `"target_sampling_rate": 8000`, "a Resample gives 8000 Hz"},
		{"down", `48000`, `-1`, "goes from -1 Hz"},
		{"mixed", `"MixedCut"`, `"MixedCut", "transforms": [{"name": "Volume"}]`, `on a MixedCut, the transform "Volume"`},
		{"mixed", `"offset": 0.1`, `"offset": -0.1`, `track "two": offset is -0.1`},
		{"mixed", `"offset": 0.1`, `"offset": 1e6`, "above the limit"},
		{"mixed", `"is_snr_reference": true`, `"snr": 1`, "none is the reference"},
		{"mixed", `"is_snr_reference"`, `"gain"`, `unknown field "gain"`},
		{"mixed", `16000`, `8000`, "it is at 16000 Hz, and the mix at 8000 Hz"},
		{"mixed", `"type": "file"`, `"type": "command"`, `track "one": the audio source type "command"`},
		{"silence", `"sampling_rate": 16000, `, ``, "needs a sampling_rate"},
		{"silence", `"duration": `, `"duration": 9999`, "above the limit"},
	} {
		c, err := edited(t, lines[test.id], test.old, test.replacement)
		if err == nil {
			_, err = c.AudioFiles()
		}
		assert.ErrorContains(t, err, test.want)
	}
	const open, shut = `{"id":"m","type":"MixedCut","tracks":[{"cut":`, `}]}`
	_, err := ParseCut([]byte(strings.Repeat(open, 17) + lines["silence"] + strings.Repeat(shut, 17)))
	assert.ErrorContains(t, err, "a mix inside 16 others")
	c, err := ParseCut([]byte(strings.Repeat(open, 16) + lines["silence"] + strings.Repeat(shut, 16)))
	require.NoError(t, err)
	assert.NoError(t, c.LoadAudio(new(melspec.Audio)))
}
