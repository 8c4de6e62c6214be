package lhotse

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/lilcom"
	"github.com/melspec-go/melspec/internal/rawfloat"
	"github.com/melspec-go/melspec/npy"
)

func spectrogramOf(t testing.TB, path string) *melspec.Spectrogram {
	a, err := npy.ReadFile(path)
	require.NoError(t, err)
	s, err := a.Spectrogram()
	require.NoError(t, err)
	return s
}

func TestReadEqualsLhotse(t *testing.T) {
	t.Chdir("testdata")
	var want map[string]string
	require.NoError(t, json.Unmarshal([]byte(textOf(t, "loaded_sha256.json")), &want))
	got := map[string]string{}
	var r FeatureReader
	var s melspec.Spectrogram
	for _, c := range slices.Concat(cutsOf(t, "cuts_feats.jsonl.gz"), cutsOf(t, "cuts_sliced.jsonl")) {
		require.NoError(t, r.Read(&s, c))
		assert.Equal(t, [2]int{len(s.Data) / 80, 80}, [2]int{s.Frames, s.Bands})
		got[c.ID] = fmt.Sprintf("%x", sha256.Sum256(rawfloat.Bytes(s.Data)))
	}
	assert.Equal(t, want, got)

	require.NoError(t, r.Read(&s, cutsOf(t, "cuts_npy.jsonl")[0]))
	assert.Equal(t, spectrogramOf(t, "feats_npy/rec/rec2-a.npy"), &s)
}

func compress(w *ChunkWriter, dst io.Writer, s *melspec.Spectrogram) (ChunkSizes, error) {
	w.Reset(dst)
	if err := w.Write(s); err != nil {
		return ChunkSizes{}, err
	}
	return w.Finish()
}

func TestArchiveEqualsLhotses(t *testing.T) {
	theirs := cutsOf(t, "testdata/cuts_feats.jsonl.gz")
	bounds, err := appendChunkBounds(nil, theirs[1].Features.StorageKey)
	require.NoError(t, err)

	s := spectrogramOf(t, "testdata/rec1-b.uncompressed.npy")
	var file bytes.Buffer
	sizes, err := compress(new(ChunkWriter), &file, s)
	require.NoError(t, err)
	assert.Equal(t, textOf(t, "testdata/feats.lca")[bounds[0]:bounds[1]], file.String())

	location := sizes.At("feats.lca", bounds[0])
	c := cutsOf(t, "testdata/cuts.jsonl")[1]
	f := Features{Type: "kaldi-fbank", NumFrames: s.Frames - 1, NumFeatures: s.Bands, FrameShift: 0.01, SamplingRate: 16000, Location: location}
	require.ErrorContains(t, c.SetFeatures(f), "requires 81")
	assert.Nil(t, c.Features)
	f.NumFrames++
	require.NoError(t, c.SetFeatures(f))
	theirs[1].Features.RecordingID = "rec1" // which only Lhotse's batch method fills in
	assert.Equal(t, theirs[1], c)
}

func TestWriteNumpyEqualsLhotses(t *testing.T) {
	want, source := cutsOf(t, "testdata/cuts_npy.jsonl")[0], "testdata/feats_npy/rec/rec2-a.npy"
	s, file := spectrogramOf(t, source), textOf(t, source)
	t.Chdir(t.TempDir())
	location, err := WriteNumpy("feats_npy", want.ID, s)
	require.NoError(t, err)
	assert.Equal(t, want.Features.Location, location)
	assert.Equal(t, file, textOf(t, location.file()))
}

const rampFrames = 1203

// storedRamp stores, in each way, two bands that both hold the frame's number.
func storedRamp(t testing.TB) map[string]Location {
	s := &melspec.Spectrogram{Frames: rampFrames, Bands: 2}
	for i := range 2 * rampFrames {
		s.Data = append(s.Data, float32(i/2))
	}
	file := bytes.NewBufferString("earlier")
	sizes, err := compress(new(ChunkWriter), file, s)
	require.NoError(t, err)
	chunky := sizes.At(save(t, "feats.lca", file.String()), int64(len("earlier")))

	numpy, err := WriteNumpy(t.TempDir(), "../Ramp", s)
	require.NoError(t, err)
	blob, err := new(lilcom.Encoder).Append(nil, s.Data, tickPower, s.Frames, s.Bands)
	require.NoError(t, err)
	single := Location{LilcomFiles, filepath.Dir(save(t, "ramp.llc", string(blob))), "ramp.llc"}
	return map[string]Location{LilcomChunky: chunky, NumpyFiles: numpy, LilcomFiles: single}
}

func rampCut(l Location, from, count int) *Cut {
	return &Cut{
		ID: "ramp", Type: MonoCut, Start: 1 + float64(from)/100, Duration: float64(count) / 100, Channel: Channels{IDs: []int{0}},
		Features: &Features{
			NumFrames: rampFrames, NumFeatures: 2, FrameShift: 0.01, SamplingRate: 16000,
			Start: 1, Duration: rampFrames / 100.0, Location: l,
		},
	}
}

func TestNarrowerCuts(t *testing.T) {
	var r FeatureReader
	var s melspec.Spectrogram
	edges := []int{0, 1, 499, 500, 501, 1000, rampFrames - 1, rampFrames, rampFrames + 1, rampFrames + 2, 2000}
	for storage, location := range storedRamp(t) {
		for i, from := range edges {
			for _, to := range edges[i+1:] {
				err := r.Read(&s, rampCut(location, from, to-from))
				if from >= rampFrames || to > rampFrames+1 {
					require.ErrorContains(t, err, "are stored", "%s %d to %d", storage, from, to)
					continue
				}
				require.NoError(t, err)
				var want []float32
				for i := 2 * from; i < 2*to; i++ {
					want = append(want, float32(min(i/2, rampFrames-1)))
				}
				require.Equal(t, to-from, s.Frames)
				require.InDeltaSlice(t, want, s.Data, 1.0/64+1e-3) // float32 steps are 1e-4 here
			}
		}
	}
}

func TestOnlyNeededChunksAreDecoded(t *testing.T) {
	location := storedRamp(t)[LilcomChunky]
	bounds, err := appendChunkBounds(nil, location.StorageKey)
	require.NoError(t, err)
	file := []byte(textOf(t, location.StoragePath))
	clear(file[:bounds[1]])
	require.NoError(t, os.WriteFile(location.StoragePath, file[:bounds[2]], 0o644))

	var r FeatureReader
	var s melspec.Spectrogram
	assert.NoError(t, r.Read(&s, rampCut(location, 500, 500)))
	assert.ErrorContains(t, r.Read(&s, rampCut(location, 499, 2)), "not a lilcom blob")
	assert.ErrorContains(t, r.Read(&s, rampCut(location, 999, 2)), "cut short")
}

func TestReadNamesTheFault(t *testing.T) {
	for _, location := range storedRamp(t) {
		for want, spoil := range map[string]func(*Cut){
			"no features":         func(c *Cut) { c.Features = nil },
			"before its features": func(c *Cut) { c.Start -= 0.002 },
			"manifest's 3":        func(c *Cut) { c.Features.NumFeatures = 3 },
			"above the limit":     func(c *Cut) { c.Duration = 1e7 },
			`"lilcom_hdf5"`:       func(c *Cut) { c.Features.StorageType = "lilcom_hdf5" },
			"not a regular file":  func(c *Cut) { c.Features.StoragePath, c.Features.StorageKey = ".", "." },
		} {
			c := rampCut(location, 0, 10)
			spoil(c)
			assert.ErrorContains(t, new(FeatureReader).Read(new(melspec.Spectrogram), c), want)
		}
	}
	for _, key := range []string{"", "5", "0,-1", "0,x", "9223372036854775807,1"} {
		_, err := appendChunkBounds(nil, key)
		assert.ErrorContains(t, err, "storage_key")
	}
}

func TestChunkWriterRefuses(t *testing.T) {
	var w ChunkWriter
	_, err := compress(&w, io.Discard, &melspec.Spectrogram{Bands: 2})
	assert.ErrorContains(t, err, "no frames")
	for want, data := range map[string][]float32{
		"does not fit":           {1},
		"frame 1, band 1 is NaN": {0, float32(math.NaN())},
		"use numpy_files":        {1e9, 0},
	} {
		w.Reset(io.Discard)
		require.NoError(t, w.Write(&melspec.Spectrogram{Data: []float32{1, 2}, Frames: 1, Bands: 2}))
		assert.ErrorContains(t, w.Write(&melspec.Spectrogram{Data: data, Frames: 1, Bands: 2}), want)
	}
	assert.ErrorContains(t, w.Write(&melspec.Spectrogram{Data: []float32{1}, Frames: 1, Bands: 1}), "has 1 bands")
}

func TestNumpyKeysAreSafeAndDistinct(t *testing.T) {
	owners := map[string]string{}
	check := func(t require.TestingT, id string) {
		key := NumpyLocation("out", id).StorageKey
		require.Regexp(t, `^[a-z0-9_+-]{1,4}/[a-z0-9_+-]{1,200}\.npy$`, key)
		require.NotRegexp(t, `(^|/)(con|prn|aux|nul|com\d|lpt\d)[/.]`, key)
		if owner, taken := owners[key]; taken {
			require.Equal(t, owner, id)
		}
		owners[key] = id
	}
	long := strings.Repeat("x", 300)
	for _, id := range []string{
		"", "a", "A", "..", "../a", "/a", `C:\a`, "a/b", "a_b", "a.b", "\u00e9", "e\u0301", "\u212a", "k",
		"nul", "com1", "concert", long, long + "x", long[:maxStem],
	} {
		check(t, id)
		check(t, strings.TrimSuffix(filepath.Base(NumpyLocation("out", id).StorageKey), ".npy"))
	}
	rapid.Check(t, func(t *rapid.T) { check(t, rapid.String().Draw(t, "id")) })
}

func FuzzReadFrames(f *testing.F) {
	for storage, l := range storedRamp(f) {
		f.Add(storage, l.StorageKey, []byte(textOf(f, l.file())), uint16(490), uint16(20))
	}
	f.Fuzz(func(t *testing.T, storage, key string, file []byte, from, count uint16) {
		features := rampCut(Location{StorageType: storage, StorageKey: key}, 0, 1).Features
		section := io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))
		var s melspec.Spectrogram
		if new(FeatureReader).readFrames(&s, section, features, int(from), int(from)+int(count)) == nil {
			require.Len(t, s.Data, 2*int(count))
		}
	})
}

func BenchmarkFeatures(b *testing.B) {
	b.Chdir("testdata")
	c := cutsOf(b, "cuts_feats.jsonl.gz")[3]
	var r FeatureReader
	var s melspec.Spectrogram
	require.NoError(b, r.Read(&s, c))
	var w ChunkWriter
	run := func(name string, one func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, one())
			}
			b.ReportMetric(float64(b.N)*float64(len(s.Data))/b.Elapsed().Seconds()/1e6, "Mvalues/s")
		})
	}
	run("read", func() error { return r.Read(&s, c) })
	run("compress", func() error { _, err := compress(&w, io.Discard, &s); return err })
}
