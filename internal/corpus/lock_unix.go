//go:build unix && !aix

package corpus

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock locks file until it is closed, and reports false if someone else has.
// Some cluster file systems have no locks, which must not stop a job.
func tryLock(file *os.File, exclusive bool) bool {
	kind := unix.LOCK_SH
	if exclusive {
		kind = unix.LOCK_EX
	}
	return !errors.Is(unix.Flock(int(file.Fd()), kind|unix.LOCK_NB), unix.EWOULDBLOCK)
}
