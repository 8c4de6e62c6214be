package lhotse

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
)

// AudioReader gives the samples of [Cut.LoadAudio] piece by piece, for one cut
// after another. It keeps the last file open, so cuts that follow each other in
// Opus or MP3, which cannot seek, are not each decoded from the file's start.
// Each goroutine needs its own. The zero value is ready to use, and it must be closed.
type AudioReader struct {
	file *audiofile.Reader
	cut  *Cut
	span AudioSpan
	read int64
	// recent holds the last samples, where reflection may need them, and
	// reflected what is left of it.
	recent, reflected []float32
}

// LoadAudio fills dst with the cut's own samples, reusing its memory, as
// Lhotse's load_audio does: the one channel of [Cut.Audio], at the recording's
// rate. Up to half a second missing at the file's end is filled by reflection,
// and more is an error. On error dst has no samples. Calls may overlap.
func (c *Cut) LoadAudio(dst *melspec.Audio) error {
	var r AudioReader
	defer r.Close()
	*dst = melspec.Audio{Samples: dst.Samples[:0], Channels: 1}
	span, err := r.Start(c)
	if err != nil {
		return err
	}
	samples := dst.Samples
	// Length is only a claim, so memory grows with the samples that arrive.
	for r.read < span.Length {
		const firstRead = 1 << 18
		samples = slices.Grow(samples, int(min(span.Length-r.read, int64(max(len(samples), firstRead)))))
		n, err := r.Read(samples[len(samples):cap(samples)])
		if err != nil {
			return err
		}
		samples = samples[:len(samples)+n]
	}
	dst.Samples, dst.SampleRate = samples, span.SampleRate
	return nil
}

// Start goes to the first sample of a cut, for Read.
func (r *AudioReader) Start(c *Cut) (AudioSpan, error) {
	span, err := c.audio()
	if err != nil {
		return span, c.blame(err)
	}
	if span.Path != r.span.Path {
		r.Close()
	}
	r.cut, r.span, r.read, r.recent, r.reflected = c, span, 0, r.recent[:0], nil
	return span, r.fail(r.seek())
}

func (r *AudioReader) seek() (err error) {
	s := r.span
	if r.file == nil {
		if info, err := os.Stat(s.Path); err == nil && !info.Mode().IsRegular() { // opening a pipe could wait for ever
			return fmt.Errorf("%s is not a regular file", s.Path)
		}
		if r.file, err = audiofile.Open(s.Path); err != nil {
			return err
		}
	}
	if rate := r.file.Info().SampleRate; rate != s.SampleRate {
		return fmt.Errorf("%s is at %d Hz, but the manifest gives %d", s.Path, rate, s.SampleRate)
	}
	if err := r.file.SelectChannel(s.Channel); err != nil {
		return err
	}
	return r.file.SelectRange(s.Start, -1)
}

// Read puts the cut's next samples in dst and returns how many, or 0 and io.EOF
// after the last.
func (r *AudioReader) Read(dst []float32) (n int, err error) {
	if r.file == nil {
		return 0, errors.New("lhotse: no cut has been started")
	}
	left := r.span.Length - r.read
	if left == 0 {
		return 0, io.EOF
	}
	dst = dst[:min(int64(len(dst)), left)]
	if r.reflected == nil {
		if n, err = r.file.Read(dst); err == nil {
			r.remember(dst[:n])
			r.read += int64(n)
			return n, nil
		}
		if errors.Is(err, io.EOF) {
			err = r.span.checkShortfall(r.read)
		}
		if err != nil {
			return 0, r.fail(err)
		}
		r.reflected = appendReflection(r.recent, int(left))[len(r.recent):]
	}
	n = copy(dst, r.reflected)
	r.reflected, r.read = r.reflected[n:], r.read+int64(n)
	return n, nil
}

func (r *AudioReader) remember(samples []float32) {
	if r.span.Start+r.span.Length <= r.file.Info().Length {
		return
	}
	// The longest reflection starts that far before the end, and goes as far back.
	from := r.span.Length - 2*int64(r.span.maxShortfall()) - 1
	r.recent = append(r.recent, samples[min(max(from-r.read, 0), int64(len(samples))):]...)
}

// fail closes the file after an error, which must not reach the next cut.
func (r *AudioReader) fail(err error) error {
	if err != nil {
		r.Close()
	}
	return r.cut.blame(err)
}

// Close closes the last file. The reader can be used again.
func (r *AudioReader) Close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}
