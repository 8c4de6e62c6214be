// Package corpus is what the commands for whole corpora share: listing clips,
// ordered work on every core, progress, and output folders that can be resumed
// and are never mixed.
package corpus

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// A Job is one process's run over its part of a corpus.
type Job struct {
	// Dir is the output folder.
	Dir  string
	Part Part
	// Overwrite allows replacing output of other settings or input.
	Overwrite bool
	*Progress

	// finishing, unless nil, gets the outcome of the volume that is on its way to disk.
	finishing chan error
}

// Wait returns once every [Volume] that was written has its name.
func (j *Job) Wait() (err error) {
	if j.finishing != nil {
		err, j.finishing = <-j.finishing, nil
	}
	return err
}

// Workers returns the number of goroutines that do a job's work.
func Workers() int { return runtime.GOMAXPROCS(0) }

// A Part is job Index of Count, from 0. The zero value is a corpus that is not split.
type Part struct{ Index, Count int }

// Set parses "I/N".
func (p *Part) Set(text string) error {
	i, n, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(i)
	count, errCount := strconv.Atoi(n)
	if errIndex != nil || errCount != nil || index < 0 || index >= count {
		return errors.New("it must be I/N, with I from 0 to N-1")
	}
	*p = Part{index, count}
	return nil
}

// Has deals things out in turn, and reports whether p gets number i.
func (p Part) Has(i int) bool { return i%max(p.Count, 1) == p.Index }

// Share returns how many of the first n numbers p has.
func (p Part) Share(n int) int {
	if n <= p.Index {
		return 0
	}
	return 1 + (n-1-p.Index)/max(p.Count, 1)
}

// Range cuts n things into even runs, and returns that of p.
func (p Part) Range(n int) (from, to int) {
	at := func(i int) int { return int(int64(n) * int64(i) / int64(max(p.Count, 1))) }
	return at(p.Index), at(p.Index + 1)
}

type badClip struct{ error }

func (b badClip) Unwrap() error { return b.error }

// Bad marks err, unless that is nil, as the fault of one clip. A job reports
// such an error and goes on. Any other, such as a full disk, ends it.
func Bad(err error) error {
	if err == nil {
		return nil
	}
	return badClip{err}
}

// IsBad reports whether err came from [Bad].
func IsBad(err error) bool {
	_, ok := errors.AsType[badClip](err)
	return ok
}

// stateDir holds what resuming needs, in the output folder.
const stateDir = ".melspec"

func (j *Job) path(name ...string) string {
	return filepath.Join(j.Dir, filepath.Join(name...))
}

// openLog opens a file of lines for appending, and keeps other processes from it.
func (j *Job) openLog(name string) (*os.File, error) {
	file, err := os.OpenFile(j.path(stateDir, name), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if isTaken(file) {
		file.Close()
		return nil, fmt.Errorf("another process is writing the same output in %s; give each job its own --shard I/N", j.Dir)
	}
	return file, nil
}

// cutTo drops the bytes from size on, and goes there.
func cutTo(file *os.File, size int64) error {
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil || end == size {
		return err
	}
	if err := file.Truncate(size); err != nil {
		return err
	}
	_, err = file.Seek(size, io.SeekStart)
	return err
}
