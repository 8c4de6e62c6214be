//go:build !purego

package kernel

// Go's arm64 port itself requires NEON.
func assemblySets() []Set { return []Set{NEON} }
