// Libmelspec is melspec as a C library, which the Python package wraps.
// melspec.h describes it and says how to build it.
//
// Each file holds the exported functions of one topic. call.go has what they
// share, and memory.go keeps a large result from ending the caller's process.
package main

func main() {}
