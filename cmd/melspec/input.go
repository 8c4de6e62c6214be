package main

import (
	"math"

	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/internal/corpus"
)

// An excerpt is the part of each file to use.
type excerpt struct{ offset, duration float64 }

func newExcerpt(flags *pflag.FlagSet) *excerpt {
	e := new(excerpt)
	flags.Float64Var(&e.offset, "offset", 0, "start after so many `seconds`; a negative number counts from the end")
	flags.Float64Var(&e.duration, "duration", 0, "use at most so many `seconds`")
	return e
}

func (e excerpt) check() error {
	if math.IsNaN(e.offset-e.offset) || math.IsInf(e.duration, 0) || !(e.duration >= 0) {
		return usagef("--offset and --duration must be finite, and the duration 0 or more")
	}
	return nil
}

// An input is an open audio file, with the Processor for it.
type input struct {
	*audiofile.Reader
	processor *melspec.Processor
}

// open opens a file, or standard input for "-", and selects the excerpt.
func (f *frontEnd) open(path string, part excerpt) (in input, err error) {
	if path == "-" {
		in.Reader, err = audiofile.NewReader(f.console.in, inputName(path))
	} else {
		in.Reader, err = audiofile.Open(path)
	}
	if err != nil {
		return in, corpus.Bad(err)
	}
	if err = corpus.Bad(in.SelectSeconds(part.offset, part.duration)); err == nil {
		in.processor, err = f.processor(in.Info().SampleRate)
	}
	if err != nil {
		in.Close()
	}
	return in, blame(inputName(path), err)
}

func (in input) clip() clip { return clip{in.Read, in.Info().SampleRate, in.Info().Channels} }

func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}
