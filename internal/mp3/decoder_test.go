package mp3

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/source"
)

// clipNames lists the clips that testdata/make.py wrote.
func clipNames(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.mp3")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), ".mp3")
	}
	return paths
}

func clip(t require.TestingT, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name+".mp3"))
	require.NoError(t, err)
	return data
}

func golden(t *testing.T, name string) []float32 {
	data, err := os.ReadFile(filepath.Join("testdata", name+".f32"))
	require.NoError(t, err)
	samples := make([]float32, len(data)/4)
	_, err = binary.Decode(data, binary.LittleEndian, samples)
	require.NoError(t, err)
	return samples
}

// drain reads to the end, in pieces of the given size.
func drain(d *Decoder, size int) ([]float32, error) {
	all, piece := []float32{}, make([]float32, size)
	for {
		n, err := d.Read(piece)
		all = append(all, piece[:n]...)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return all, err
		}
	}
}

func buffered(r io.Reader) *source.Buffer {
	in := new(source.Buffer)
	in.Reset(r)
	return in
}

func decode(r io.Reader) ([]float32, error) {
	d := new(Decoder)
	if err := d.Reset(buffered(r)); err != nil {
		return nil, err
	}
	return drain(d, 2*batchSize)
}

func open(t require.TestingT, data []byte) *Decoder {
	d := new(Decoder)
	require.NoError(t, d.Reset(buffered(bytes.NewReader(data))))
	return d
}

// samplesOf decodes a whole file, and checks that Length foretold the result.
func samplesOf(t require.TestingT, data []byte) []float32 {
	d := open(t, data)
	length, err := d.Length()
	require.NoError(t, err)
	samples, err := drain(d, 2*batchSize)
	require.NoError(t, err)
	require.Equal(t, len(samples), int(length)*d.Channels())
	return samples
}

// stream hides a reader's Seek method.
func stream(data []byte) io.Reader { return struct{ io.Reader }{bytes.NewReader(data)} }

// assertClose allows for float32 rounding in both decoders: each sample is a
// sum of hundreds of products, and 2e-6 of the peak is 16 units in its last place.
func assertClose(t *testing.T, want, got []float32) {
	t.Helper()
	require.Equal(t, len(want), len(got))
	peak := max(slices.Max(want), -slices.Min(want))
	require.Positive(t, peak)
	for i := range want {
		if !assert.InDelta(t, want[i], got[i], 2e-6*float64(peak), "value %d", i) {
			return
		}
	}
}

func TestMatchesLibsndfile(t *testing.T) {
	for _, set := range kernel.Available() {
		for _, name := range clipNames(t) {
			t.Run(set.String()+"/"+name, func(t *testing.T) {
				d := Decoder{bank: newFilterBank(set)}
				require.NoError(t, d.Reset(buffered(bytes.NewReader(clip(t, name)))))
				got, err := drain(&d, 1000)
				require.NoError(t, err)
				assertClose(t, golden(t, name), got)
			})
		}
	}
}

func TestFormatAndLength(t *testing.T) {
	for name, want := range map[string]struct {
		rate, channels   int
		length, streamed int64
	}{
		"8000_mono":      {8000, 1, 3001, 3001},
		"24000_crc":      {24000, 2, 3001, 3001},
		"48000_ffmpeg":   {48000, 1, 3001, 3001},
		"22050_untagged": {22050, 1, 4608, -1},
	} {
		t.Run(name, func(t *testing.T) {
			d := open(t, clip(t, name))
			assert.Equal(t, want.rate, d.SampleRate())
			assert.Equal(t, want.channels, d.Channels())
			length, err := d.Length()
			require.NoError(t, err)
			assert.Equal(t, want.length, length)

			require.NoError(t, d.Reset(buffered(stream(clip(t, name)))))
			length, err = d.Length()
			require.NoError(t, err)
			assert.Equal(t, want.streamed, length)
		})
	}
}

// Reads of any size, skips and Length, in any order and on a used Decoder, see the same samples.
func TestAnyOrderOfCalls(t *testing.T) {
	names := clipNames(t)
	var d Decoder
	rapid.Check(t, func(t *rapid.T) {
		data := bytes.Repeat(clip(t, rapid.SampledFrom(names).Draw(t, "clip")), rapid.IntRange(1, 30).Draw(t, "copies"))
		want := samplesOf(t, data)
		seekable := rapid.Bool().Draw(t, "seekable")
		r := iotest.HalfReader(bytes.NewReader(data))
		if seekable {
			r = bytes.NewReader(data)
		}
		require.NoError(t, d.Reset(buffered(r)))
		channels := d.Channels()
		total := len(want) / channels
		for range 6 {
			n := rapid.IntRange(0, total/3).Draw(t, "skip")
			skipped, err := d.Skip(int64(n))
			require.Equal(t, min(n, len(want)/channels), int(skipped))
			require.Equal(t, int(skipped) < n, errors.Is(err, io.EOF))
			want = want[int(skipped)*channels:]

			if seekable && rapid.Bool().Draw(t, "measure") {
				length, err := d.Length()
				require.NoError(t, err)
				require.Equal(t, total, int(length))
			}

			got := make([]float32, channels*rapid.IntRange(0, 2*batchSize).Draw(t, "read"))
			n, err = d.Read(got)
			require.Equal(t, min(len(got), len(want)), n)
			require.Equal(t, n < len(got), errors.Is(err, io.EOF))
			require.True(t, slices.Equal(want[:n], got[:n]))
			want = want[n:]
		}
	})
}

func TestStartsWhereTheInputStands(t *testing.T) {
	before := clip(t, "8000_mono")
	in := buffered(bytes.NewReader(slices.Concat(before, clip(t, "22050_untagged"))))
	require.NoError(t, in.SeekTo(int64(len(before))))
	var d Decoder
	require.NoError(t, d.Reset(in))
	length, err := d.Length()
	require.NoError(t, err)
	assert.EqualValues(t, len(golden(t, "22050_untagged")), length)
}

func TestReuseAllocatesNothing(t *testing.T) {
	data, dst := clip(t, "44100_joint"), make([]float32, 8000)
	r := bytes.NewReader(data)
	d, in := open(t, data), buffered(r)
	var length int64
	var n int
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		r.Reset(data)
		in.Reset(r)
		if d.Reset(in) == nil {
			length, _ = d.Length()
			n, _ = d.Read(dst)
		}
	}))
	assert.EqualValues(t, 3001, length)
	assert.Equal(t, 2*3001, n)
}

func TestReadErrorIsNotTakenForTheEnd(t *testing.T) {
	data, broken := clip(t, "22050_untagged"), errors.New("disk on fire")
	for _, size := range []int{0, 2, frameOffsets(t, data)[3], len(data) - 5, len(data)} {
		_, err := decode(io.MultiReader(bytes.NewReader(data[:size]), iotest.ErrReader(broken)))
		assert.ErrorIs(t, err, broken, "after %d bytes", size)
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, name := range []string{"48000_ffmpeg", "16000_quiet", "44100_joint", "44100_mid_side"} {
		for _, set := range kernel.Available() {
			b.Run(name+"/"+set.String(), func(b *testing.B) {
				data := bytes.Repeat(clip(b, name), 100)
				dst := samplesOf(b, data)
				d, r := Decoder{bank: newFilterBank(set)}, bytes.NewReader(nil)
				var in source.Buffer
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					r.Reset(data)
					in.Reset(r)
					require.NoError(b, d.Reset(&in))
					_, err := d.Read(dst)
					require.NoError(b, err)
				}
			})
		}
	}
}
