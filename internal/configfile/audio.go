package configfile

import (
	"math/bits"

	"github.com/melspec-go/melspec"
)

// Rate returns the sample rate at key.
func (s *Section) Rate(key string, fallback int) int {
	return s.Int(key, fallback, 1, melspec.MaxSampleRate)
}

// Bands returns the number of mel bands at key.
func (s *Section) Bands(key string, fallback int) int {
	return s.Int(key, fallback, 1, melspec.MaxBands)
}

// Size returns the size of a window or a transform at key, in samples.
func (s *Section) Size(key string, fallback int) int {
	return s.Int(key, fallback, 2, melspec.MaxFFT)
}

// Hop returns the hop at key, in samples.
func (s *Section) Hop(key string, fallback int) int {
	return s.Int(key, fallback, 1, melspec.MaxHop)
}

// Duration returns the samples in the window or hop that key gives as a time.
// toSamples must multiply in the order that the file's own tool does: the
// product is truncated, so its last bit can change the result.
func (s *Section) Duration(key string, fallback float64, toSamples func(float64) float64) int {
	samples := toSamples(s.Float(key, fallback, 0, 1e9))
	if samples < 1 || samples > melspec.MaxFFT {
		s.Refuse(key, "that is %.6g samples, and it must come to between 1 and %d", samples, melspec.MaxFFT)
		return 2
	}
	return int(samples)
}

// FitWindow refuses a window, given by key, that is longer than the transform.
func (s *Section) FitWindow(key string, c melspec.STFTConfig) {
	if c.WinLength > c.NFFT {
		s.Refuse(key, "a window of %d samples does not fit a transform of %d", c.WinLength, c.NFFT)
	}
}

// Frequencies sets the bounds of c's filters from two keys, as librosa takes
// them: null is 0 Hz or the Nyquist frequency, and the top may lie above that.
func (s *Section) Frequencies(c *melspec.Config, lowKey string, low float64, highKey string, high float64) {
	c.Mel.FMin = s.FloatOr(lowKey, low, 0, 0, melspec.MaxSampleRate)
	c.Mel.FMax = s.FloatOr(highKey, high, 0, 1, melspec.MaxSampleRate)
	c.Mel.PastNyquist = 2*c.Mel.FMax > float64(c.SampleRate)
}

// PowerOfTwo returns the least power of two that is at least n, which is positive.
func PowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// KaldiWindows holds the shapes by Kaldi's names, which torchaudio and Lhotse use too.
var KaldiWindows = map[string]melspec.WindowShape{
	"povey": melspec.Povey, "hanning": melspec.Hann, "hamming": melspec.Hamming,
	"rectangular": melspec.Rectangular, "blackman": melspec.Blackman, "sine": melspec.Sine,
}

// KaldiFrames sets c's window and hop from two keys in milliseconds, which are
// 25 and 10 by default, as torchaudio.compliance.kaldi rounds them.
func (s *Section) KaldiFrames(c *melspec.Config, windowKey, hopKey string) {
	toSamples := func(ms float64) float64 { return float64(c.SampleRate) * ms * 0.001 }
	c.STFT.WinLength, c.STFT.HopLength = s.Duration(windowKey, 25, toSamples), s.Duration(hopKey, 10, toSamples)
	c.STFT.NFFT = PowerOfTwo(c.STFT.WinLength)
}

// LowFrameRate returns FunASR's stacking, from the keys for how many frames are
// joined and how far apart the results are.
func (s *Section) LowFrameRate(spanKey string, span int, strideKey string, stride int) melspec.StackConfig {
	span, stride = s.Int(spanKey, span, 1, 256), s.Int(strideKey, stride, 1, 256)
	if span == 1 && stride == 1 {
		return melspec.StackConfig{}
	}
	return melspec.StackConfig{Before: (span - 1) / 2, After: span / 2, Stride: stride}
}
