package melspec_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/go-audio/wav"
	"gonum.org/v1/gonum/mat"

	"github.com/melspec-go/melspec"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	audio := readWAV("testdata/speech.wav") // package audiofile reads most formats
	p := must(melspec.New(melspec.Librosa(22050)))
	mel := must(p.Process(audio))
	fmt.Printf("%d frames × %d bands, peak %.1f dB\n", mel.Frames, mel.Bands, mat.Max(mel))
	// Output: 87 frames × 128 bands, peak 25.0 dB
}

// Audio can come from any go-audio decoder.
func ExampleFromBuffer() {
	file := must(os.Open("testdata/speech.wav"))
	defer file.Close()
	audio := must(melspec.FromBuffer(must(wav.NewDecoder(file).FullPCMBuffer())))
	mel := must(must(melspec.New(melspec.Kaldi(16000))).Process(audio))
	fmt.Println(mel.Dims())
	// Output: 198 23
}

// Whisper's encoder takes bands × frames.
func ExampleWhisper() {
	p := must(melspec.New(melspec.Whisper(80)))
	mel := must(p.Process(readWAV("testdata/speech.wav")))
	input := mel.MelMajor(nil)
	fmt.Println(mel.Bands, mel.Frames, len(input))
	// Output: 80 3000 240000
}

func ExampleProcessor_ProcessBatch() {
	p := must(melspec.New(melspec.Lhotse(16000)))
	clips := []melspec.Audio{
		{Samples: make([]float32, 16000), SampleRate: 16000, Channels: 1},
		{Samples: make([]float32, 44100), SampleRate: 44100, Channels: 2},
	}
	var batch melspec.Batch
	check(p.ProcessBatch(context.Background(), &batch, clips, melspec.BatchOptions{PadMultiple: 8}))
	fmt.Println(batch.Lengths, batch.Frames, batch.Bands)
	// Output: [100 50] 104 80
}

func ExampleStream() {
	p := must(melspec.New(melspec.Torchaudio(16000)))
	stream := must(p.NewStream(16000, 1))
	var frames melspec.Spectrogram
	for chunk := range slices.Chunk(make([]float32, 1440), 480) {
		frames.Reset()
		check(stream.Push(&frames, chunk))
		fmt.Print(frames.Frames, " ")
	}
	frames.Reset()
	check(stream.Flush(&frames))
	fmt.Println(frames.Frames, stream.Latency())
	// Output: 2 2 3 1 12.5625ms
}

// Whisper and NeMo need a whole clip, so they cannot use a Stream. To run them
// live with exact values, resample the audio as it comes, keep a window of it, and
// process that window whenever the model is to run.
func ExampleResampleStream() {
	c := melspec.Whisper(80)
	p := must(melspec.New(c))
	resampler := must(melspec.NewResampler(48000, c.SampleRate, c.Resampling)).NewStream()
	window := melspec.Audio{SampleRate: c.SampleRate, Channels: 1}
	var mel melspec.Spectrogram
	for chunk := range slices.Chunk(make([]float32, 40*48000), 48000) {
		window.Samples = must(resampler.Push(window.Samples, chunk))
		window.Samples = slices.Delete(window.Samples, 0, max(len(window.Samples)-30*c.SampleRate, 0))
		check(p.ProcessInto(&mel, window))
	}
	fmt.Println(mel.Frames, mel.Padding)
	// Output: 3000 0
}

// An audiofile.Reader is a Source too, which saves loading a file's audio.
func ExampleProcessor_ProcessSource() {
	var mel melspec.Spectrogram
	check(must(melspec.New(melspec.Whisper(80))).ProcessSource(context.Background(), &mel, readWAV("testdata/speech.wav").Source()))
	fmt.Println(mel.Frames, mel.Frames-mel.Padding)
	// Output: 3000 201
}

func ExampleRecording() {
	spool := must(os.CreateTemp("", "frames"))
	defer os.Remove(spool.Name())
	defer spool.Close()
	recording := must(must(melspec.New(melspec.NeMo(80))).NewRecording(16000, 1, spool))
	for chunk := range slices.Chunk(readWAV("testdata/speech.wav").Samples, 4096) {
		check(recording.Push(chunk))
	}
	check(recording.Finish(func(piece *melspec.Spectrogram, total int64) error {
		fmt.Println(piece.Frames, "of", total)
		return nil
	}))
	// Output: 200 of 200
}

// The stages of a Processor can be run one by one.
func Example_stages() {
	c, audio := melspec.Librosa(8000), readWAV("testdata/speech.wav")
	samples := must(melspec.Downmix(nil, audio))
	samples = must(must(melspec.NewResampler(audio.SampleRate, 8000, melspec.ResampleKaiser)).Resample(nil, samples))
	var power, mel melspec.Spectrogram
	check(must(melspec.NewSTFT(c.STFT)).Power(&power, samples))
	check(must(melspec.NewMelBank(8000, c.STFT.NFFT, c.Mel)).Apply(&mel, &power))
	check(melspec.PowerToDB(mel.Data, mel.Data, melspec.DBOptions{RefPeak: true, TopDB: 80}))
	fmt.Println(power.Bands, mel.Bands, slices.Max(mel.Data))
	// Output: 1025 128 0
}

// Statistics gathered over a training set become part of the Config.
func ExampleStatistics() {
	c, audio := melspec.KaldiMFCC(16000), readWAV("testdata/speech.wav")
	var statistics melspec.Statistics
	check(statistics.Add(must(must(melspec.New(c)).Process(audio))))

	c.Normalize = must(statistics.Config())
	c.Deltas = melspec.DeltaConfig{Order: 2, Width: 5, Method: melspec.RepeatedSlope}
	fmt.Println(must(must(melspec.New(c)).Process(audio)).Dims())
	// Output: 198 39
}
