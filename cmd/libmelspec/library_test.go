package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
)

const rate = 16000

func open(t *testing.T, keywords string) *processor {
	t.Helper()
	p, err := newProcessor(keywords)
	require.NoError(t, err)
	return p
}

// chirp lies on the 16-bit grid, so that a WAV file holds it exactly.
func chirp(n int) []float32 {
	samples := make([]float32, n)
	for i := range samples {
		samples[i] = float32(math.Round(9000*math.Sin(1e-4*float64(i*i)))) / 32768
	}
	return samples
}

func monoClip(samples []float32) clip {
	return clip{unsafe.Pointer(unsafe.SliceData(samples)), formatFloat32, int64(len(samples)), 4, 1, 0}
}

// layOut stores interleaved PCM in another type and order.
func layOut[T float32 | float64 | int16 | int32](t *rapid.T, pcm []int16, channels int, format int64, scale float64) clip {
	samples, size := len(pcm)/channels, int(unsafe.Sizeof(T(0)))
	step := rapid.IntRange(1, 2).Draw(t, "step")
	sampleStep, channelStep, first := step*channels, step, 0
	if rapid.Bool().Draw(t, "planar") {
		sampleStep, channelStep = step, step*samples
	}
	if rapid.Bool().Draw(t, "backward") {
		first, sampleStep = (samples-1)*sampleStep, -sampleStep
	}
	data := make([]T, step*len(pcm))
	for i, x := range pcm {
		data[first+i/channels*sampleStep+i%channels*channelStep] = T(float64(x) * scale)
	}
	return clip{unsafe.Pointer(&data[first]), format, int64(samples), int64(sampleStep * size), int64(channels), int64(channelStep * size)}
}

func TestEveryLayoutMixesAsDownmixDoes(t *testing.T) {
	var s scratch
	rapid.Check(t, func(t *rapid.T) {
		channels := rapid.IntRange(1, 5).Draw(t, "channels")
		n := channels * rapid.IntRange(1, 70).Draw(t, "samples")
		pcm := rapid.SliceOfN(rapid.Int16(), n, n).Draw(t, "pcm")
		audio := melspec.Audio{SampleRate: rate, Channels: channels}
		for _, x := range pcm {
			audio.Samples = append(audio.Samples, float32(x)/32768)
		}
		want, err := melspec.Downmix(nil, audio)
		require.NoError(t, err)
		for _, c := range []clip{
			layOut[float32](t, pcm, channels, formatFloat32, 0x1p-15),
			layOut[float64](t, pcm, channels, formatFloat64, 0x1p-15),
			layOut[int16](t, pcm, channels, formatInt16, 1),
			layOut[int32](t, pcm, channels, formatInt32, 0x1p16),
		} {
			got, err := c.mono(&s)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestContiguousFloat32IsNotCopied(t *testing.T) {
	samples := chirp(100)
	got, err := monoClip(samples).mono(new(scratch))
	require.NoError(t, err)
	assert.Same(t, &samples[0], &got[0])
}

func TestEveryWayInGivesTheProcessorsValues(t *testing.T) {
	samples, path := chirp(5000), filepath.Join(t.TempDir(), "chirp.wav")
	audio := melspec.Audio{Samples: samples, SampleRate: rate, Channels: 1}
	require.NoError(t, audiofile.Save(path, audio))
	content, err := os.ReadFile(path)
	require.NoError(t, err)

	for _, preset := range []string{"lhotse", "simli"} {
		p := open(t, `{"preset": "`+preset+`"}`)
		features, err := p.first.Process(audio)
		require.NoError(t, err)
		want := features.Data
		if preset == "simli" {
			want = features.MelMajor(nil)
		}

		out := make([]float32, len(want))
		require.NoError(t, p.process(out, samples, rate))
		assert.Equal(t, want, out)
		assert.ErrorContains(t, p.process(out[1:], samples, rate), "room")

		b := batch{data: make([]float32, 2*len(want))}
		require.NoError(t, p.processBatch(&b, []clip{monoClip(samples), monoClip(samples)}, rate, 2))
		assert.Equal(t, want, b.data[len(want):])
		assert.Equal(t, []int{features.Frames, features.Frames}, b.lengths)

		fromFiles := batch{data: make([]float32, len(b.data))}
		r, err := p.processFiles([]file{{path: path}, {"name", content}}, part{channel: -1}, 2)
		require.NoError(t, err)
		require.NoError(t, r.collect(&fromFiles))
		assert.Equal(t, b, fromFiles)
		r.release()

		s, err := p.newStream(rate)
		require.NoError(t, err)
		_, err = s.push(new(monoClip(samples)))
		require.NoError(t, err)
		waiting, err := s.push(nil)
		require.NoError(t, err)
		clear(out)
		assert.ErrorContains(t, s.take(out, int64(waiting)+1), "are waiting")
		require.NoError(t, s.take(out, int64(waiting)))
		assert.Equal(t, want, out)
	}
}

func TestSettingsThatFollowTheAudio(t *testing.T) {
	p := open(t, `{"preset": "kaldi", "sr": null, "fmax": 12000}`)
	frames, err := p.frames(48000, 48000)
	require.NoError(t, err)
	assert.Equal(t, 98, frames)
	_, err = p.frames(rate, rate)
	assert.ErrorContains(t, err, "FMax")

	text, err := p.describe()
	require.NoError(t, err)
	var description map[string]any
	require.NoError(t, json.Unmarshal(text, &description))
	assert.Subset(t, description, map[string]any{"bands": 23.0, "sample_rate": nil})
}

func TestFailuresAreClassified(t *testing.T) {
	p := open(t, `{}`)
	_, unknown := newProcessor(`{"mels": 1}`)
	_, missing := p.processFiles([]file{{path: filepath.Join(t.TempDir(), "missing")}}, part{}, 1)
	empty := p.processBatch(&batch{data: make([]float32, 1000)}, []clip{monoClip(chirp(9)), monoClip(nil)}, rate, 1)

	assert.EqualValues(t, badKeyword, classify(unknown).kind)
	assert.EqualValues(t, systemError, classify(missing).kind)
	assert.Equal(t, failure{message: "the audio is empty", kind: badValue, clip: 1}, classify(empty))
	panicked := classify(guard(func() error { panic("a fault") }))
	assert.EqualValues(t, internalError, panicked.kind)
	assert.Contains(t, panicked.message, "a fault")
}
