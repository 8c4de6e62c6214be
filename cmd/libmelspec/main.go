// Libmelspec is melspec as a C library, which the Python package wraps.
// melspec.h describes it and says how to build it.
//
// Only export.go uses cgo. The rest builds, and is tested, without it.
package main

func main() {}
