package main

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/settings"
)

// The kinds of error in melspec.h.
const (
	badValue = iota + 1
	badKeyword
	systemError
	internalError
)

// A failure is a melspec_error.
type failure struct {
	message          string
	kind, code, clip int64
}

var errPanic = errors.New("internal error")

// guard turns a panic, which would end the caller's process, into an error.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack())
		}
	}()
	return call()
}

func classify(err error) failure {
	f := failure{kind: badValue, clip: -1}
	if inClip, ok := errors.AsType[*melspec.ClipError](err); ok {
		f.clip, err = int64(inClip.Clip), inClip.Err
	}
	f.message = strings.TrimPrefix(err.Error(), "melspec: ")
	if code, ok := errors.AsType[syscall.Errno](err); ok {
		f.kind, f.code = systemError, int64(code)
	} else if errors.As(err, new(*settings.KeywordError)) {
		f.kind = badKeyword
	} else if errors.Is(err, errPanic) {
		f.kind = internalError
	}
	return f
}
