package main

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
)

// writeWhole lets write fill a file that takes the name path only once it is
// complete. Standard output ("-"), a pipe or a device gets a copy at that point.
func writeWhole(c console, path string, write func(*os.File) error) error {
	if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
		return writeThrough(c, path, write)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	partial := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".partial")
	file, err := os.Create(partial)
	if err != nil {
		return &os.PathError{Op: "create", Path: path, Err: err.(*os.PathError).Err} //nolint:errorlint // as os.Create documents
	}
	if err = cmp.Or(write(file), file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		os.Remove(partial)
	}
	return err
}

func writeThrough(c console, path string, write func(*os.File) error) (err error) {
	out := c.out
	if path != "-" {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		out = file
	}
	return withScratchFile("", func(file *os.File) error {
		if err := write(file); err != nil {
			return err
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err := io.Copy(out, file)
		return err
	})
}

// withScratchFile lends a file in dir that does not outlive the call.
func withScratchFile(dir string, use func(*os.File) error) error {
	file, err := os.CreateTemp(dir, ".melspec-*")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	if os.Remove(file.Name()) != nil {
		defer os.Remove(file.Name())
	}
	defer file.Close()
	return use(file)
}
