package audiofile

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/melspec-go/melspec/internal/source"
)

// SelectChannel makes further reads give only one channel, counted from 0.
func (r *Reader) SelectChannel(channel int) error {
	if channel < 0 || channel >= r.info.Channels {
		return r.wrap(fmt.Errorf("there is no channel %d; the file has channels 0 to %d", channel, r.info.Channels-1))
	}
	r.channel = channel
	return nil
}

func (r *Reader) selectedChannels() int {
	if r.channel >= 0 {
		return 1
	}
	return r.info.Channels
}

// SelectRange makes further reads give exactly length samples of each channel, from sample start of
// the file, or all from there on if length is negative. They equal that part of the whole file, bit for bit.
//
// It seeks in WAV and FLAC; other formats and streams are decoded up to start. It may be called again,
// but a stream cannot go back. If the audio ends too soon the error is [ErrRange], from this call when
// the length is known and otherwise from the read that finds the end.
func (r *Reader) SelectRange(start, length int64) error {
	if start < 0 || length >= toEnd-start {
		return r.wrap(fmt.Errorf("%w: %d samples from sample %d", ErrRange, length, start))
	}
	if end := start + max(length, 0); r.info.Length >= 0 && end > r.info.Length {
		return r.wrap(rangeError(end, r.info.Length))
	}
	if err := r.moveTo(start); err != nil {
		return err
	}
	if length >= 0 {
		r.end, r.exact = start+length, true
	}
	return nil
}

// SelectSeconds is [Reader.SelectRange] with librosa.load's offset and duration: both are rounded down
// to samples, and a duration that reaches past the end stops there. A duration of 0 means all the rest.
func (r *Reader) SelectSeconds(offset, duration float64) error {
	if !(offset >= 0 && duration >= 0) {
		return r.wrap(fmt.Errorf("offset %g s and duration %g s must be 0 or more", offset, duration))
	}
	samples := func(seconds float64) int64 { return int64(math.Min(seconds*float64(r.info.SampleRate), 1<<60)) }
	if err := r.SelectRange(samples(offset), -1); err != nil {
		return err
	}
	if duration > 0 {
		r.end = r.position + samples(duration)
	}
	return nil
}

func (r *Reader) moveTo(sample int64) error {
	if r.err != nil {
		return r.err
	}
	seekable := r.in.Size() >= 0
	if sample < r.position && !seekable {
		return r.wrap(fmt.Errorf("%w, from sample %d to %d", source.ErrNotSeekable, r.position, sample))
	}
	r.end, r.exact = toEnd, false
	if s, ok := r.decoder.(seeker); ok && seekable && r.info.Length >= 0 && sample != r.position {
		if err := s.SeekSample(sample); err != nil {
			return r.fail(err)
		}
		r.position = sample
	}
	if sample < r.position {
		if err := r.rewind(); err != nil {
			return r.fail(err)
		}
	}
	for r.position < sample {
		if _, err := r.decodeScratch(sample - r.position); errors.Is(err, io.EOF) {
			return r.wrap(rangeError(sample, r.position))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) rewind() error {
	r.decoders.close()
	if err := r.in.SeekTo(0); err != nil {
		return err
	}
	return r.readHeader()
}

func rangeError(wanted, length int64) error {
	return fmt.Errorf("%w: it reaches sample %d, and there are %d", ErrRange, wanted, length)
}
