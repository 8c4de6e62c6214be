package mp3_test

import (
	"fmt"
	"log"
	"os"

	"github.com/melspec-go/melspec/internal/mp3"
)

func ExampleDecoder() {
	file, err := os.Open("testdata/44100_joint.mp3")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	d, err := mp3.NewDecoder(file)
	if err != nil {
		fmt.Println(err)
		return
	}
	n, err := d.Read(make([]float32, 10_000))
	fmt.Println(d.SampleRate(), "Hz,", d.Channels(), "channels,", n/d.Channels(), "samples,", err)
	// Output: 44100 Hz, 2 channels, 3001 samples, EOF
}
