package mp3

import (
	"errors"
	"fmt"
)

// Every fault in a file, be it an error or the cause of a gap, wraps one of these errors, and its message gives the byte offset.
var (
	// ErrUnsupportedLayer reports MPEG audio of Layer I or II.
	ErrUnsupportedLayer = errors.New("MPEG audio other than Layer III")
	// ErrCorrupt reports bytes that break the format's rules.
	ErrCorrupt = errors.New("corrupt MP3")
	// ErrTruncated reports a file that ends inside a frame or tag, or before the frames that it declares.
	ErrTruncated = errors.New("MP3 cut off")
	// ErrFormatChange reports a frame whose sample rate or channel count differs from the first frame's.
	ErrFormatChange = errors.New("MP3 changes format")
)

func errorAt(kind error, offset int64, format string, args ...any) error {
	return fmt.Errorf("%w at byte %d: %w", kind, offset, fmt.Errorf(format, args...))
}
