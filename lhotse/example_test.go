package lhotse_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/lhotse"
)

func ExampleReadCuts() {
	for cut, err := range lhotse.ReadCuts("testdata/cuts.jsonl") {
		if err != nil {
			log.Fatal(err)
		}
		span, err := cut.Audio()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(cut.ID, span.Path, span.Start, span.Length)
	}
	// Output:
	// rec1-a audio/rec1.wav 4000 24000
	// rec1-b audio/rec1.wav 72050 12880
	// rec2-a audio/rec2.wav 1601 16079
	// rec1-whole audio/rec1.wav 0 96123
}

func ExampleFeatureReader() {
	var reader lhotse.FeatureReader
	var s melspec.Spectrogram
	for cut, err := range lhotse.ReadCuts("testdata/cuts_sliced.jsonl") {
		if err != nil {
			log.Fatal(err)
		}
		cut.Features.StoragePath = "testdata/" + cut.Features.StoragePath
		if err := reader.Read(&s, cut); err != nil {
			log.Fatal(err)
		}
		fmt.Println(cut.ID, s.Frames, "of", cut.Features.NumFrames, "frames")
	}
	// Output:
	// rec1-b-sliced 81 of 601 frames
	// rec2-tail 50 of 100 frames
}

func ExampleChunkWriter() {
	cut := &lhotse.Cut{ID: "a", Type: lhotse.MonoCut, Duration: 6, Channel: lhotse.Channels{IDs: []int{0}}}
	s := &melspec.Spectrogram{Data: make([]float32, 600*80), Frames: 600, Bands: 80}

	// The archive would be a file. Workers can each compress to a buffer, for one
	// goroutine to append.
	var archive bytes.Buffer
	var w lhotse.ChunkWriter
	offset := int64(archive.Len())
	w.Reset(&archive)
	if err := w.Write(s); err != nil {
		log.Fatal(err)
	}
	sizes, err := w.Finish()
	if err != nil {
		log.Fatal(err)
	}
	err = cut.SetFeatures(lhotse.Features{
		Type: "kaldi-fbank", NumFrames: s.Frames, NumFeatures: s.Bands,
		FrameShift: 0.01, SamplingRate: 16000, Location: sizes.At("feats.lca", offset),
	})
	fmt.Println(cut.Features.Location, err)
	// Output: {lilcom_chunky feats.lca 0,19,17} <nil>
}
