package melspec

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/melspec-go/melspec/internal/rawfloat"
)

// A Recording processes a clip too long for memory, with any Config, and gives
// the values of a [Stream]. Frames wait in the caller's storage until the end,
// when the peak and the statistics are known. It is not safe for concurrent use.
type Recording struct {
	stream *Stream
	spool  io.ReadWriteSeeker
	piece  Spectrogram
	err    error // of the spool, after which nothing can be trusted
}

// NewRecording starts a recording of audio in the given format. spool must be
// empty, and is usually a temporary file; it takes four bytes for each mel band
// of each frame.
func (p *Processor) NewRecording(sampleRate, channels int, spool io.ReadWriteSeeker) (*Recording, error) {
	stream, err := p.newStream(sampleRate, channels, chain{})
	if err != nil {
		return nil, err
	}
	r := &Recording{stream: stream, spool: spool}
	if spool == nil {
		r.err = errors.New("it is nil")
	} else if size, err := spool.Seek(0, io.SeekEnd); err != nil || size > 0 {
		r.err = cmp.Or(err, errors.New("it is not empty"))
	}
	if r.err != nil {
		return nil, r.spoolError()
	}
	return r, nil
}

// Push takes interleaved samples, as [Stream.Push] does.
func (r *Recording) Push(samples []float32) error {
	r.piece.Reset()
	return r.save(r.stream.Push(&r.piece, samples))
}

func (r *Recording) save(err error) error {
	if err != nil {
		return err
	}
	if r.err == nil {
		_, r.err = r.spool.Write(rawfloat.Memory(r.piece.Data))
	}
	return r.spoolError()
}

func (r *Recording) spoolError() error {
	if r.err != nil {
		return fmt.Errorf("melspec: the recording's spool: %w", r.err)
	}
	return nil
}

// Finish ends the clip and calls emit with its frames, about a megabyte at a
// time. total is the number of frames in all. The piece is valid only during
// the call. emit is called at least once, and an error from it ends the work,
// which another Finish does again.
func (r *Recording) Finish(emit func(piece *Spectrogram, total int64) error) error {
	if !r.stream.flushed {
		r.piece.Reset()
		if err := r.save(r.stream.Flush(&r.piece)); err != nil {
			return err
		}
	}
	w := newWorkspace()
	defer w.release()
	p := r.stream.p
	total, _ := p.chain.shape(r.stream.frames, 1)
	return longClip{p, w, &r.stream.state, r.stream.frames, r}.finish(func(s *Spectrogram) error { return emit(s, total) })
}

func (r *Recording) read(_ *workspace, dst []float32, first int64) error {
	if first == 0 && r.err == nil {
		_, r.err = r.spool.Seek(0, io.SeekStart)
	}
	if r.err == nil {
		_, r.err = io.ReadFull(r.spool, rawfloat.Memory(dst))
	}
	return r.spoolError()
}
