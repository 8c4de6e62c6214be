package mp3

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

const inputBufferSize = 32 << 10

// An input is a buffered reader that knows its offset. A read error looks like
// the end of the data, and stays in err for the caller to prefer to its own.
type input struct {
	buffer *bufio.Reader
	offset int64
	ended  bool
	err    error
}

func (in *input) reset(r io.Reader, offset int64) {
	if in.buffer == nil {
		in.buffer = bufio.NewReaderSize(nil, inputBufferSize)
	}
	in.buffer.Reset(r)
	*in = input{buffer: in.buffer, offset: offset}
}

// peek returns the next n bytes, or fewer at the end. They last until the next peek.
func (in *input) peek(n int) []byte {
	if in.ended {
		n = min(n, in.buffer.Buffered())
	}
	b, err := in.buffer.Peek(n)
	if err != nil {
		in.ended = true
		if !errors.Is(err, io.EOF) {
			in.err = fmt.Errorf("reading MP3 at byte %d: %w", in.offset+int64(len(b)), err)
		}
	}
	return b
}

// skip passes over n bytes and reports whether there were as many.
func (in *input) skip(n int64) bool {
	for n > 0 {
		step, _ := in.buffer.Discard(len(in.peek(int(min(n, inputBufferSize))))) // buffered bytes cannot fail
		if step == 0 {
			return false
		}
		in.offset += int64(step)
		n -= int64(step)
	}
	return true
}
