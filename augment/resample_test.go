package augment_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/augment"
)

func TestResampleEqualsTheProcessorsOwn(t *testing.T) {
	p, err := melspec.New(melspec.Librosa(16000))
	require.NoError(t, err)
	clip := tones(9000, 48000, 440)
	resampled := applied(t, augment.Resample{SampleRate: 16000}.Apply, clip, 0)
	assert.Equal(t, 16000, resampled.SampleRate)
	want, err := p.Process(clip)
	require.NoError(t, err)
	got, err := p.Process(resampled)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.ErrorContains(t, augment.Resample{}.Apply(&clip, nil), "Resample.SampleRate is 0")
}
