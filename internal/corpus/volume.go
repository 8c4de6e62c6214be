package corpus

import (
	"bufio"
	"cmp"
	"iter"
	"math"
	"os"
	"slices"

	"github.com/melspec-go/melspec/internal/atomicfile"
)

// Checkpoints come after so many clips or frames. They depend on nothing else,
// so a resumed job gives the same bytes.
const (
	checkpointClips  = 256
	checkpointFrames = 1 << 18
)

// A Volume is files that grow clip by clip and get their names at the end: a
// tar shard, or an archive and its manifest. A journal lets it be resumed.
type Volume[T any] struct {
	// Names are those of the files, in the order in which they are to appear.
	Names []string
	Clips iter.Seq2[T, error]
	// Audio returns the file that a clip comes from. Make follows it, and does
	// the work. Both run as work does in [InOrder].
	Audio func(clip T) (string, error)
	Make  func(worker int, clip T, dst *Result) error
	// Append adds a clip to the files.
	Append func(files []*File, clip T, r *Result) error
	// Settle leaves the files such that a new process could append to them or,
	// if last, complete.
	Settle func(files []*File, last bool) error
	// IsLost is for a Make that writes a file of its own for each clip. It follows
	// Audio, and reports whether a finished clip needs Make again, without Append.
	IsLost func(clip T) bool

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
// The files get their names in the background, by the end of [Job.Wait].
func (v *Volume[T]) Write(j *Job) (Lengths, error) {
	if v.job = j; v.slots == nil {
		v.slots = NewSlots[Result]()
	}
	defer func() {
		for i := range v.slots {
			v.slots[i].reset("")
		}
	}()
	journal, err := j.openLog(v.Names[len(v.Names)-1] + ".journal")
	if err != nil {
		return Lengths{}, err
	}
	at, err := v.recover(journal)
	if err == nil && !at.Last {
		err = v.extend(journal, &at)
	}
	if err = cmp.Or(err, j.Wait()); err != nil {
		journal.Close()
		return Lengths{}, err
	}
	// The disk catches up while the cores make the next volume.
	names, finishing := slices.Clone(v.Names), make(chan error, 1)
	j.finishing = finishing
	go func() { finishing <- cmp.Or(j.finish(journal, names), journal.Close()) }()
	return at.Lengths, nil
}

// finish names the files, once they and the journal that vouches for them are on disk.
func (j *Job) finish(journal *os.File, names []string) error {
	for _, name := range names {
		if !exists(atomicfile.Partial(j.path(name))) {
			continue
		}
		if err := atomicfile.Sync(journal); err != nil {
			return err
		}
		if err := atomicfile.CommitSynced(j.path(name)); err != nil {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// work stamps a clip and, if asked, makes it.
func (v *Volume[T]) work(worker int, clip T, r *Result, makeIt bool) {
	r.reset(v.job.Dir)
	path, err := v.Audio(clip)
	if r.err = Bad(err); err == nil {
		r.stamp, r.err = stampFile(path)
	}
	if r.err == nil && makeIt {
		r.err = v.Make(worker, clip, r)
	}
}

// extend drops what follows the checkpoint, and writes the rest.
func (v *Volume[T]) extend(journal *os.File, at *checkpoint) error {
	files := make([]*File, len(v.Names))
	for i := range slices.Backward(v.Names) {
		f, err := v.reopen(i, at.Sizes[i])
		if err != nil {
			return err
		}
		defer f.file.Close()
		files[i] = f
	}
	if err := cutTo(journal, at.journalSize); err != nil {
		return err
	}
	at.Bad = nil
	clips, frames := 0, int64(0)
	err := InOrder(Slice(v.Clips, at.Clips, math.MaxInt), v.slots,
		func(worker int, clip T, r *Result) { v.work(worker, clip, r, true) },
		func(clip T, r *Result) error {
			if r.err == nil {
				r.err = v.Append(files, clip, r)
				at.Stamp, at.Lengths = at.Stamp.then(r.stamp), at.Lengths.With(Lengths{true, r.Frames, r.Frames})
				frames += r.Frames
			} else {
				at.Bad = append(at.Bad, at.Clips)
			}
			if err := v.job.count(r.err); err != nil {
				return err
			}
			at.Clips++
			if clips++; clips < checkpointClips && frames < checkpointFrames {
				return nil
			}
			clips, frames = 0, 0
			return v.settle(journal, files, at)
		})
	if err != nil {
		return err
	}
	at.Last = true
	return v.settle(journal, files, at)
}

// reopen takes a file's name away, if it has it, before changing a byte.
func (v *Volume[T]) reopen(i int, size int64) (*File, error) {
	path := v.job.path(v.Names[i])
	partial := atomicfile.Partial(path)
	if !exists(partial) && exists(path) {
		if err := os.Rename(path, partial); err != nil {
			return nil, err
		}
	}
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := cutTo(file, size); err != nil {
		file.Close()
		return nil, err
	}
	for len(v.buffers) <= i {
		v.buffers = append(v.buffers, bufio.NewWriterSize(nil, 256<<10))
	}
	v.buffers[i].Reset(file)
	return &File{Size: size, buffer: v.buffers[i], file: file}, nil
}

// settle writes a checkpoint, after all that it vouches for.
func (v *Volume[T]) settle(journal *os.File, files []*File, at *checkpoint) error {
	err := v.Settle(files, at.Last)
	for i, f := range files {
		if at.Sizes[i] = f.Size; err == nil {
			err = f.buffer.Flush()
		}
		if err == nil && at.Last {
			err = f.file.Close()
		}
	}
	if err == nil {
		err = at.appendTo(journal)
	}
	at.Bad = nil
	return err
}
