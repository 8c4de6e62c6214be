// Command live reads 16-bit little-endian PCM from standard input and prints
// each frame as soon as it is complete: its time in seconds, then its bands.
//
//	sox -d -t raw -r 16000 -c 1 -b 16 -e signed - | go run ./examples/live
package main

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/melspec-go/melspec"
)

func main() {
	preset := flag.String("preset", "simli", "the front end, less any step that needs the whole clip")
	rate := flag.Int("rate", 16000, "the input's sample rate in Hz")
	channels := flag.Int("channels", 1, "the input's channels")
	flag.Parse()
	if err := run(os.Stdout, os.Stdin, *preset, *rate, *channels); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, in io.Reader, preset string, rate, channels int) error {
	config, err := melspec.Preset(preset)
	if err != nil {
		return err
	}
	p, err := melspec.New(config.Streamable())
	if err != nil {
		return err
	}
	stream, err := p.NewStream(rate, channels)
	if err != nil {
		return err
	}

	var frames melspec.Spectrogram
	bytes, pcm := make([]byte, 4096), make([]int16, 2048)
	for printed, ended := 0, false; !ended; printed += frames.Frames {
		frames.Reset()
		n, err := readSamples(in, bytes)
		if ended = errors.Is(err, io.EOF); ended {
			err = stream.Flush(&frames)
		} else if err == nil {
			if _, err = binary.Decode(bytes, binary.LittleEndian, pcm[:n]); err == nil {
				err = stream.PushInt16(&frames, pcm[:n])
			}
		}
		if err != nil {
			return err
		}
		for t := range frames.Frames {
			fmt.Fprintf(out, "%.4f %.4g\n", p.FrameTime(printed+t).Seconds(), frames.Frame(t))
		}
	}
	return nil
}

// readSamples returns how many whole samples have arrived, without waiting for more.
func readSamples(in io.Reader, bytes []byte) (int, error) {
	n, err := io.ReadAtLeast(in, bytes, 2)
	if err == nil && n%2 == 1 {
		if _, err = io.ReadFull(in, bytes[n:n+1]); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		n++
	}
	return n / 2, err
}
