package corpus

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/melspec-go/melspec/internal/atomicfile"
	"github.com/melspec-go/melspec/internal/parallel"
)

// A resumption is the earlier work on a volume that a run can keep.
type resumption struct {
	trail trail
	// inPartial says that the trail's bytes are in the partial files, not the finished ones.
	inPartial bool
	// failures are the errors of the trail's bad clips, which still fail.
	failures []numbered[error]
	// replaces is the trail of the finished files, if any of them are there.
	replaces trail
}

// plan finds the furthest place to go on from, in the finished files or the partial ones.
func (v *Volume[T]) plan(ctx context.Context) (from resumption, err error) {
	j := v.job
	h := j.log.volumes[v.Names[len(v.Names)-1]]
	// Without a later trail, partial files are finished ones that a kill kept from their names.
	if h.finished != nil && h.partial == nil && slices.Equal(h.finished.end().Sizes, v.sizes(atomicfile.Partial, keepPath)) {
		if err := j.renameVolume(v.Names); err != nil {
			return from, blameName(v.path(), err)
		}
	}
	var replaces trail
	for _, name := range v.Names {
		if exists, err := j.checkFree(j.path(name), h.finished != nil); err != nil {
			return from, err
		} else if exists {
			replaces = h.finished
		}
	}
	from.trail = newTrail(v.Names)
	if h.finished != nil && slices.Equal(h.finished.end().Sizes, v.sizes(keepPath)) {
		from, err = v.verify(ctx, h.finished)
	}
	if partial := v.writtenPart(h.partial); err == nil && !from.trail.end().Last && len(partial) > len(from.trail) {
		var further resumption
		if further, err = v.verify(ctx, partial); len(further.trail) > len(from.trail) {
			from, from.inPartial = further, true
		}
	}
	from.replaces = replaces
	return from, err
}

func keepPath(path string) string { return path }

// sizes returns the size of each file under the first of these forms of its path
// that exists, or -1.
func (v *Volume[T]) sizes(forms ...func(path string) string) []int64 {
	sizes := slices.Repeat([]int64{-1}, len(v.Names))
	for i, name := range v.Names {
		for _, form := range forms {
			if sizes[i] < 0 {
				sizes[i] = sizeOf(form(v.job.path(name)))
			}
		}
	}
	return sizes
}

// writtenPart returns the checkpoints whose bytes the partial files hold.
func (v *Volume[T]) writtenPart(t trail) trail {
	sizes := v.sizes(atomicfile.Partial)
	for n, c := range t {
		for i, size := range c.Sizes {
			if len(c.Sizes) != len(sizes) || size > sizes[i] {
				return t[:n]
			}
		}
	}
	return t
}

var (
	errChanged = errors.New("was made from audio that has changed since")
	errKept    = errors.New("is kept as it is")
)

// verify returns as much of a trail as a new run would repeat: the good clips
// are unchanged and have their arrays, and the bad ones still fail. It is an
// error if the rest may not be replaced.
func (v *Volume[T]) verify(ctx context.Context, t trail) (resumption, error) {
	var (
		wasBad   = t.bad()
		kept     = resumption{trail: t[:1]}
		next     = 1 // the checkpoint that the clips are coming to
		sum      stamp
		failures []numbered[error]
		differs  bool // a new run would have done something else by now
	)
	reach := func(clips int) error {
		for ; next < len(t) && t[next].Clips == clips; next++ {
			if t[next].stamp != sum {
				return errChanged
			}
			if !differs {
				kept = resumption{trail: t[:next+1], failures: failures}
			}
		}
		return nil
	}
	_ = reach(0) // for a volume without clips, which has no audio to change
	err := parallel.InOrder(ctx, 0, Slice(number(v.Clips), 0, t.end().Clips), v.slots,
		func(worker int, c numbered[T], r *Result) {
			if v.start(c.value, r); r.err == nil && wasBad[c.i] {
				r.trial = true
				r.err = v.Make(worker, c.value, r)
			} else if r.err == nil {
				r.kept = v.ArrayName == nil || r.hasArray(v.ArrayName(c.value))
			}
		},
		func(c numbered[T], r *Result) error {
			switch {
			case r.err == nil && wasBad[c.i]:
				differs = true
			case r.err == nil:
				sum, differs = sum.then(r.stamp), differs || !r.kept
			case !IsBad(r.err):
				return r.err
			case wasBad[c.i]:
				failures = append(failures, numbered[error]{c.i, r.err})
			case !v.job.Prune:
				return v.errWouldLose(r.err)
			}
			return reach(c.i + 1)
		})
	switch {
	case !errors.Is(err, errChanged):
		return kept, err
	case v.job.Overwrite:
		return kept, nil
	}
	return kept, fmt.Errorf("%s %w; choose another folder, or replace it with --overwrite", v.path(), err)
}

// errWouldLose ends the job, so it does not wrap the clip's error.
func (v *Volume[T]) errWouldLose(cause error) error {
	return fmt.Errorf("%s %w, because it has a clip that cannot be made again (%s); to leave such clips out, give --overwrite --prune", v.path(), errKept, cause.Error())
}

type numbered[T any] struct {
	i     int
	value T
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
