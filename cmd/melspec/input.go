package main

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/internal/corpus"
)

// newReadOptions declares the flags that say how audio files are read.
func newReadOptions(flags *pflag.FlagSet) *audiofile.Options {
	o := new(audiofile.Options)
	flags.BoolVar(&o.Salvage, "salvage", false, "take what can be decoded of a damaged file, with silence in the gaps")
	return o
}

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
	name      string
	processor *melspec.Processor
}

// open opens a file, or standard input for "-", and selects the excerpt.
func (f *frontEnd) open(ctx context.Context, read *audiofile.Options, path string, part excerpt) (in input, err error) {
	if in.name = path; path == "-" {
		in.name = "standard input"
		in.Reader, err = read.NewReader(ctx, f.console.in, in.name)
	} else {
		in.Reader, err = read.Open(ctx, path)
	}
	if err != nil {
		return in, corpus.Bad(err)
	}
	if err = corpus.Bad(in.SelectSeconds(part.offset, part.duration)); err == nil {
		in.processor, err = f.processor(in.Layout().SampleRate)
	}
	if err != nil {
		in.Close()
	}
	return in, blame(in.name, err)
}

// mendedWarning describes the repairs that reading a clip needed, or is nil if there were none.
func mendedWarning(name string, repairs []audiofile.Repair) error {
	switch len(repairs) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("warning: mended %s: %v", name, repairs[0])
	}
	return fmt.Errorf("warning: mended %s in %d places, first: %v", name, len(repairs), repairs[0])
}
