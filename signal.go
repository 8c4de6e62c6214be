package melspec

import (
	"fmt"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A signal shows part of a clip as mono, without copying it where it can.
// Positions count samples of one channel from the start of the clip.
type signal struct {
	set      kernel.Set
	head     []float32 // mono, just before start: what a stream has kept
	body     []float32 // interleaved, from start on
	start    int64
	channels int
	channel  Channel

	// Samples from checked to checkEnd are still to be tested against limit.
	// That is done as they are first viewed, which also brings them into cache.
	checked, checkEnd int64
	limit             float32
	err               error
}

func (s *signal) end() int64 { return s.start + int64(len(s.body)/s.channels) }

func (s *signal) interleaved(lo, hi int64) []float32 {
	return s.body[int(lo-s.start)*s.channels : int(hi-s.start)*s.channels]
}

// View returns samples lo to hi-1, with zeros for those that s does not hold.
func (s *signal) View(buffer *[]float32, lo, hi int64) []float32 {
	s.check(hi)
	if s.channels == 1 && s.start <= lo && hi <= s.start+int64(len(s.body)) {
		return s.interleaved(lo, hi)
	}
	out := kernel.Grow(buffer, int(hi-lo))
	s.read(out, lo)
	return out
}

// read is View into the caller's memory.
func (s *signal) read(dst []float32, lo int64) {
	hi := lo + int64(len(dst))
	s.check(hi)
	within := func(i int64) int64 { return min(max(i, lo), hi) }
	headStart := s.start - int64(len(s.head))
	a, b, c := within(headStart), within(s.start), within(s.end())
	clear(dst[:a-lo])
	if a < b {
		copy(dst[a-lo:b-lo], s.head[a-headStart:])
	}
	if b < c && s.channel.picked && s.channels > 1 {
		src := s.interleaved(b, c)[s.channel.index:]
		for i := range c - b {
			dst[b-lo+i] = src[int(i)*s.channels]
		}
	} else if b < c {
		downmix(s.set, dst[b-lo:c-lo], s.interleaved(b, c), s.channels)
	}
	clear(dst[c-lo:])
}

// watch asks for samples lo to hi-1 to be tested.
func (s *signal) watch(lo, hi int64, limit float32) { s.checked, s.checkEnd, s.limit = lo, hi, limit }

// finishWatch tests those that were never viewed, and reports the first bad one.
func (s *signal) finishWatch() error {
	s.check(s.checkEnd)
	return s.err
}

func (s *signal) check(upTo int64) {
	if upTo = min(upTo, s.checkEnd); upTo > s.checked && s.err == nil {
		s.err = checkSamples(s.set, s.interleaved(s.checked, upTo), s.checked*int64(s.channels), s.channels, s.limit)
		s.checked = upTo
	}
}

// A SampleError reports a sample that is NaN, infinite, or so large that the
// result could overflow.
type SampleError struct {
	// Index counts the interleaved samples from the start of the clip or stream.
	Index    int64
	Value    float32
	channels int
	limit    float32
}

func (e *SampleError) Error() string {
	text := fmt.Sprintf("melspec: sample %d", e.Index)
	if channels := int64(e.channels); channels > 1 {
		text += fmt.Sprintf(" (sample %d of channel %d)", e.Index/channels, e.Index%channels)
	}
	text += fmt.Sprintf(" is %g", e.Value)
	if math.Abs(float64(e.Value)) <= math.MaxFloat32 {
		text += fmt.Sprintf("; beyond ±%.3g the result could overflow", e.limit)
	}
	return text
}

func checkSamples(set kernel.Set, samples []float32, first int64, channels int, limit float32) error {
	if i := findOutside(set, samples, limit); i >= 0 {
		return &SampleError{first + int64(i), samples[i], channels, limit}
	}
	return nil
}

// findOutside returns the index of the first value not within ±limit, or -1.
func findOutside(set kernel.Set, values []float32, limit float32) int {
	// The sum of squares is quick, and clears nearly all input.
	if sum := float64(set.SquaresBound(values)); sum < float64(limit)*float64(limit) {
		return -1
	}
	return slices.IndexFunc(values, func(x float32) bool { return !(-limit <= x && x <= limit) })
}

// sampleLimit returns the largest sample for which float32 surely holds the
// result, if a bin is at most binGain times a sample, and a band at most
// bandGain times a bin to the given power.
func sampleLimit(binGain, power, bandGain float64) float32 {
	const largest = 0x1p126
	return float32(min(math.Pow(largest/max(bandGain, 1), 1/max(power, 2))/binGain, 1e18))
}

func sumAbs[T float32 | float64](values []T) float64 {
	sum := 0.0
	for _, x := range values {
		sum += math.Abs(float64(x))
	}
	return sum
}
