package invert_test

import (
	"context"
	"fmt"
	"log"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/invert"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	audio, err := audiofile.Load("../testdata/speech.wav")
	check(err)
	p, err := melspec.New(melspec.Whisper(80))
	check(err)
	features, err := p.Process(audio)
	check(err)

	inverter, err := invert.New(p.Config())
	check(err)
	heard, err := inverter.Audio(context.Background(), features, invert.Options{})
	check(err)
	fmt.Printf("%.1f s at %d Hz\n", float64(len(heard.Samples))/float64(heard.SampleRate), heard.SampleRate)
	// Output: 2.0 s at 16000 Hz
}
