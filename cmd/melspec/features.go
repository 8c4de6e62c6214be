package main

import (
	"context"
	"errors"
	"io"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/atomicfile"
	"github.com/melspec-go/melspec/internal/corpus"
)

// An emitter takes the frames of a clip that has total of them, piece by piece.
type emitter func(piece *melspec.Spectrogram, total int64) error

// emitFeatures calls emit at least once. A long clip's frames wait in the folder
// scratch. That should be the output's, whose disk must have room for them
// anyway, whereas the temporary directory may be memory.
func emitFeatures(ctx context.Context, p *melspec.Processor, src melspec.Source, scratch string, emit emitter) error {
	var spool *atomicfile.Scratch
	defer func() { spool.Close() }()
	return p.ProcessInPieces(ctx, blamedSource{src}, func() (_ io.ReadWriteSeeker, err error) {
		spool, err = atomicfile.NewScratch(scratch)
		return spool, err
	}, emit)
}

// A blamedSource marks its errors as the clip's fault. Otherwise blame could not
// tell those of the audio file from those of the output.
type blamedSource struct{ melspec.Source }

func (s blamedSource) Read(dst []float32) (int, error) {
	n, err := s.Source.Read(dst)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, corpus.Bad(err)
}
