package rawfloat

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestByteOrders(t *testing.T) {
	raw := Bytes([]float32{1, -2})
	assert.Equal(t, []byte{0, 0, 0x80, 0x3F, 0, 0, 0, 0xC0}, raw)
	got := make([]float32, 2)
	Decode(got, raw, binary.LittleEndian)
	assert.Equal(t, []float32{1, -2}, got)
	Decode(got, []byte{0xC0, 0, 0, 0, 0x3F, 0x80, 0, 0}, binary.BigEndian)
	assert.Equal(t, []float32{-2, 1}, got)
}

func TestShapesCannotOverflow(t *testing.T) {
	_, err := Count([]int{math.MaxInt/2 + 1, 4}, math.MaxInt)
	assert.ErrorContains(t, err, "more than the limit")
	assert.NoError(t, CheckShape([]int{math.MaxInt, math.MaxInt, 0}, 0))
	assert.NoError(t, CheckShape(nil, 1))
	assert.Error(t, CheckShape([]int{-1, -1}, 1))
}
