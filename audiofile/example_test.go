package audiofile_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleLoad() {
	a, err := audiofile.Load("testdata/speech.flac")
	check(err)
	fmt.Println(len(a.Samples), a.SampleRate, a.Channels)
	// Output: 16000 16000 1
}

func ExampleLoadInto() {
	var a melspec.Audio // its memory serves every file
	for _, path := range []string{"testdata/speech.mp3", "testdata/stereo.opus"} {
		check(audiofile.LoadInto(&a, path))
		fmt.Println(len(a.Samples)/a.Channels, "samples at", a.SampleRate, "Hz")
	}
	// Output:
	// 16000 samples at 16000 Hz
	// 4800 samples at 48000 Hz
}

func ExampleStat() {
	info, err := audiofile.Stat("testdata/speech.opus")
	check(err)
	fmt.Printf("%+v\n", info)
	// Output: {Format:Opus SampleRate:16000 Channels:1 Length:16000}
}

func ExampleOpenFS() {
	r, err := audiofile.OpenFS(os.DirFS("testdata"), "stereo24.flac")
	check(err)
	defer r.Close()
	check(r.SelectChannel(1))
	check(r.SelectRange(1000, 200))

	var a melspec.Audio
	check(r.ReadAll(&a))
	fmt.Println(len(a.Samples), a.Channels)
	// Output: 200 1
}

func ExampleNewReader() {
	f, err := os.Open("testdata/speech.wav") // or os.Stdin, or the body of a response
	check(err)
	defer f.Close()
	r, err := audiofile.NewReader(f, f.Name())
	check(err)
	defer r.Close()

	piece, total := make([]float32, 4096), 0
	for {
		n, err := r.Read(piece)
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		total += len(piece[:n])
	}
	fmt.Println(total)
	// Output: 16000
}

func ExampleSave() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "click.wav")
	check(audiofile.Save(path, melspec.Audio{Samples: []float32{0, 0.5, -1}, SampleRate: 8000, Channels: 1}))

	a, err := audiofile.Load(path)
	check(err)
	fmt.Println(a.Samples)
	// Output: [0 0.5 -1]
}
