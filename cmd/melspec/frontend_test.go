package main

import (
	"testing"

	"github.com/melspec-go/melspec"
)

func TestChannelFlag(t *testing.T) {
	t.Chdir(t.TempDir())
	stereo := putNoise(t, "a.wav", 4000, 16000, 2)
	put(t, "stored.json", succeed(t, "presets librosa --sr 16000"))
	for line, channel := range map[string]melspec.Channel{
		"": melspec.OnlyChannel(0), "--channel 1": melspec.OnlyChannel(1), "--channel mean": melspec.MeanOfChannels,
	} {
		c := melspec.Kaldi(16000)
		c.Channel = channel
		assertSame(t, asNpy(t, process(t, c, stereo), false), succeed(t, "extract a.wav -o - --preset kaldi "+line), line)
	}
	assertSame(t, asNpy(t, process(t, melspec.Librosa(16000), stereo), true), succeed(t, "extract a.wav -o - --config stored.json"), "stored")
	fail(t, 1, "extract a.wav -o - --channel 2", "a.wav", "has only 2")
	fail(t, 2, "extract a.wav -o - --channel left", `an integer or "mean"`)
}

func TestModelFlag(t *testing.T) {
	t.Chdir(t.TempDir())
	audio := putNoise(t, "a.wav", 4000, 16000, 1)
	put(t, "model/features.conf", "--num-mel-bins=40\n")
	put(t, "changes.json", `{"mel": {"fmin": 60}}`)
	const extract = "extract a.wav -o - --model model/features.conf "
	c := melspec.Kaldi(16000)
	c.Mel.Bands = 40
	assertSame(t, asNpy(t, process(t, c, audio), false), succeed(t, extract+"--preset kaldi"), "the model")
	c.Mel.FMin, c.Mel.FMax = 60, 7000
	changed := succeed(t, extract+"--preset kaldi --config changes.json --fmax 7000 --layout mel-major")
	assertSame(t, asNpy(t, process(t, c, audio), true), changed, "with changes")
	fail(t, 1, extract, "kaldi-mfcc")
	fail(t, 1, extract+"--preset kaldi --sr 8000", "trained at 16000")
}
