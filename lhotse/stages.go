package lhotse

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// A stage gives one channel's samples piece by piece, and then 0 and io.EOF.
// A recording's audio passes from its file through a stage for each transform.
type stage interface {
	Read(dst []float32) (int, error)
}

type volumeStage struct {
	in     stage
	factor float32
}

func (s volumeStage) Read(dst []float32) (int, error) {
	n, err := s.in.Read(dst)
	for i := range dst[:n] {
		dst[i] *= s.factor
	}
	return n, err
}

type resampleStage struct {
	stream   *melspec.ResampleStream
	from, to int

	in            stage
	taken         int64
	ended         bool
	input, output []float32
	given         int // of output
}

func (s *resampleStage) reset(in stage) {
	s.stream.Reset()
	s.in, s.taken, s.ended, s.output, s.given = in, 0, false, s.output[:0], 0
}

func (s *resampleStage) Read(dst []float32) (int, error) {
	for s.given == len(s.output) {
		if s.ended {
			return 0, io.EOF
		}
		if err := s.refill(); err != nil {
			return 0, err
		}
	}
	n := copy(dst, s.output[s.given:])
	s.given += n
	return n, nil
}

func (s *resampleStage) refill() (err error) {
	// Pieces are always full, because a stream's rounding depends on their sizes.
	const pieceSamples = 1 << 15 // at the higher rate
	s.input = rawfloat.Resize(s.input, 1+int(pieceSamples*int64(s.from)/int64(max(s.from, s.to))))
	filled := 0
	for filled < len(s.input) && !s.ended {
		n, err := s.in.Read(s.input[filled:])
		if s.ended = errors.Is(err, io.EOF); err != nil && !s.ended {
			return err
		}
		filled += n
	}
	s.taken, s.given = s.taken+int64(filled), 0
	if s.output, err = s.stream.Push(s.output[:0], s.input[:filled]); err != nil || !s.ended || s.taken == 0 {
		return err
	}
	if s.output, err = s.stream.Flush(s.output); err != nil {
		return err
	}
	// Lhotse works the length out in float32, which can lose the last samples.
	// The filter holds back more than mostLost for the flush, and that covers two hours.
	const mostLost = 4
	exact := float64(s.taken) * float64(s.to) / float64(s.from)
	lost := int(math.Ceil(exact) - math.Ceil(float64(float32(exact))))
	s.output = s.output[:len(s.output)-min(max(lost, 0), mostLost, len(s.output))]
	return nil
}

// A fitStage gives exactly length samples. As in Lhotse, it fills a shortfall
// of up to half a second by reflection.
type fitStage struct {
	in     stage
	path   string
	rate   int
	length int64

	given int64
	// recent holds the last samples, where reflection may need them, and
	// reflected what is left of it.
	recent, reflected []float32
}

func (s *fitStage) Read(dst []float32) (n int, err error) {
	left := s.length - s.given
	if left == 0 {
		return 0, io.EOF
	}
	dst = dst[:min(int64(len(dst)), left)]
	if s.reflected == nil {
		maxShortfall := int64(durationTolerance * float64(s.rate))
		if n, err = s.in.Read(dst); err == nil {
			// The longest reflection starts that far before the end, and goes as far back.
			needed := s.length - 2*maxShortfall - 1
			s.recent = append(s.recent, dst[min(max(needed-s.given, 0), int64(n)):n]...)
			s.given += int64(n)
			return n, nil
		}
		if !errors.Is(err, io.EOF) {
			return 0, err
		}
		if s.given == 0 || left > maxShortfall {
			return 0, fmt.Errorf("%s has only %d of the cut's %d samples", s.path, s.given, s.length)
		}
		s.reflected = appendReflection(s.recent, int(left))[len(s.recent):]
	}
	n = copy(dst, s.reflected)
	s.reflected, s.given = s.reflected[n:], s.given+int64(n)
	return n, nil
}

func appendReflection(samples []float32, n int) []float32 {
	// Mirrored about its ends, which are not repeated, a signal has this period.
	have := len(samples)
	period := max(1, 2*(have-1))
	for i := have; i < have+n; i++ {
		phase := i % period
		samples = append(samples, samples[min(phase, period-phase)])
	}
	return samples
}
