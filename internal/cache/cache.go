// Package cache keeps the few values that were used last.
package cache

import (
	"slices"
	"sync"
)

// Capacity is how many values a Cache holds.
const Capacity = 32

// A Cache is safe for concurrent use. The zero value is empty.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries []entry[K, V] // the latest first
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// Get returns the value for key, calling build if there is none. Other callers
// wait for build, so it must be quick.
func (c *Cache[K, V]) Get(key K, build func(K) V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.entries, func(e entry[K, V]) bool { return e.key == key })
	if i < 0 {
		i = min(len(c.entries), Capacity-1)
		c.entries = append(c.entries[:i], entry[K, V]{key, build(key)})
	}
	found := c.entries[i]
	copy(c.entries[1:], c.entries[:i])
	c.entries[0] = found
	return found.value
}
