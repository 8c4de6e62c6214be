package melspec

import "gonum.org/v1/gonum/mat"

// Spectrogram holds one value for each frame and band. It is a gonum
// [mat.Matrix] of frames × bands. The zero value is empty and ready to use.
type Spectrogram struct {
	// Data is time-major: Data[t*Bands+m].
	Data   []float32
	Frames int
	Bands  int
}

// Reset empties s and keeps its memory.
func (s *Spectrogram) Reset() {
	s.Data, s.Frames = s.Data[:0], 0
}

// Frame returns the bands of frame t. The slice shares memory with s.
func (s *Spectrogram) Frame(t int) []float32 {
	return s.Data[t*s.Bands : (t+1)*s.Bands : (t+1)*s.Bands]
}

// Dims returns the number of frames and of bands.
func (s *Spectrogram) Dims() (frames, bands int) { return s.Frames, s.Bands }

// At returns band m of frame t. It panics if either is out of range.
func (s *Spectrogram) At(t, m int) float64 { return float64(s.Frame(t)[m]) }

// T returns a view of s as bands × frames, the shape that librosa uses.
func (s *Spectrogram) T() mat.Matrix { return mat.Transpose{Matrix: s} }
