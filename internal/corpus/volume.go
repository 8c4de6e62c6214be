package corpus

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"

	"github.com/melspec-go/melspec/internal/atomicfile"
	"github.com/melspec-go/melspec/internal/parallel"
	"github.com/melspec-go/melspec/internal/progress"
)

// Checkpoints come after so many clips or frames. They depend on nothing else,
// so a resumed job gives the same bytes. Tests lower the first.
var checkpointClips = 256

const checkpointFrames = 1 << 18

// A Volume is files that grow clip by clip and get their names at the end: a
// tar shard, or an archive and its manifest.
type Volume[T any] struct {
	// Names are those of the one or two files. Readers start from the last.
	Names []string
	Clips iter.Seq2[T, error]
	// Source returns what a clip comes from. Make follows it, and does the work.
	// Both run as work does in [parallel.InOrder].
	Source func(clip T) (Source, error)
	Make   func(worker int, clip T, dst *Result) error
	// Append adds a clip to the files.
	Append func(files []*File, clip T, r *Result) error
	// Flush leaves the files such that a new process could append to them or,
	// if last, complete.
	Flush func(files []*File, last bool) error
	// ArrayName is for a Make that calls [Result.WriteArray]. It follows Source,
	// and returns the name that Make gives, or "" if it writes none for the clip.
	ArrayName func(clip T) string

	job     *Job
	slots   []Result
	buffers []*bufio.Writer
}

// A File is one of a volume's files.
type File struct {
	// Size is the number of bytes so far.
	Size   int64
	buffer *bufio.Writer
	file   *os.File
}

func (f *File) Write(p []byte) (int, error) {
	f.Size += int64(len(p))
	return f.buffer.Write(p)
}

// Write makes the files, or what is missing of them. Clips that failed before
// are tried again. v may then be changed and written again, reusing its memory.
// The files get their names in the background, by the end of [Job.Close].
func (v *Volume[T]) Write(ctx context.Context, j *Job) (Lengths, error) {
	if v.job = j; v.slots == nil {
		v.slots = newSlots()
	}
	defer func() {
		for i := range v.slots {
			v.slots[i].spill.Close()
			v.slots[i].spill = nil
		}
	}()
	from, err := v.plan(ctx)
	if IsBad(err) { // one of the names is taken, which need not stop other volumes
		j.Report(err)
		for range v.Clips {
			j.Meter.Add(progress.Tally{Failed: 1})
		}
		return Lengths{}, nil
	} else if err != nil {
		return Lengths{}, err
	}
	for _, failure := range from.failures {
		j.Report(failure.value)
	}
	at := from.trail.end()
	j.Meter.Add(progress.Tally{Kept: at.Clips - len(from.failures), Failed: len(from.failures)})
	if !from.inPartial {
		if err := v.removePartials(); err != nil {
			return Lengths{}, err
		}
	}
	if at.Last {
		return at.Lengths, nil
	}
	files, err := v.open(from)
	if err == nil {
		at, err = v.extend(ctx, files, from)
	}
	if err = cmp.Or(err, j.waitForVolume()); err != nil {
		_ = closeAll(files) // the first error is the one to report
		if errors.Is(err, errKept) {
			err = cmp.Or(v.removePartials(), err)
		}
		return Lengths{}, err
	}
	// The disk catches up while the cores make the next volume.
	finishing := make(chan error, 1)
	j.finishing = finishing
	go func() { finishing <- j.finish(files, at) }()
	return at.Lengths, nil
}

// open logs the trail that the partial files will have, and gives them its bytes.
func (v *Volume[T]) open(from resumption) (files []*File, err error) {
	if err := v.job.logCheckpoints(from.trail...); err != nil {
		return nil, err
	}
	for i, size := range from.trail.end().Sizes {
		path := v.job.path(v.Names[i])
		source := path
		if from.inPartial {
			source = atomicfile.Partial(path)
		}
		file, err := atomicfile.ResumePartial(path, source, size)
		if err != nil {
			return files, err
		}
		if len(v.buffers) == i {
			v.buffers = append(v.buffers, bufio.NewWriterSize(nil, 256<<10))
		}
		v.buffers[i].Reset(file)
		files = append(files, &File{Size: size, buffer: v.buffers[i], file: file})
	}
	return files, nil
}

// extend writes the clips after a checkpoint, and returns the last one, which it
// does not log. It fails if the files would lack a clip of those that they replace.
func (v *Volume[T]) extend(ctx context.Context, files []*File, from resumption) (checkpoint, error) {
	j, at, wasBad := v.job, from.trail.end(), from.replaces.bad()
	clips, frames, dropped := 0, int64(0), 0
	// drop counts a bad clip, if the finished files have it.
	drop := func(i int, cause error) error {
		if from.replaces != nil && !wasBad[i] {
			if dropped++; !j.Prune {
				return v.errWouldLose(cause)
			}
		}
		return nil
	}
	for _, f := range from.failures {
		if err := drop(f.i, f.value); err != nil {
			return at, err
		}
	}
	at.Bad = nil
	err := parallel.InOrder(ctx, 0, Slice(v.Clips, at.Clips, math.MaxInt), v.slots,
		func(worker int, clip T, r *Result) {
			if v.start(clip, r); r.err == nil {
				r.err = v.Make(worker, clip, r)
			}
		},
		func(clip T, r *Result) error {
			if r.err == nil {
				r.err = v.Append(files, clip, r)
				at.stamp, at.Lengths = at.stamp.then(r.stamp), at.Lengths.With(Lengths{true, r.Frames, r.Frames})
				frames += r.Frames
			} else if IsBad(r.err) {
				at.Bad = append(at.Bad, at.Clips)
				if err := drop(at.Clips, r.err); err != nil {
					return err
				}
			}
			if err := j.count(r); err != nil {
				return err
			}
			at.Clips++
			if clips++; clips < checkpointClips && frames < checkpointFrames {
				return nil
			}
			if err := v.flush(files, &at); err != nil {
				return err
			}
			err := j.logCheckpoints(at)
			clips, frames, at.Bad = 0, 0, nil
			return err
		})
	if err != nil {
		return at, err
	}
	if dropped > 0 && !at.Lengths.Any {
		return at, fmt.Errorf("%s %w, because none of its clips can be read now", v.path(), errKept)
	}
	j.Meter.Add(progress.Tally{Removed: dropped})
	at.Last = true
	return at, v.flush(files, &at)
}

func (v *Volume[T]) removePartials() (err error) {
	for _, name := range v.Names {
		_, failed := remove(atomicfile.Partial(v.job.path(name)))
		err = cmp.Or(err, failed)
	}
	return err
}

func (v *Volume[T]) start(clip T, r *Result) {
	source, err := v.Source(clip)
	r.start(v.job, source, err)
}

func (v *Volume[T]) path() string { return v.job.path(v.Names[len(v.Names)-1]) }

// flush writes all that a checkpoint covers, and gives it the files' sizes.
func (v *Volume[T]) flush(files []*File, at *checkpoint) error {
	err := v.Flush(files, at.Last)
	at.Sizes = make([]int64, len(files))
	for i, f := range files {
		at.Sizes[i], err = f.Size, cmp.Or(err, f.buffer.Flush())
	}
	return err
}

func (j *Job) logCheckpoints(points ...checkpoint) error {
	entries := make([]entry, len(points))
	for i, c := range points {
		entries[i] = entry{c.stamp, c.Names[len(c.Names)-1], &c}
	}
	return j.log.add(entries...)
}

// finish names whole files, once they and then their last checkpoint are on disk.
func (j *Job) finish(files []*File, last checkpoint) (err error) {
	for _, f := range files {
		err = cmp.Or(err, atomicfile.Sync(f.file))
	}
	if err := cmp.Or(err, closeAll(files)); err != nil {
		return err
	}
	if err := j.logCheckpoints(last); err != nil {
		return err
	}
	if err := atomicfile.Sync(j.log.out); err != nil {
		return err
	}
	return j.renameVolume(last.Names)
}

// renameVolume gives their names to those files that are still partial.
func (j *Job) renameVolume(names []string) error {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return sizeOf(atomicfile.Partial(j.path(name))) < 0 })
	if len(names) > 1 { // an old manifest must never be seen beside a new archive
		if _, err := remove(j.path(names[len(names)-1])); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := os.Rename(atomicfile.Partial(j.path(name)), j.path(name)); err != nil {
			return err
		}
	}
	return nil
}

func (j *Job) waitForVolume() (err error) {
	if j.finishing != nil {
		err, j.finishing = <-j.finishing, nil
	}
	return err
}

func closeAll(files []*File) (err error) {
	for _, f := range files {
		err = cmp.Or(err, f.file.Close())
	}
	return err
}
