package corpus

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/melspec-go/melspec/internal/atomicfile"
)

// Clean removes the files that jobs wrote in dir, and then its record, so that
// the folder can take other settings. It returns how many files that was, and
// fails if a job is running there.
func Clean(dir string) (files int, err error) {
	j := &Job{Dir: dir}
	defer j.Close(nil) //nolint:errcheck // it has written nothing
	if _, err := os.Stat(j.path(stateDir)); err != nil && sizeOf(j.path(recordName)) < 0 {
		return 0, fmt.Errorf("%s holds no output of melspec", dir)
	}
	if err := j.takeLock("clean.lock", "clean.lock"); err != nil {
		return 0, fmt.Errorf("%s is in use: %w", dir, err)
	}
	if j.log, err = readLog(j.path(stateDir)); err != nil {
		return 0, err
	}
	record, _ := j.readRecord() // a damaged one goes too
	if record.format() > currentFormat {
		return 0, fmt.Errorf("%s was written by a later version of melspec", dir)
	}
	discard := func(name string) error {
		gone, err := remove(j.path(name))
		if gone {
			files++
		}
		// Rmdir takes only an empty folder, and never a link to one.
		for gone && filepath.Dir(name) != "." {
			name = filepath.Dir(name)
			gone = syscall.Rmdir(j.path(name)) == nil
		}
		return err
	}
	err = j.log.eachName(func(name string) error {
		_, err := remove(atomicfile.Partial(j.path(name)))
		if _, ours := j.log.files[hashName(name)]; !ours || err != nil {
			return err
		}
		return discard(name)
	})
	for _, name := range append(j.format1Descriptions(record), recordName) {
		if err == nil {
			err = discard(name)
		}
	}
	if err != nil {
		return files, err
	}
	j.lock.Close() // some systems cannot remove an open file
	return files, os.RemoveAll(j.path(stateDir))
}
