// Package atomicfile writes files that appear under their names only when complete.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write lets write fill a hidden file, and then gives it the name path. After an
// error it leaves what was there. Of several calls for one path, the last to
// finish wins. It does not wait for the disk, which would take longer than
// making a clip's features.
func Write(path string, write func(*os.File) error) error {
	partial := filepath.Join(filepath.Dir(path), ".melspec-"+rand.Text()+".partial")
	file, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	if err = cmp.Or(write(file), file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		os.Remove(partial)
	}
	return err
}

// WriteSynced is [Write], but waits until the file is on disk, so that not even
// a crash of the machine leaves a part of it under the name.
func WriteSynced(path string, write func(*os.File) error) error {
	return Write(path, func(file *os.File) error {
		if err := write(file); err != nil {
			return err
		}
		return Sync(file)
	})
}

// Sync waits until file is on disk, where its file system can say so.
func Sync(file *os.File) error {
	if err := file.Sync(); !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}

// A Scratch is a file that is gone once it is closed.
type Scratch struct {
	*os.File
	removed bool
}

// NewScratch makes a Scratch in dir, or for "" in the temporary directory.
func NewScratch(dir string) (*Scratch, error) {
	file, err := os.CreateTemp(dir, ".melspec-*")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	return &Scratch{file, os.Remove(file.Name()) == nil}, nil
}

// Close discards the file. It does nothing to nil.
func (s *Scratch) Close() {
	if s == nil {
		return
	}
	s.File.Close()
	if !s.removed {
		os.Remove(s.Name())
	}
}
