package cache

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLeastRecentlyUsedGoes(t *testing.T) {
	var c Cache[int, int]
	var built []int
	square := func(n int) int {
		built = append(built, n)
		return n * n
	}
	for n := range Capacity + 1 {
		assert.Equal(t, n*n, c.Get(n, square))
		c.Get(0, square)
	}
	assert.Len(t, c.entries, Capacity)
	built = nil
	for _, n := range []int{0, 2, Capacity, 1} {
		assert.Equal(t, n*n, c.Get(n, square))
	}
	assert.Equal(t, []int{1}, built)
}
