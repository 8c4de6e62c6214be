package melspec

import (
	"fmt"
	"io"
	"unsafe"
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
	return &Recording{stream: stream, spool: spool}, nil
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
		_, r.err = r.spool.Write(asBytes(r.piece.Data))
	}
	return r.spoolError()
}

func (r *Recording) spoolError() error {
	if r.err != nil {
		return fmt.Errorf("melspec: the recording's spool: %w", r.err)
	}
	return nil
}

// Finish ends the clip and calls emit with its frames, a few megabytes at a
// time. total is the number of frames in all. The piece is valid only during
// the call. emit is called at least once, and an error from it ends the work.
func (r *Recording) Finish(emit func(piece *Spectrogram, total int64) error) error {
	r.piece.Reset()
	if err := r.save(r.stream.Flush(&r.piece)); err != nil {
		return err
	}
	p, state := r.stream.p, &r.stream.state
	if p.chain.perClip >= 0 {
		err := r.replay(p.chain.steps[:p.chain.perClip], func(s *Spectrogram) error {
			state.statistics.add(p.framer.set, s)
			return nil
		})
		if err != nil {
			return err
		}
	}
	total, _ := p.chain.shape(r.stream.frames, 1)
	return r.replay(p.chain.steps, func(s *Spectrogram) error { return emit(s, total) })
}

// replay reads the frames back through steps.
func (r *Recording) replay(steps []step, use func(*Spectrogram) error) error {
	const pieceValues = 1 << 20
	w := newWorkspace()
	defer w.release()
	p, state := r.stream.p, &r.stream.state
	state.rewind()
	width := p.framer.program.Outputs()
	// Whole chunks give the statistics the same bits as in Process.
	size := int64(max(pieceValues/max(width, p.Bands())/statisticsChunk, 1) * statisticsChunk)
	_, r.err = r.spool.Seek(0, io.SeekStart)
	for left := r.stream.frames; r.err == nil; left -= size {
		w.held.reshape(int(min(left, size)), width)
		if _, r.err = io.ReadFull(r.spool, asBytes(w.held.Data)); r.err != nil {
			break
		}
		applySteps(steps, w, state, &w.held, left <= size)
		if err := use(&w.held); err != nil || left <= size {
			return err
		}
	}
	return r.spoolError()
}

func asBytes(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
