//go:build !unix

package atomicfile

func isHardLinked(string) bool { return false }
