package audiofile

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// golden is what librosa read from a file; testdata/generate.py writes it.
type golden struct {
	Rate, Channels, Length int
	SHA256                 string
}

func goldens(t testing.TB) map[string]golden {
	var all struct{ Files map[string]golden }
	require.NoError(t, json.Unmarshal(fileBytes(t, "librosa.json"), &all))
	require.NotEmpty(t, all.Files)
	return all.Files
}

func fileBytes(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func needFFmpeg(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("no ffmpeg on PATH")
	}
}

func isForeign(name string) bool { return strings.HasPrefix(name, "ffmpeg") }

// eachNative runs test on each file that is decoded in Go.
func eachNative(t *testing.T, test func(t *testing.T, name string, data []byte)) {
	for name := range goldens(t) {
		if !isForeign(name) {
			t.Run(name, func(t *testing.T) { test(t, name, fileBytes(t, name)) })
		}
	}
}

// asStream hides all methods but Read.
func asStream(data []byte) io.Reader { return struct{ io.Reader }{bytes.NewReader(data)} }

// bothWays returns data as a seekable input and as a stream.
func bothWays(data []byte) []io.Reader { return []io.Reader{bytes.NewReader(data), asStream(data)} }

func readFrom(src io.Reader) (a melspec.Audio, err error) {
	r, err := NewReader(src, "clip")
	if err != nil {
		return a, err
	}
	defer r.Close()
	err = r.ReadAll(&a)
	return a, err
}

func mustRead(t require.TestingT, src io.Reader) melspec.Audio {
	a, err := readFrom(src)
	require.NoError(t, err)
	return a
}

func requireSame(t require.TestingT, want, got []float32) {
	require.Equal(t, len(want), len(got), "lengths")
	require.True(t, slices.Equal(want, got), "the samples differ")
}

func TestEqualsLibrosa(t *testing.T) {
	for name, want := range goldens(t) {
		t.Run(name, func(t *testing.T) {
			if isForeign(name) {
				needFFmpeg(t)
			}
			path := filepath.Join("testdata", name)
			a, err := Load(path)
			require.NoError(t, err)
			require.Equal(t, []int{want.Rate, want.Channels, want.Length * want.Channels}, []int{a.SampleRate, a.Channels, len(a.Samples)})
			info, err := Stat(path)
			require.NoError(t, err)
			require.Equal(t, Info{info.Format, want.Rate, want.Channels, int64(want.Length)}, info)
			requireSame(t, a.Samples, mustRead(t, asStream(fileBytes(t, name))).Samples)

			if want.SHA256 != "" {
				sum := sha256.Sum256(rawfloat.Bytes(a.Samples))
				require.Equal(t, want.SHA256, hex.EncodeToString(sum[:]))
				return
			}
			samples := make([]float32, len(a.Samples))
			rawfloat.Decode(samples, fileBytes(t, "librosa_"+name+".f32"), binary.LittleEndian)
			// Two float32 decoders differ by rounding alone: here, under a sixth of a 16-bit step.
			require.InDeltaSlice(t, samples, a.Samples, 5e-6)
		})
	}
}
