// Package race tells tests whether the race detector is on. It makes sync.Pool
// drop items and the compiler allocate more, so allocations mean nothing there.
package race
