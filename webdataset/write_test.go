package webdataset

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	_ "github.com/melspec-go/melspec/internal/seeded"
)

var awkwardWords = []string{
	"apple", "u.s.a.", "ice cream", "ёлка", "नमस्ते", "__meta__", "..", `a/b\c`, "100%", "<\"'\n>", strings.Repeat("語", 80),
}

func newSample(word string, class, frames, bands int) Sample {
	data := make([]float32, frames*bands)
	for i := range data {
		data[i] = float32(class) - float32(i)/8
	}
	return Sample{
		Key: Key(word, fmt.Sprintf("clip.%d.opus", class)), Class: class, Word: word,
		Spectrogram: melspec.Spectrogram{Data: data, Frames: frames, Bands: bands},
	}
}

func awkwardSamples() (samples []Sample) {
	for class, word := range awkwardWords {
		samples = append(samples, newSample(word, class, 1+30*class, 3))
	}
	return samples
}

func shardOf(t require.TestingT, samples ...Sample) []byte {
	var shard bytes.Buffer
	w := NewWriter(&shard)
	for i := range samples {
		require.NoError(t, w.Write(&samples[i]))
	}
	require.NoError(t, w.Close())
	return shard.Bytes()
}

func save(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), ShardName(0))
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func TestRoundTrip(t *testing.T) {
	want := awkwardSamples()
	assert.Equal(t, want, decodeAll(t, shardOf(t, want...)))
}

func TestPythonReadsOurShards(t *testing.T) {
	python := os.Getenv("MELSPEC_PYTHON")
	if python == "" {
		t.Skip("set MELSPEC_PYTHON to an interpreter that has webdataset and torch")
	}
	want := awkwardSamples()
	cmd := exec.Command(python, "testdata/check_shard.py", save(t, shardOf(t, want...)))
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	require.NoError(t, err)
	var got []Sample
	for line := range bytes.Lines(out) {
		var s Sample
		require.NoError(t, json.Unmarshal(line, &s))
		got = append(got, s)
	}
	assert.Equal(t, want, got)
}

// A job that resumes under a newer build must write the same bytes, so a change
// here, or in archive/tar or archive/zip, has to be noticed.
func TestBytesAreStable(t *testing.T) {
	sum := sha256.Sum256(shardOf(t, awkwardSamples()...))
	assert.Equal(t, "f596bb8cf7804588", fmt.Sprintf("%x", sum[:8]))
}

func TestEncodingApartEqualsWriting(t *testing.T) {
	samples := awkwardSamples()
	var shard bytes.Buffer
	for i := range samples {
		require.NoError(t, new(Encoder).Encode(&shard, &samples[i]))
	}
	require.NoError(t, NewWriter(&shard).Close())
	assert.Equal(t, shardOf(t, samples...), shard.Bytes())
}

func TestWriterRefuses(t *testing.T) {
	var shard bytes.Buffer
	w := NewWriter(&shard)
	good := newSample("a", 0, 2, 2)
	for _, key := range []string{"", "a.b", "/a", "../a", "a/", `..\a`, "__a__/b", "a\x00", "\xff"} {
		bad := good
		bad.Key = key
		assert.ErrorContains(t, w.Write(&bad), "webdataset.Key", key)
	}
	latin1, short := newSample("caf\xe9", 0, 2, 2), good
	short.Spectrogram.Frames++
	assert.ErrorContains(t, w.Write(&latin1), "not UTF-8")
	assert.ErrorContains(t, w.Write(&short), "does not fit")
	assert.Zero(t, shard.Len())
	require.NoError(t, w.Write(&good))
	assert.ErrorContains(t, w.Write(&good), "two adjacent samples")
}

func TestKeysAreValidAndReversible(t *testing.T) {
	text := rapid.OneOf(
		rapid.StringN(1, -1, -1),
		rapid.StringMatching(`[_./%a2E]{1,6}`),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 1, 8), func(b []byte) string { return string(b) }),
	)
	rapid.Check(t, func(t *rapid.T) {
		want := []string{text.Draw(t, "word"), text.Draw(t, "name")}
		key := Key(want[0], want[1])
		require.NoError(t, checkKey(key))
		var got []string
		for part := range strings.SplitSeq(key, "/") {
			plain, err := url.PathUnescape(part)
			require.NoError(t, err)
			got = append(got, plain)
		}
		require.Equal(t, want, got)
	})
}

func BenchmarkWrite(b *testing.B) {
	samples := []Sample{newSample("apple", 0, 32, 128), newSample("zebra", 1, 32, 128)}
	w := NewWriter(io.Discard)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		require.NoError(b, w.Write(&samples[i%2]))
	}
}
