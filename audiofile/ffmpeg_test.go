package audiofile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
)

func TestWithoutFFmpegTheErrorNamesTheFormat(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for name, format := range map[string]string{"ogg": "Ogg Vorbis", "m4a": "M4A", "mp2": "Layer I or II"} {
		_, err := Load("testdata/ffmpeg." + name)
		require.ErrorIs(t, err, ErrNeedsFFmpeg)
		require.ErrorContains(t, err, format)
	}
}

func TestCutOffForeignFileIsAnError(t *testing.T) {
	needFFmpeg(t)
	for name := range goldens(t) {
		if data := fileBytes(t, name); isForeign(name) {
			_, err := readFrom(bytes.NewReader(data[:len(data)*9/10-1]))
			require.Error(t, err, name)
		}
	}
}

func TestFileNameIsNoOptionOrProtocol(t *testing.T) {
	needFFmpeg(t)
	data := fileBytes(t, "ffmpeg.caf")
	t.Chdir(t.TempDir())
	for _, name := range []string{"-version", "-", "a b;$x%d.aiff", "pipe:0"} {
		if os.WriteFile(name, data, 0o600) != nil {
			continue // not a name on this system
		}
		a, err := Load(name)
		require.NoError(t, err)
		require.Len(t, a.Samples, 1201)
	}
}

func TestFFmpegRangeAndEarlyClose(t *testing.T) {
	needFFmpeg(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	data := fileBytes(t, "ffmpeg.ogg")
	whole := mustRead(t, asStream(data))
	r, err := NewReader(bytes.NewReader(data), "clip")
	require.NoError(t, err)
	for _, start := range []int{700, 100} {
		var a melspec.Audio
		require.NoError(t, r.SelectRange(int64(start), 50))
		require.NoError(t, r.ReadAll(&a))
		requireSame(t, whole.Samples[start:start+50], a.Samples)
	}
	command := r.ffmpeg.command
	require.NoError(t, r.Close())
	require.NotNil(t, command.ProcessState, "ffmpeg still runs")
	left, err := filepath.Glob(filepath.Join(temporary, "*"))
	require.NoError(t, err)
	require.Empty(t, left)
}
