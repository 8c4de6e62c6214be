package lhotse

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/lilcom"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// ChunkWriter compresses matrices for a [LilcomChunky] archive, which is nothing
// but their bytes end to end. A matrix may arrive in pieces, and takes the memory
// of one chunk. Each goroutine needs its own. Start it with Reset.
type ChunkWriter struct {
	w       io.Writer
	encoder lilcom.Encoder
	pending melspec.Spectrogram
	frames  int64 // so far
	blob    []byte
	lengths []byte
}

// Reset starts a matrix that goes to w.
func (c *ChunkWriter) Reset(w io.Writer) {
	c.w, c.frames, c.lengths = w, 0, c.lengths[:0]
	c.pending.Reset()
}

// Write takes the next frames. It refuses NaN, infinities and values beyond
// ±2e7, which the format cannot hold.
func (c *ChunkWriter) Write(piece *melspec.Spectrogram) error {
	if err := c.check(piece); err != nil {
		return fmt.Errorf("lhotse: %w", err)
	}
	p := &c.pending
	for from := 0; from < piece.Frames; {
		n := min(piece.Frames-from, chunkFrames-p.Frames)
		p.Data = append(p.Data, piece.Data[from*piece.Bands:][:n*piece.Bands]...)
		p.Frames, p.Bands, from = p.Frames+n, piece.Bands, from+n
		if c.frames += int64(n); p.Frames == chunkFrames {
			if err := c.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *ChunkWriter) check(s *melspec.Spectrogram) error {
	if err := rawfloat.CheckShape([]int{s.Frames, s.Bands}, len(s.Data)); err != nil {
		return err
	}
	if c.frames > 0 && s.Frames > 0 && s.Bands != c.pending.Bands {
		return fmt.Errorf("a piece has %d bands, and those before it have %d", s.Bands, c.pending.Bands)
	}
	// Up to here a difference of ticks fits lilcom's int32. Past it, lilcom
	// would clamp the difference and silently store another value.
	const largest = 2e7
	if lilcom.IsWithin(s.Data, largest) {
		return nil
	}
	for i, v := range s.Data {
		if !(v >= -largest && v <= largest) {
			return fmt.Errorf("frame %d, band %d is %v, and %s holds only values within ±%v: use %s",
				c.frames+int64(i/s.Bands), i%s.Bands, v, LilcomChunky, largest, NumpyFiles)
		}
	}
	return nil
}

func (c *ChunkWriter) flush() (err error) {
	p := &c.pending
	if c.blob, err = c.encoder.Append(c.blob[:0], p.Data, tickPower, p.Frames, p.Bands); err != nil {
		return fmt.Errorf("lhotse: %w", err)
	}
	p.Data, p.Frames = p.Data[:0], 0
	c.lengths = strconv.AppendInt(append(c.lengths, ','), int64(len(c.blob)), 10)
	_, err = c.w.Write(c.blob)
	return err
}

// Finish writes the last frames, and returns what a Location needs to know. It
// refuses a matrix with no frames.
func (c *ChunkWriter) Finish() (ChunkSizes, error) {
	if c.frames == 0 {
		return ChunkSizes{}, errors.New("lhotse: there are no frames to store")
	}
	if c.pending.Frames > 0 {
		if err := c.flush(); err != nil {
			return ChunkSizes{}, err
		}
	}
	return ChunkSizes{string(c.lengths)}, nil
}

// ChunkSizes describes the bytes of one compressed matrix.
type ChunkSizes struct {
	lengths string // the key after its offset
}

// At returns the matrix's Location, given where in which archive its bytes
// start. Lhotse's archives have names that end in ".lca".
func (s ChunkSizes) At(archive string, offset int64) Location {
	return Location{StorageType: LilcomChunky, StoragePath: archive, StorageKey: strconv.FormatInt(offset, 10) + s.lengths}
}
