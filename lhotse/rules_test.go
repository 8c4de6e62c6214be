package lhotse

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRounding(t *testing.T) {
	assert.EqualValues(t, 1601, numSamples(0.10003125, 16000), "half a sample rounds up")
	assert.EqualValues(t, 3, numSamples(2.499999996, 1), "so does what is half at 8 decimals")
	assert.EqualValues(t, 2, numSamples(2.499999994, 1))
	assert.EqualValues(t, 81, NumFrames(0.805, 0.01, 16000))
	assert.EqualValues(t, 100, NumFrames(1.0049375, 0.01, 16000))
	assert.EqualValues(t, 2, NumFrames(2.5, 1, 1), "here halves go to even")
	assert.Zero(t, NumFrames(1, 0, 16000))
}

func TestWholeSamplesSurviveSeconds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.IntRange(1, 192000).Draw(t, "rate")
		n, hop := rapid.Int64Range(0, 1<<32).Draw(t, "samples"), rapid.Int64Range(1, 4096).Draw(t, "hop")
		seconds := float64(n) / float64(rate)
		require.Equal(t, n, numSamples(seconds, rate))
		require.Equal(t, (n+hop/2)/hop, NumFrames(seconds, float64(hop)/float64(rate), rate))
	})
}

func TestValidate(t *testing.T) {
	for want, spoil := range map[string]func(*Cut){
		"start is -1":           func(c *Cut) { c.Start = -1 },
		"duration is 1e+300":    func(c *Cut) { c.Duration = 1e300 },
		"neither":               func(c *Cut) { c.Features, c.Recording = nil, nil },
		"cannot have 2":         func(c *Cut) { c.Channel.IDs = []int{0, 1} },
		"not those of its":      func(c *Cut) { c.Features.Channels = Channels{} },
		"requires 150":          func(c *Cut) { c.Features.NumFrames = 148 },
		"220.5 samples":         func(c *Cut) { c.Features.SamplingRate = 22050 },
		"num_features 0":        func(c *Cut) { c.Features.NumFeatures = 0 },
		"frame_shift is 0":      func(c *Cut) { c.Features.FrameShift = 0 },
		"sampling_rate is 0":    func(c *Cut) { c.Recording.SamplingRate = 0 },
		"num_samples is 5":      func(c *Cut) { c.Recording.NumSamples = 5 },
		"no channel 0":          func(c *Cut) { c.Recording.ChannelIDs, c.Recording.Sources = nil, nil },
		"duration is 0":         func(c *Cut) { c.Supervisions[0].Duration = 0 },
		`recording_id is "far"`: func(c *Cut) { c.Supervisions[0].RecordingID = "far" },
		"its channel is [1]":    func(c *Cut) { c.Supervisions[0].Channel.IDs[0] = 1 },
	} {
		c := cutsOf(t, "testdata/cuts_feats.jsonl.gz")[0]
		spoil(c)
		assert.ErrorContains(t, c.Validate(), want)
	}
}

func TestAudio(t *testing.T) {
	span, err := cutsOf(t, "testdata/cuts.jsonl")[2].Audio()
	require.NoError(t, err)
	assert.Equal(t, AudioSpan{Path: "audio/rec2.wav", SampleRate: 16000, Start: 1601, Length: 16079}, span)

	multi, err := ParseCut([]byte(everyField))
	require.NoError(t, err)
	span, err = multi.Audio()
	require.NoError(t, err)
	assert.Equal(t, AudioSpan{Path: "b.mp4", Channel: 0, SampleRate: 8000, Length: 8000}, span, "the file holds 3 before 2")

	multi.Channel.IDs = []int{2}
	span, err = multi.Audio()
	require.NoError(t, err)
	assert.Equal(t, 1, span.Channel)

	multi.Channel.IDs = []int{1}
	_, err = multi.Audio()
	assert.ErrorContains(t, err, "has channel 1")
}

func TestAudioRefusesByName(t *testing.T) {
	for name, edit := range map[string][2]string{
		`"command"`: {`"file","channels":[3,2]`, `"command","channels":[3,2]`},
		`"url"`:     {`"file","channels":[3,2]`, `"url","channels":[3,2]`},
		`"Speed"`:   {`"transforms":[]`, `"transforms":[{"name":"Speed","kwargs":{"factor":1.1}}]`},
	} {
		c, err := edited(t, everyField, edit[0], edit[1])
		require.NoError(t, err)
		_, err = c.Audio()
		assert.ErrorContains(t, err, name)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
}

func TestReflectionIsNumPys(t *testing.T) {
	for _, test := range [][2][]float32{
		{{1, 2, 3, 4, 5}, {1, 2, 3, 4, 5, 4, 3}},
		{{1, 2, 3}, {1, 2, 3, 2, 1, 2, 3}},
		{{1}, {1, 1, 1, 1, 1, 1, 1}},
	} {
		assert.Equal(t, test[1], appendReflection(test[0], 7-len(test[0])))
	}
}
