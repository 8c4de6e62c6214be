package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"
)

func setUpExtract(flags *pflag.FlagSet) func(console, []string) error {
	output := flags.StringP("output", "o", "", "the .npy `file` to write")
	front, part := newFrontEnd(flags, "librosa"), newExcerpt(flags)
	layout := flags.String("layout", "", "the `order` of the axes: time-major or mel-major (default: as the preset's reference)")
	return func(c console, args []string) error {
		if len(args) != 1 || *output == "" {
			return usagef("extract takes one input, and the output after -o")
		}
		if err := front.prepare(c); err != nil {
			return err
		}
		melMajor, err := front.isMelMajor(*layout)
		if err != nil {
			return err
		}
		if sameFile(args[0], *output) {
			return fmt.Errorf("%s is both the input and the output", *output)
		}
		e := extractor{front: front, melMajor: melMajor}
		return e.extract(c, *output, args[0], part)
	}
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}
