package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// checkFree reports whether there is a file at path. It is the clip's error if the
// job may not put its own there.
func (j *Job) checkFree(path string, ours bool) (exists bool, err error) {
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, blameName(path, err)
	case info.IsDir():
		return true, Bad(fmt.Errorf("cannot write %s, because a folder has that name", path))
	case !ours && !j.Overwrite:
		return true, Bad(errInTheWay(path))
	}
	return true, nil
}

func errInTheWay(path string) error {
	return fmt.Errorf("%s exists, and nothing says that melspec wrote it; choose another folder, or replace it with --overwrite", path)
}

// blameName makes err one clip's if it comes from the name of its output, and not from the disk.
func blameName(path string, err error) error {
	ofName := []error{syscall.ENAMETOOLONG, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.EINVAL, syscall.EILSEQ, fs.ErrExist, fs.ErrPermission}
	if i := slices.IndexFunc(ofName, func(cause error) bool { return errors.Is(err, cause) }); i >= 0 {
		return Bad(fmt.Errorf("cannot write %s: %w", path, ofName[i]))
	}
	return err
}

// sizeOf returns the size of the file at path, or -1 if there is none.
func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return info.Size()
	}
	return -1
}

// remove reports whether there was a file to remove.
func remove(path string) (bool, error) {
	if sizeOf(path) < 0 {
		return false, nil
	}
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) { // another job was quicker
		return false, nil
	}
	return err == nil, err
}

// SameFile reports whether two paths lead to one file.
func SameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}
