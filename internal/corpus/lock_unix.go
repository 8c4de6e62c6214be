//go:build unix && !aix

package corpus

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// isTaken locks file until it is closed, unless someone else has. Some cluster
// file systems have no locks, which must not stop a job.
func isTaken(file *os.File) bool {
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}
