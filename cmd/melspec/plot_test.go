package main

import (
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/plot"
)

func TestPlotDrawsTheExcerptInItsPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	a := putNoise(t, "a.wav", 32000, 16000, 1)
	a.Samples = a.Samples[24000:]
	p, err := melspec.New(melspec.Librosa(16000))
	require.NoError(t, err)
	var want strings.Builder
	require.NoError(t, plot.WritePNG(&want, process(t, p.Config(), a), plot.Options{
		FrameSeconds: 0.032, StartSeconds: 1.5, Frequencies: p.MelBank().Frequencies(), Unit: "dB", Title: "Noise", Width: 500, Height: 250,
	}))
	for _, offset := range []string{"1.5", "-0.5"} {
		succeed(t, "plot a.wav -o a.png --sr 0 --title Noise --width 500 --height 250 --offset "+offset)
		assertSame(t, want.String(), get(t, "a.png"), offset)
	}
	assert.NotContains(t, fail(t, 2, "plot a.wav -o b.png --width 10", "--width", "pixels are outside").err, "a.wav")
	fail(t, 1, "plot a.wav -o b.png --preset kaldi --duration 0.01", "shorter than one frame")
	assert.NoFileExists(t, "b.png")
}

func TestPlotTakesEveryPreset(t *testing.T) {
	t.Chdir(t.TempDir())
	putNoise(t, "a.wav", 8000, 16000, 1)
	for _, p := range melspec.Presets() {
		o := runWith(nil, "plot a.wav -o - --width 400 --height 200 --preset "+p.Name)
		require.Zero(t, o.status, o.err)
		size, err := png.DecodeConfig(strings.NewReader(o.out))
		require.NoError(t, err)
		assert.Equal(t, []int{400, 200}, []int{size.Width, size.Height})
	}
}

func TestLabels(t *testing.T) {
	for name, want := range map[string]struct {
		unit string
		hz   bool
	}{"kaldi": {"ln power", true}, "whisper": {"Normalised value", true}, "simli": {"Magnitude", true}, "kaldi-mfcc": {"MFCC", false}} {
		c, err := melspec.Preset(name)
		require.NoError(t, err)
		p, err := melspec.New(c)
		require.NoError(t, err)
		var o plot.Options
		label(&o, p)
		assert.Equal(t, want.unit, o.Unit)
		assert.Equal(t, want.hz, o.Frequencies != nil, name)
		assert.InDelta(t, p.FrameTime(7).Seconds(), o.StartSeconds+7*o.FrameSeconds, 1e-8)
	}
}

func TestOverviewAveragesAcrossPieces(t *testing.T) {
	const total = 40001 // in groups of 3
	var v overview
	for frame := range total {
		require.NoError(t, v.add(&melspec.Spectrogram{Data: []float32{float32(frame), 7}, Frames: 1, Bands: 2}, total))
	}
	assert.Equal(t, 13334, v.Frames)
	assert.Equal(t, []float32{1, 7, 4, 7}, v.Data[:4])
	assert.Equal(t, []float32{39999.5, 7}, v.Frame(v.Frames-1))
}
