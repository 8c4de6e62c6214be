package flac

import (
	"bytes"
	"errors"
)

// A place is the offset of a frame and its first sample.
type place struct{ offset, sample int64 }

// SeekNear moves to the start of a frame at or shortly before sample, and returns that frame's first
// sample. The input must be seekable.
//
// It searches the frames themselves. A seek table would save few of the handful of probes, is often
// missing, and is a claim that would need the same checks.
func (d *Decoder) SeekNear(sample int64) (int64, error) {
	low, high := place{d.firstOffset, 0}, place{d.in.Size(), d.info.Length}
	near := 2 * int64(d.first.length)
	for probes := 0; sample-low.sample > near && high.offset-low.offset > 1; probes++ {
		// Bytes follow samples closely, except around silence: every third probe halves, to bound the search.
		share := 0.5
		if probes%3 != 2 && high.sample >= sample {
			share = float64(sample-near-low.sample) / float64(high.sample-low.sample)
		}
		guess := low.offset + 1 + int64(share*float64(high.offset-low.offset-2))
		found, ok, err := d.findFrame(guess, high.offset)
		switch {
		case err != nil:
			return 0, err
		case !ok || found.sample < low.sample:
			high.offset = guess
		case found.sample > sample:
			high = place{guess, found.sample}
		default:
			low = found
		}
	}
	d.position, d.length, d.served = low.sample, 0, 0
	return low.sample, d.in.SeekTo(low.offset)
}

// findFrame finds the first sound frame that starts in [from, to).
func (d *Decoder) findFrame(from, to int64) (p place, ok bool, err error) {
	// Audio seldom looks like a header with a right CRC. Giving up early bounds the time that a file full of them takes.
	for failures := 0; from < to && failures < 4; {
		if err := d.in.SeekTo(from); err != nil {
			return place{}, false, err
		}
		data := d.in.Peek(maxHeaderSize)
		if len(data) == 0 {
			break
		}
		if skip := bytes.IndexByte(data, 0xFF); skip != 0 {
			if skip < 0 {
				skip = len(data)
			}
			from += int64(skip)
			continue
		}
		h, err := d.decodeFrame()
		if err == nil {
			return place{from, d.startOf(h)}, true, nil
		}
		if !errors.Is(err, errNoFrame) && !errors.Is(err, errHeaderCRC) {
			failures++
		}
		from++
	}
	return place{}, false, d.in.Err()
}
