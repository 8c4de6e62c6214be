package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"

	"github.com/melspec-go/melspec/internal/atomicfile"
)

// recover returns the checkpoint to go on from.
func (v *Volume[T]) recover(journal *os.File) (checkpoint, error) {
	sizes := make([]int64, len(v.Names))
	var named []int // the files that have their final names
	for i, name := range v.Names {
		path := v.job.path(name)
		info, err := os.Stat(atomicfile.Partial(path))
		if errors.Is(err, fs.ErrNotExist) {
			if info, err = os.Stat(path); err == nil {
				named = append(named, i)
			}
		}
		if err == nil {
			sizes[i] = info.Size()
		} else if !errors.Is(err, fs.ErrNotExist) {
			return checkpoint{}, err
		}
	}
	if info, err := journal.Stat(); err == nil && info.Size() == 0 && named != nil && !v.job.Overwrite {
		return checkpoint{}, advise(fmt.Errorf("%s exists, and nothing says what it was made from", v.job.path(v.Names[named[0]])))
	}
	points, err := readJournal(journal, sizes)
	if err != nil {
		return checkpoint{}, err
	}
	// A file that is not as it was left may have any bytes.
	if end := points[len(points)-1]; slices.ContainsFunc(named, func(i int) bool { return !end.Last || end.Sizes[i] != sizes[i] }) {
		return points[0], nil
	}
	return v.check(points)
}

var errChanged = errors.New("has changed or gone since")

// check returns the last checkpoint that a new run would also reach: the good
// clips before it are unchanged, and the bad ones still fail. It makes
// again those of them that are lost.
func (v *Volume[T]) check(points []checkpoint) (checkpoint, error) {
	var bad []int
	for _, c := range points {
		bad = append(bad, c.Bad...)
	}
	var (
		sum      stamp
		failures []error // since the last checkpoint
		mended   bool
		lost     []int
	)
	keep, next, lostBefore := 0, 1, 0
	reach := func(clips int) error {
		for ; next < len(points) && points[next].Clips == clips; next++ {
			if points[next].Stamp != sum {
				return errChanged
			}
			if !mended {
				keep = next
				v.job.add(Tally{Kept: clips - points[next-1].Clips - len(failures) - (len(lost) - lostBefore)})
				lostBefore = len(lost)
				for _, err := range failures {
					_ = v.job.count(err) // all are bad clips
				}
			}
			failures = failures[:0]
		}
		return nil
	}
	err := reach(0)
	if err == nil {
		err = InOrder(Slice(number(v.Clips), 0, points[len(points)-1].Clips), v.slots,
			func(worker int, c numbered[T], r *Result) {
				v.work(worker, c.clip, r, has(bad, c.i))
				r.lost = r.err == nil && v.IsLost != nil && v.IsLost(c.clip)
			},
			func(c numbered[T], r *Result) error {
				switch {
				case !has(bad, c.i):
					if sum = sum.then(r.stamp); r.lost {
						lost = append(lost, c.i)
					}
				case r.err == nil:
					mended = true
				case IsBad(r.err):
					failures = append(failures, r.err)
				default:
					return r.err
				}
				return reach(c.i + 1)
			})
	}
	switch {
	case !errors.Is(err, errChanged):
	case v.job.Overwrite:
		err = nil
	default:
		err = advise(fmt.Errorf("%s was made from audio that %w", v.job.path(v.Names[len(v.Names)-1]), err))
	}
	// Only now is their audio known to be what the other clips' was.
	if err == nil && lostBefore > 0 {
		err = v.restore(lost[:lostBefore])
	}
	return points[keep], err
}

func (v *Volume[T]) restore(lost []int) error {
	return InOrder(Slice(number(v.Clips), lost[0], lost[len(lost)-1]+1), v.slots,
		func(worker int, c numbered[T], r *Result) {
			if has(lost, c.i) {
				v.work(worker, c.clip, r, true)
			}
		},
		func(c numbered[T], r *Result) error {
			if !has(lost, c.i) {
				return nil
			}
			return v.job.count(r.err)
		})
}

func has(sorted []int, i int) bool {
	_, found := slices.BinarySearch(sorted, i)
	return found
}

type numbered[T any] struct {
	i    int
	clip T
}

func number[T any](clips iter.Seq2[T, error]) iter.Seq2[numbered[T], error] {
	return func(yield func(numbered[T], error) bool) {
		i := 0
		for clip, err := range clips {
			if !yield(numbered[T]{i, clip}, err) {
				return
			}
			i++
		}
	}
}
