// Package corpus runs jobs that turn many clips into a folder of output, on
// every core, and that can be stopped and resumed. They keep this contract:
//
//   - A folder has one set of settings, its [Record], until [Clean] empties it.
//   - A job touches only files that it is about to write, or that the folder's
//     log says a job wrote.
//   - A finished file goes only when its replacement is whole, and is never
//     changed in place.
//   - Output that nothing replaces goes only with Prune, and is counted.
//
// A [Mirror] writes a file for each clip, and a [Volume] files that hold many.
package corpus

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/melspec-go/melspec/internal/progress"
)

// stateDir holds the log and the locks, in the output folder.
const stateDir = ".melspec"

// A Job is one process's run over its part of a corpus.
type Job struct {
	// Dir is the output folder.
	Dir  string
	Part Part
	// Overwrite allows replacing a file whose audio has changed, or that no job wrote.
	Overwrite bool
	// Prune allows removing the output of clips that the input no longer has.
	Prune bool
	Meter *progress.Meter
	// Report is told of each clip that is bad or was mended.
	Report func(error)

	// ownsUnlogged is for cuts in format 1, which did not log their arrays but took
	// a folder only if it had none.
	ownsUnlogged bool
	// newRecord, unless nil, differs from the folder's only in its [SampleKey].
	newRecord Record
	lock      *os.File
	log       *log
	// finishing, unless nil, gets the outcome of the volume that is on its way to disk.
	finishing chan error
}

// Open starts the job, unless the folder has another record or another job is in
// the way. A folder without a record must have no file that matches one of the
// patterns, unless Overwrite is set. Close must follow, even after an error.
func (j *Job) Open(record Record, patterns ...string) error {
	// Looking before locking leaves no trace in a folder that is refused.
	if _, err := j.checkRecord(record, patterns); err != nil {
		return err
	}
	group := fmt.Sprintf("-of-%d.lock", max(j.Part.Count, 1))
	if err := j.takeLock(fmt.Sprint("job-", j.Part.Index, group), group); err != nil {
		return err
	}
	if err := j.writeRecord(record, patterns); err != nil {
		return err
	}
	var err error
	j.log, err = readLog(j.path(stateDir))
	return err
}

// Close returns once every [Volume] that was written has its name. It takes
// the error that ended the job, if any, and returns the first error of all.
func (j *Job) Close(err error) error {
	if err = cmp.Or(err, j.waitForVolume()); err == nil && j.newRecord != nil {
		err = j.writeJSON(recordName, j.newRecord, os.Rename)
	}
	if j.log != nil && j.log.out != nil {
		err = cmp.Or(err, j.log.out.Close())
	}
	if j.lock != nil {
		j.lock.Close()
	}
	return err
}

// takeLock fails if another process holds this lock, or any whose name does not
// end in group. Only jobs that split the corpus in the same way stay out of each
// other's files.
func (j *Job) takeLock(name, group string) (err error) {
	if err := os.MkdirAll(j.path(stateDir), 0o777); err != nil {
		return err
	}
	if j.lock, err = os.OpenFile(j.path(stateDir, name), os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return err
	}
	if !tryLock(j.lock, true) {
		return fmt.Errorf("another process is writing the same output in %s; give each job its own --shard I/N", j.Dir)
	}
	entries, err := os.ReadDir(j.path(stateDir))
	for _, entry := range entries {
		if other := entry.Name(); !strings.HasSuffix(other, group) && !strings.HasSuffix(other, logSuffix) && isLocked(j.path(stateDir, other)) {
			return fmt.Errorf("another process is writing in %s; only jobs with the same N in --shard I/N can share a folder", j.Dir)
		}
	}
	return err
}

func isLocked(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return !tryLock(file, false)
}

func (j *Job) path(name ...string) string {
	return filepath.Join(j.Dir, filepath.Join(name...))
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
