package lhotse

import (
	"io"
	"strconv"

	"github.com/melspec-go/melspec"
)

// ChunkWriter compresses a matrix that arrives in pieces, to the bytes that
// [Archive.Append] would write, in the memory of one chunk. Each goroutine
// needs its own. Start it with Reset.
type ChunkWriter struct {
	w          io.Writer
	compressor Compressor
	pending    melspec.Spectrogram
	chunks     Chunks
	lengths    []byte
}

// Reset starts a matrix that goes to w.
func (c *ChunkWriter) Reset(w io.Writer) {
	c.w, c.lengths = w, c.lengths[:0]
	c.pending.Reset()
}

// Write takes the next frames. It refuses the values that [Compressor.Compress] does.
func (c *ChunkWriter) Write(piece *melspec.Spectrogram) error {
	p := &c.pending
	for from := 0; from < piece.Frames; {
		n := min(piece.Frames-from, chunkFrames-p.Frames)
		p.Data = append(p.Data, piece.Data[from*piece.Bands:][:n*piece.Bands]...)
		p.Frames, p.Bands, from = p.Frames+n, piece.Bands, from+n
		if p.Frames == chunkFrames {
			if err := c.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *ChunkWriter) flush() error {
	if err := c.compressor.Compress(&c.chunks, &c.pending); err != nil {
		return err
	}
	c.pending.Reset()
	c.lengths = append(c.lengths, c.chunks.lengths...)
	_, err := c.w.Write(c.chunks.blobs)
	return err
}

// Finish writes the last frames, and returns what a Location needs to know.
func (c *ChunkWriter) Finish() (ChunkSizes, error) {
	if c.pending.Frames > 0 || len(c.lengths) == 0 {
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

// At returns the matrix's Location, given where in which archive its bytes start.
func (s ChunkSizes) At(archive string, offset int64) Location {
	return Location{StorageType: LilcomChunky, StoragePath: archive, StorageKey: strconv.FormatInt(offset, 10) + s.lengths}
}
