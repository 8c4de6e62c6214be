package melspec

// Audio is a clip held in memory.
type Audio struct {
	// Samples is interleaved, with full scale at ±1: Samples[i*Channels+c].
	Samples    []float32
	SampleRate int
	Channels   int
}
