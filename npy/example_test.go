package npy_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/npy"
)

func ExampleWriteSpectrogram() {
	var file bytes.Buffer
	s := &melspec.Spectrogram{Data: []float32{1, 2, 3, 4, 5, 6}, Frames: 3, Bands: 2}
	if err := npy.WriteSpectrogram(&file, s); err != nil {
		log.Fatal(err)
	}

	a, err := npy.Read(&file)
	if err != nil {
		log.Fatal(err)
	}
	back, err := a.Spectrogram()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.Shape, back.Frame(2))
	// Output: [3 2] [5 6]
}

func ExampleWriteHeader() {
	var file bytes.Buffer
	if err := npy.WriteHeader(&file, 2, 3); err != nil {
		log.Fatal(err)
	}
	for _, row := range [][]float32{{1, 2, 3}, {4, 5, 6}} {
		if err := npy.WriteData(&file, row); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(npy.Read(&file))
	// Output: {[1 2 3 4 5 6] [2 3]} <nil>
}
