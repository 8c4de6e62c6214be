// Package atomicfile writes files that appear under their names only when complete.
package atomicfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Partial returns the hidden name under which path is written. It is fixed, so
// the next try replaces what a killed process left.
func Partial(path string) string {
	dir, name := filepath.Split(path)
	if len(name) > 200 { // file systems allow 255 bytes
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return dir + "." + name + ".partial"
}

// Write lets write fill a file, and then gives it the name path. It does not
// wait for the disk, which would take longer than making a clip's features.
func Write(path string, write func(*os.File) error) error {
	if err := Prepare(path, write); err != nil {
		return err
	}
	return Commit(path)
}

// Prepare is the first half of [Write]. After an error it leaves no file.
func Prepare(path string, write func(*os.File) error) error {
	file, err := os.Create(Partial(path))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "create", Path: path, Err: failure.Err}
	}
	if err = cmp.Or(write(file), file.Close()); err != nil {
		os.Remove(file.Name())
	}
	return err
}

// Commit is the second half of [Write].
func Commit(path string) error {
	err := os.Rename(Partial(path), path)
	if err != nil {
		os.Remove(Partial(path))
	}
	return err
}

// CommitSynced is [Commit] once the file is on disk, so that not even a crash of
// the machine leaves a part of it under the name.
func CommitSynced(path string) error {
	file, err := os.OpenFile(Partial(path), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := cmp.Or(Sync(file), file.Close()); err != nil {
		os.Remove(file.Name()) // what it holds is now unknown
		return err
	}
	return Commit(path)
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
