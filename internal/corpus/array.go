package corpus

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/atomicfile"
	"github.com/melspec-go/melspec/npy"
)

// WriteArray lets write fill the clip's own .npy file, unless an earlier run made
// that from the same audio. The name is relative to the job's folder, with slashes.
func (r *Result) WriteArray(name string, write func(*os.File) error) error {
	j, path := r.job, r.job.path(name)
	madeFrom, logged := j.log.files[hashName(name)]
	exists, err := j.checkFree(path, logged || j.ownsUnlogged)
	switch {
	case err != nil:
		return err
	case exists && madeFrom == r.stamp && isWholeArray(path):
		r.kept = true
		return nil
	case exists && madeFrom != r.stamp && madeFrom != unknown && !j.Overwrite:
		return Bad(fmt.Errorf("%s was made from audio that has changed since; replace it with --overwrite", path))
	}
	file, err := atomicfile.CreatePartial(path)
	if err != nil {
		return blameName(path, err)
	}
	if err = cmp.Or(write(file), checkStillOurs(file), file.Close()); err == nil && !r.trial {
		err = j.rename(name, r.stamp, exists)
	}
	if err != nil || r.trial {
		os.Remove(file.Name())
	}
	return err
}

// checkStillOurs notices a job that has taken the partial file for one that a
// kill left. Two jobs get the same clip if the input changed between their starts.
func checkStillOurs(file *os.File) error {
	ours, errOurs := file.Stat()
	named, errNamed := os.Lstat(file.Name())
	if errOurs != nil || errNamed != nil || !os.SameFile(ours, named) {
		return Bad(fmt.Errorf("another job is writing %s", file.Name()))
	}
	return nil
}

// rename gives a partial file its name. Wherever a kill falls, the log has that
// name, and does not take an old file for the new one.
func (j *Job) rename(name string, madeFrom stamp, replacing bool) error {
	first := entry{name: name, stamp: madeFrom}
	if replacing {
		first.stamp = unknown
	}
	if err := j.log.add(first); err != nil {
		return err
	}
	path := j.path(name)
	if err := os.Rename(atomicfile.Partial(path), path); err != nil || !replacing {
		return blameName(path, err)
	}
	return j.log.add(entry{name: name, stamp: madeFrom})
}

// hasArray reports whether the clip's .npy file is there, whole and of this audio.
func (r *Result) hasArray(name string) bool {
	if name == "" { // the clip needs none
		return true
	}
	madeFrom, logged := r.job.log.files[hashName(name)]
	return (madeFrom == r.stamp || !logged && r.job.ownsUnlogged) && isWholeArray(r.job.path(name))
}

// isWholeArray reports whether path is a .npy file that reaches its last row.
func isWholeArray(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	// Asked for rows past the end, ReadFrames only seeks there.
	if npy.ReadFrames(new(melspec.Spectrogram), file, math.MaxInt, math.MaxInt) != nil {
		return false
	}
	end, err := file.Seek(0, io.SeekCurrent)
	info, statErr := file.Stat()
	return err == nil && statErr == nil && info.Size() == end
}
