package audiofile

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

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

// encoded has ffmpeg save eight seconds of speech under the given name and options.
func encoded(t *testing.T, name string, options ...string) []byte {
	needFFmpeg(t)
	path := filepath.Join(t.TempDir(), name)
	args := slices.Concat([]string{"-v", "error", "-stream_loop", "7", "-i", "testdata/speech.wav"}, options, []string{path})
	if message, err := exec.Command("ffmpeg", args...).CombinedOutput(); err != nil {
		t.Skipf("this ffmpeg cannot write %s: %s", name, message)
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// fakeFFmpeg returns options whose ffmpeg is a shell script.
func fakeFFmpeg(t *testing.T, script string) Options {
	if runtime.GOOS == "windows" || runtime.GOOS == "js" {
		t.Skip("needs a shell")
	}
	path := filepath.Join(t.TempDir(), "ffmpeg")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700)) //nolint:gosec // it must run
	return Options{FFmpeg: path}
}

func TestFFmpegRangesAndDamage(t *testing.T) {
	for name, options := range map[string][]string{
		"a.m4a":  {"-movflags", "faststart", "-aac_pns", "0"}, // noise substitution differs after a seek
		"a.ogg":  {"-c:a", "libvorbis"},
		"a.webm": {"-c:a", "libopus"},
		"a.wv":   nil,
		"a.wma":  nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := encoded(t, name, options...)
			whole := mustRead(t, asStream(data))
			r, err := NewReader(bytes.NewReader(data), "clip")
			require.NoError(t, err)
			defer r.Close()
			start := 6*whole.SampleRate + 123
			// Opus need not settle closer; one sample early or late is over 0.02.
			require.InDeltaSlice(t, whole.Samples[start:][:9000], readRange(t, r, start, 9000), 5e-3)
			require.False(t, r.ffmpeg.fromStart, "ffmpeg did not seek")
			requireSame(t, whole.Samples[700:750], readRange(t, r, 700, 50))
			requireSame(t, whole.Samples[40_000:90_000], readRange(t, r, 40_000, 50_000))

			_, err = readFrom(bytes.NewReader(data[:len(data)*2/3]))
			require.ErrorIs(t, err, ErrDamaged)
			a, repairs, err := mendedFrom(Options{Salvage: true}, bytes.NewReader(data[:len(data)*2/3]))
			require.NoError(t, err)
			require.EqualValues(t, len(a.Samples), repairs[len(repairs)-1].Start)
			requireSame(t, whole.Samples[:len(a.Samples)*9/10], a.Samples[:len(a.Samples)*9/10])
		})
	}
}

func TestFFmpegGapsKeepTheirTime(t *testing.T) {
	for name, c := range map[string]struct {
		options []string
		salvage bool
	}{
		"a.m4a": {[]string{"-ar", "48000", "-aac_pns", "0"}, false},
		"a.aac": {[]string{"-ar", "48000", "-aac_pns", "0"}, false},
		"a.ogg": {[]string{"-c:a", "libvorbis"}, true},
		"a.oga": {nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := encoded(t, name, c.options...)
			whole := mustRead(t, asStream(data)).Samples
			copy(data[len(data)/2:], bytes.Repeat([]byte{0xEE}, 250))
			a, repairs, err := mendedFrom(Options{Salvage: c.salvage}, bytes.NewReader(data))
			require.NoError(t, err)
			require.NotEmpty(t, repairs)
			require.Len(t, a.Samples, len(whole))
			requireSame(t, make([]float32, repairs[0].Length), a.Samples[repairs[0].Start:][:repairs[0].Length])
			requireSame(t, whole[len(whole)*4/5:], a.Samples[len(whole)*4/5:])
		})
	}
}

func TestChainedVorbis(t *testing.T) {
	needFFmpeg(t)
	data := fileBytes(t, "ffmpeg.ogg")
	requireSame(t, slices.Repeat(mustRead(t, asStream(data)).Samples, 2), mustRead(t, asStream(slices.Concat(data, data))).Samples)
}

func TestPausesInAMRAreSilence(t *testing.T) {
	needFFmpeg(t)
	speech, noData := "\x04"+strings.Repeat("\x55", 12), "\x7C"
	a, repairs, err := mendedFrom(Options{}, strings.NewReader("#!AMR\n"+strings.Repeat(strings.Repeat(speech, 5)+strings.Repeat(noData, 20), 2)))
	require.NoError(t, err)
	require.Empty(t, repairs)
	require.Len(t, a.Samples, 50*160)
}

func TestLayer1WithCRC(t *testing.T) {
	needFFmpeg(t)
	// A silent frame of joint stereo, with the CRC of its header and its 18 bytes of bit allocation.
	frame := slices.Concat([]byte("\xFF\xFE\x18\x40"), []byte{0x7E, 0x9E}, make([]byte, 42))
	a := mustRead(t, bytes.NewReader(bytes.Repeat(frame, 10)))
	require.Equal(t, melspec.Audio{Samples: make([]float32, 2*10*384), SampleRate: 32000, Channels: 2}, a)
}

func TestFFmpegIsJudgedByItsAudio(t *testing.T) {
	needFFmpeg(t)
	data := fileBytes(t, "ffmpeg.m4a")
	a, repairs, err := mendedFrom(fakeFFmpeg(t, `echo "libfoo: no version information" >&2; exec ffmpeg "$@"`), asStream(data))
	require.NoError(t, err)
	require.Empty(t, repairs)
	require.Len(t, a.Samples, 1201)

	for script, cause := range map[string]string{
		`ffmpeg "$@" | head -c 2000`:           "cut short",
		`echo "libfoo is missing" >&2; exit 1`: "libfoo is missing",
		`exit 1`:                               "without giving a reason",
		`exit 0`:                               "no audio",
	} {
		_, _, err := mendedFrom(fakeFFmpeg(t, script), asStream(data))
		require.ErrorContains(t, err, cause)
	}
	_, err = readFrom(asStream(data[:1000]))
	require.ErrorContains(t, err, "moov atom not found")
	require.NotContains(t, err.Error(), os.TempDir())
}

func TestContextStopsFFmpeg(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	_, err := fakeFFmpeg(t, "exec sleep 1000").Open(ctx, "testdata/ffmpeg.caf")
	require.ErrorIs(t, err, context.DeadlineExceeded)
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
	command := r.ffmpeg.run.command
	require.NoError(t, r.Close())
	require.NotNil(t, command.ProcessState, "ffmpeg still runs")
	left, err := filepath.Glob(filepath.Join(temporary, "*"))
	require.NoError(t, err)
	require.Empty(t, left)
}
