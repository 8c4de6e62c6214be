package main

import (
	"fmt"
	"slices"
	"sync"

	"github.com/melspec-go/melspec"
)

// A stream keeps its finished frames until the caller takes them. Its lock
// keeps memory safe if calls overlap.
type stream struct {
	lock     sync.Mutex
	stream   *melspec.Stream
	melMajor bool
	waiting  melspec.Spectrogram
}

func (p *processor) newStream(rate int64) (*stream, error) {
	mel, err := p.at(rate)
	if err != nil {
		return nil, err
	}
	s := &stream{melMajor: p.melMajor, waiting: melspec.Spectrogram{Bands: mel.Bands()}}
	s.stream, err = mel.NewStream(int(rate), 1)
	return s, err
}

// push takes a chunk, or nil for the end, and returns how many frames wait.
func (s *stream) push(chunk *clip) (int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if chunk == nil {
		err := s.stream.Flush(&s.waiting)
		return s.waiting.Frames, err
	}
	memory := borrow()
	defer memory.release()
	samples, err := chunk.mono(memory)
	if err == nil {
		err = s.stream.Push(&s.waiting, samples)
	}
	return s.waiting.Frames, err
}

// take moves the first frames to out.
func (s *stream) take(out []float32, frames int64) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	if frames < 0 || frames > int64(s.waiting.Frames) {
		return fmt.Errorf("%d frames are asked for, but %d are waiting", frames, s.waiting.Frames)
	}
	first := melspec.Spectrogram{Frames: int(frames), Bands: s.waiting.Bands}
	first.Data = s.waiting.Data[:first.Frames*first.Bands]
	if err := checkRoom(out, len(first.Data)); err != nil {
		return err
	}
	if s.melMajor {
		first.MelMajor(out)
	} else {
		copy(out, first.Data)
	}
	s.waiting.Data = slices.Delete(s.waiting.Data, 0, len(first.Data))
	s.waiting.Frames -= first.Frames
	return nil
}
