package melspec_test

import (
	"testing"

	"github.com/go-audio/audio"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
)

func TestFromBuffer(t *testing.T) {
	format := &audio.Format{SampleRate: 8000, NumChannels: 3}
	for name, buffer := range map[string]audio.Buffer{
		"8 bits":  &audio.IntBuffer{Format: format, SourceBitDepth: 8, Data: []int{128, 0, 192}},
		"16 bits": &audio.IntBuffer{Format: format, SourceBitDepth: 16, Data: []int{0, -1 << 15, 1 << 14}},
		"24 bits": &audio.IntBuffer{Format: format, SourceBitDepth: 24, Data: []int{0, -1 << 23, 1 << 22}},
		"32 bits": &audio.IntBuffer{Format: format, SourceBitDepth: 32, Data: []int{0, -1 << 31, 1 << 30}},
		"float32": &audio.Float32Buffer{Format: format, Data: []float32{0, -1, 0.5}},
		"float64": &audio.FloatBuffer{Format: format, Data: []float64{0, -1, 0.5}},
		"int8":    &audio.PCMBuffer{Format: format, DataType: audio.DataTypeI8, I8: []int8{0, -128, 64}},
		"int16":   &audio.PCMBuffer{Format: format, DataType: audio.DataTypeI16, I16: []int16{0, -1 << 15, 1 << 14}},
		"int24":   &audio.PCMBuffer{Format: format, DataType: audio.DataTypeI32, SourceBitDepth: 3, I32: []int32{0, -1 << 23, 1 << 22}},
	} {
		a, err := melspec.FromBuffer(buffer)
		require.NoError(t, err, name)
		assert.Equal(t, melspec.Audio{Samples: []float32{0, -1, 0.5}, SampleRate: 8000, Channels: 3}, a, name)
	}
	for want, buffer := range map[string]audio.Buffer{
		"is nil":              nil,
		"the buffer is nil":   (*audio.IntBuffer)(nil),
		"no Format":           &audio.FloatBuffer{Data: []float64{0}},
		"SourceBitDepth is 0": &audio.IntBuffer{Format: format, Data: []int{0, 0, 0}},
		"Data[1] is -3":       &audio.IntBuffer{Format: format, SourceBitDepth: 8, Data: []int{0, -3, 0}},
		"do not divide":       &audio.FloatBuffer{Format: format, Data: []float64{0}},
	} {
		_, err := melspec.FromBuffer(buffer)
		assert.ErrorContains(t, err, want)
	}
}
