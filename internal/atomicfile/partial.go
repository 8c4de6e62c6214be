package atomicfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Partial returns the hidden name under which a job writes path. It is fixed, so
// that the next run resumes or replaces what a killed one left. The caller must
// keep other writers away, and renames the file when it is whole.
func Partial(path string) string {
	dir, name := filepath.Split(path)
	if len(name) > 200 { // file systems allow 255 bytes
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return dir + "." + name + ".partial"
}

// CreatePartial starts the partial file of path, and any folders above it. It never
// writes into an old file, which a backup may share.
func CreatePartial(path string) (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	partial := Partial(path)
	file, err := os.OpenFile(partial, flags, 0o666)
	switch {
	case errors.Is(err, fs.ErrExist):
		err = os.Remove(partial)
	case errors.Is(err, fs.ErrNotExist):
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	default:
		return file, err
	}
	if err != nil {
		return nil, err
	}
	return os.OpenFile(partial, flags, 0o666)
}

// ResumePartial returns the partial file of path, to append to the first size
// bytes of source. That is either the partial file itself or path, which stays as it is.
func ResumePartial(path, source string, size int64) (*os.File, error) {
	if size == 0 {
		return CreatePartial(path)
	}
	if source != path && !isHardLinked(source) {
		if err := os.Truncate(source, size); err != nil {
			return nil, err
		}
		return os.OpenFile(source, os.O_WRONLY|os.O_APPEND, 0)
	}
	old, err := os.Open(source)
	if err != nil {
		return nil, err
	}
	defer old.Close()
	file, err := CreatePartial(path)
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(file, old, size); err != nil {
		return nil, cmp.Or(err, file.Close())
	}
	return file, nil
}
