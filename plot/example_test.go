package plot_test

import (
	"bytes"
	"fmt"
	"image/png"
	"log"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/plot"
)

func ExampleWritePNG() {
	s := &melspec.Spectrogram{Data: []float32{0, -20, -80, -40, 0, -40}, Frames: 2, Bands: 3}
	var file bytes.Buffer
	err := plot.WritePNG(&file, s, plot.Options{
		FrameSeconds: 160.0 / 16000,
		Frequencies:  []float64{500, 1500, 4000},
		Unit:         "dB",
	})
	if err != nil {
		log.Fatal(err)
	}
	picture, err := png.DecodeConfig(&file)
	fmt.Println(picture.Width, picture.Height, err)
	// Output: 1200 450 <nil>
}
