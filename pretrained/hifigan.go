package pretrained

import "github.com/melspec-go/melspec"

var hifiganFormat = format{read: readHiFiGAN}

// readHiFiGAN follows mel_spectrogram in HiFi-GAN and BigVGAN. It reads neither
// num_freq, which they do not use, nor fmax_for_loss.
func readHiFiGAN(s *source) Model {
	keys, c := s.keys, melspec.HiFiGAN()
	keys.Require("sampling_rate", "n_fft", "hop_size", "win_size", "num_mels", "fmin", "fmax")
	c.SampleRate = keys.Rate("sampling_rate", c.SampleRate)
	c.STFT.NFFT = keys.Size("n_fft", c.STFT.NFFT)
	c.STFT.HopLength = keys.Int("hop_size", 1, 1, c.STFT.NFFT)
	if window := keys.Int("win_size", 2, 2, c.STFT.NFFT); window < c.STFT.NFFT {
		c.STFT.WinLength = window
	}
	c.Mel.Bands = keys.Bands("num_mels", c.Mel.Bands)
	keys.Frequencies(&c, "fmin", 0, "fmax", 0)
	return Model{Config: c, MelMajor: true, Kind: "hifigan"}
}
