package corpus

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/melspec-go/melspec/internal/parallel"
	"github.com/melspec-go/melspec/internal/progress"
)

// A Mirror is a folder with a .npy file for each clip. Clips can be added or
// mended between runs.
type Mirror struct {
	Clips int
	// Name returns the name of clip i's output within the folder, with slashes.
	Name   func(i int) string
	Source func(i int) Source
	// Make runs as work does in [parallel.InOrder]. It may set r.Mended.
	Make func(worker, i int, dst *os.File, r *Result) error
	// Add allows output of other clips to stay in the folder. So does Overwrite.
	Add bool

	names []uint64 // hashed and sorted
}

// FindTwins returns two clips whose outputs have the same name, if there are any.
// It must come before Write.
func (m *Mirror) FindTwins() (first, second int, found bool) {
	m.names = make([]uint64, m.Clips)
	for i := range m.names {
		m.names[i] = hashName(m.Name(i))
	}
	byClip := slices.Clone(m.names)
	slices.Sort(m.names)
	for k := 1; k < m.Clips; k++ {
		if name := m.names[k]; name == m.names[k-1] {
			first = slices.Index(byClip, name)
			return first, first + 1 + slices.Index(byClip[first+1:], name), true
		}
	}
	return 0, 0, false
}

// Write makes the files of the job's part that are missing.
func (m *Mirror) Write(ctx context.Context, j *Job) error {
	if !m.Add && !j.Overwrite && !j.Prune {
		err := m.eachOther(j, func(name string) error {
			return fmt.Errorf("%s is the output of other input; choose another folder, keep such files with --add, or remove them with --prune", j.path(name))
		})
		if err != nil {
			return err
		}
	}
	anyGood := false
	err := parallel.InOrder(ctx, 0, parallel.Count(j.Part.Share(m.Clips)), newSlots(),
		func(worker, k int, r *Result) { m.work(j, worker, j.Part.Index+k*max(j.Part.Count, 1), r) },
		func(_ int, r *Result) error {
			anyGood = anyGood || r.err == nil
			return j.count(r)
		})
	// If every clip failed, the input is likelier to be wrong than the old output.
	if err != nil || !j.Prune || !anyGood {
		return err
	}
	return m.eachOther(j, func(name string) error {
		gone, err := remove(j.path(name))
		if !gone {
			return err
		}
		j.Meter.Add(progress.Tally{Removed: 1})
		return j.log.add(entry{name: name, stamp: removed})
	})
}

func (m *Mirror) work(j *Job, worker, i int, r *Result) {
	source, name := m.Source(i), m.Name(i)
	if r.start(j, source, nil); r.err != nil {
		return
	}
	r.err = r.WriteArray(name, func(file *os.File) error {
		if j.Overwrite && slices.ContainsFunc(source.Files, func(audio string) bool { return SameFile(audio, j.path(name)) }) {
			return Bad(fmt.Errorf("%s is both an input and its output", j.path(name)))
		}
		return m.Make(worker, i, file, r)
	})
}

// eachOther calls use for the arrays in the folder that belong to none of m's clips.
func (m *Mirror) eachOther(j *Job, use func(name string) error) error {
	return j.log.eachName(func(name string) error {
		madeFrom, ours := j.log.files[hashName(name)]
		if _, wanted := slices.BinarySearch(m.names, hashName(name)); wanted || !ours || madeFrom == noAudio || sizeOf(j.path(name)) < 0 {
			return nil
		}
		return use(name)
	})
}
