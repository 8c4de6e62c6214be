//go:build unix

package atomicfile

import "syscall"

// isHardLinked reports whether the file has another name too, as after cp -al.
func isHardLinked(path string) bool {
	var info syscall.Stat_t
	return syscall.Stat(path, &info) == nil && info.Nlink > 1
}
