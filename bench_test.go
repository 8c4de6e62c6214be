package melspec_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
)

// measure times f, which handles so many seconds of audio.
func measure(b *testing.B, name string, seconds float64, f func() error) {
	b.Run(name, func(b *testing.B) {
		require.NoError(b, f())
		for b.Loop() {
			if err := f(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(seconds*float64(b.N)/b.Elapsed().Seconds(), "audio-s/s")
	})
}

func measureClip(b *testing.B, name string, c melspec.Config, seconds float64) {
	p, dst := newProcessor(b, c), new(melspec.Spectrogram)
	a := mono(noise(int(seconds*float64(c.SampleRate))).Samples, c.SampleRate)
	measure(b, name, seconds, func() error { return p.ProcessInto(dst, a) })
}

func BenchmarkWorkload(b *testing.B) {
	measureClip(b, "asr", asr(), 10)
	measureClip(b, "fbank", melspec.Lhotse(16000), 10)
	measureClip(b, "simli", melspec.Simli(16000), 10)
	measureClip(b, "mswc", melspec.MSWC(16000), 10)
}

func BenchmarkPreset(b *testing.B) {
	for _, p := range melspec.Presets() {
		measureClip(b, p.Name, preset(b, p.Name), 10)
	}
}

func BenchmarkLength(b *testing.B) {
	for _, seconds := range []float64{0.05, 1, 10, 3600} {
		measureClip(b, fmt.Sprint(seconds, "s"), asr(), seconds)
	}
}

func BenchmarkFFTSize(b *testing.B) {
	for _, size := range []int{64, 1024, 1102, 1103, 1200, 2205, 4096, 16384} {
		c := melspec.Torchaudio(16000)
		c.STFT.NFFT, c.STFT.HopLength, c.Mel.Bands = size, size/4, min(size/4, 80)
		measureClip(b, fmt.Sprint(size), c, 10)
	}
}

func BenchmarkNew(b *testing.B) {
	for _, p := range melspec.Presets() {
		c := preset(b, p.Name)
		b.Run(p.Name, func(b *testing.B) {
			for b.Loop() {
				newProcessor(b, c)
			}
		})
	}
}

func BenchmarkResample(b *testing.B) {
	for _, filter := range []melspec.Resampling{melspec.ResampleHann, melspec.ResampleKaiser} {
		for _, rates := range [][2]int{{48000, 16000}, {44100, 16000}, {44100, 22050}, {16000, 22050}, {8000, 16000}, {16001, 16000}} {
			r, err := melspec.NewResampler(rates[0], rates[1], filter)
			require.NoError(b, err)
			in, out := noise(10*rates[0]).Samples, make([]float32, 10*rates[1])
			measure(b, fmt.Sprintf("%s/%d-%d", filter, rates[0], rates[1]), 10, func() error {
				_, err := r.Resample(out, in)
				return err
			})
		}
	}
}

func BenchmarkStage(b *testing.B) {
	c, a := asr(), noise(160000)
	stereo := melspec.Audio{Samples: noise(320000).Samples, SampleRate: 16000, Channels: 2}
	stft, err := melspec.NewSTFT(c.STFT)
	require.NoError(b, err)
	bank := newProcessor(b, c).MelBank()
	var bins melspec.ComplexSpectrogram
	var power, mel, out melspec.Spectrogram
	require.NoError(b, stft.Power(&power, a.Samples))
	require.NoError(b, bank.Apply(&mel, &power))
	db, mixed := process(b, c, a), make([]float32, 160000)

	measure(b, "downmix", 10, func() error { _, err := melspec.Downmix(mixed, stereo); return err })
	measure(b, "stft-complex", 10, func() error { return stft.Complex(&bins, a.Samples) })
	measure(b, "stft-power", 10, func() error { return stft.Power(&power, a.Samples) })
	measure(b, "melbank", 10, func() error { return bank.Apply(&mel, &power) })
	measure(b, "db", 10, func() error { return melspec.PowerToDB(db.Data, mel.Data, melspec.DBOptions{TopDB: 80}) })
	measure(b, "pcen", 10, func() error { return melspec.PCEN(&out, &mel, melspec.LibrosaPCEN(40)) })
	measure(b, "cepstrum", 10, func() error { return melspec.Cepstrum(&out, db, melspec.CepstrumConfig{Coefficients: 20}) })
	measure(b, "normalize", 10, func() error { return melspec.Normalize(&out, db, melspec.NeMo(128).Normalize) })
	measure(b, "deltas", 10, func() error { return melspec.Deltas(&out, db, everyStep().Deltas) })
	measure(b, "stack", 10, func() error { return melspec.Stack(&out, db, everyStep().Stack) })
	measure(b, "mel-major", 10, func() error { db.MelMajor(mixed); return nil })
}

func BenchmarkStream(b *testing.B) {
	for _, rate := range []int{16000, 48000} {
		for _, size := range []int{rate / 80, rate} {
			s, dst, chunk := newStream(b, melspec.Simli(16000), rate, 1), new(melspec.Spectrogram), noise(size).Samples
			measure(b, fmt.Sprintf("%dHz/%d", rate, size), float64(size)/float64(rate), func() error {
				dst.Reset()
				return s.Push(dst, chunk)
			})
		}
	}
}

func BenchmarkBatch(b *testing.B) {
	p, batch := newProcessor(b, asr()), new(melspec.Batch)
	var clips []melspec.Audio
	for i := range 32 {
		clips = append(clips, noise(16000*(2+i%15)))
	}
	for _, o := range []melspec.BatchOptions{{Workers: 1}, {Workers: 1, MelMajor: true}, {Workers: 2}} {
		measure(b, fmt.Sprintf("workers=%d,mel-major=%t", o.Workers, o.MelMajor), 275, func() error { return p.ProcessBatch(b.Context(), batch, clips, o) })
	}
}
