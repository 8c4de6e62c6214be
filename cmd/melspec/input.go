package main

import (
	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec/audiofile"
)

// An excerpt is the part of each file to use.
type excerpt struct{ offset, duration float64 }

func newExcerpt(flags *pflag.FlagSet) *excerpt {
	e := new(excerpt)
	flags.Float64Var(&e.offset, "offset", 0, "start after so many `seconds`")
	flags.Float64Var(&e.duration, "duration", 0, "use at most so many `seconds`")
	return e
}

// open opens a file, or standard input for "-", and selects the excerpt.
func (e *excerpt) open(c console, path string) (r *audiofile.Reader, err error) {
	if path == "-" {
		r, err = audiofile.NewReader(c.in, "standard input")
	} else {
		r, err = audiofile.Open(path)
	}
	if err != nil {
		return nil, err
	}
	if err := r.SelectSeconds(e.offset, e.duration); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}
