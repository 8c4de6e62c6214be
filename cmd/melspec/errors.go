package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/internal/corpus"
)

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A clipError gives the name of the clip that an error is about.
type clipError struct {
	name string
	err  error
}

func (e clipError) Error() string { return e.name + ": " + e.err.Error() }
func (e clipError) Unwrap() error { return e.err }

// blame makes an error in writing a clip's output the clip's fault, so that a job
// goes on, unless it comes from the output's file, as a full disk does.
func blame(name string, err error) error {
	if _, ofFile := errors.AsType[*fs.PathError](err); err == nil || ofFile || corpus.IsBad(err) {
		return err
	}
	return corpus.Bad(clipError{name, err})
}

// report prints an error after the program's name. The library's errors start
// with that name too, and lose it here. A path that has the word keeps it.
func report(w io.Writer, err error) {
	text, library := err.Error(), ""
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if _, startsWithName := inner.(clipError); startsWithName { //nolint:errorlint // only this link of the chain
			library = ""
		} else if strings.HasPrefix(inner.Error(), "melspec: ") {
			library = inner.Error()
		}
	}
	if at := strings.LastIndex(text, library); at >= 0 {
		text = text[:at] + strings.TrimPrefix(text[at:], "melspec: ")
	}
	if errors.Is(err, audiofile.ErrDamaged) {
		text += "; --salvage takes what can be decoded"
	}
	fmt.Fprintln(w, "melspec:", text)
}
