package corpus

import (
	"io"

	"github.com/melspec-go/melspec/internal/atomicfile"
)

// resultMemory is how much of a Result stays in memory.
const resultMemory = 512 << 10

// A Result holds what one clip adds to a [Volume], until its turn comes. A
// large one waits on the output's disk.
type Result struct {
	// Frames is the length of the clip's features.
	Frames int64

	dir   string
	bytes []byte // those after the spilled ones
	spill *atomicfile.Scratch

	stamp stamp
	lost  bool
	err   error
}

func (r *Result) Write(p []byte) (n int, err error) {
	if len(r.bytes)+len(p) <= resultMemory {
		r.bytes = append(r.bytes, p...)
		return len(p), nil
	}
	if r.spill == nil {
		if r.spill, err = atomicfile.NewScratch(r.dir); err != nil {
			return 0, err
		}
	}
	if _, err := r.spill.Write(r.bytes); err != nil {
		return 0, err
	}
	r.bytes = r.bytes[:0]
	return r.spill.Write(p)
}

// CopyTo writes what r holds.
func (r *Result) CopyTo(w io.Writer) error {
	if r.spill != nil {
		if _, err := r.spill.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(w, r.spill); err != nil {
			return err
		}
	}
	_, err := w.Write(r.bytes)
	return err
}

func (r *Result) reset(dir string) {
	r.spill.Close()
	*r = Result{dir: dir, bytes: r.bytes[:0]}
}
