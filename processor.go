package melspec

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/resample"
)

// A Processor turns audio into the features that its Config describes. It is
// immutable and safe for concurrent use, and only ProcessBatch starts goroutines.
type Processor struct {
	config Config
	bank   *MelBank
	framer framer
	chain  chain
}

// New checks c and builds its tables. It keeps no reference to c's slices.
func New(c Config) (*Processor, error) {
	set, err := kernels()
	if err != nil {
		return nil, err
	}
	return newProcessor(set, c)
}

func newProcessor(set kernel.Set, c Config) (*Processor, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	c = c.clone()
	p := &Processor{config: c, bank: newMelBank(set, c.SampleRate, c.STFT.NFFT, c.Mel)}
	p.framer = newMelFramer(set, c, p.bank)
	p.chain = newChain(set, c, p.framer.program.Outputs())
	if p.framer.limit < 1 {
		return nil, fmt.Errorf("melspec: Power is %g; with this Gain, window and dither, audio at full scale could overflow float32", c.Power)
	}
	if err := p.chain.checkSizes(0, p.framer.program.Outputs()); err != nil {
		return nil, err
	}
	return p, nil
}

// Process returns the features of a. A clip shorter than one snipped frame
// gives no frames; one with no samples is [ErrEmpty].
func (p *Processor) Process(a Audio) (*Spectrogram, error) {
	s := new(Spectrogram)
	if err := p.ProcessInto(s, a); err != nil {
		return nil, err
	}
	return s, nil
}

// ProcessInto is Process into dst.Data, if that has the capacity. It allocates
// nothing once warm. After an error dst is empty.
func (p *Processor) ProcessInto(dst *Spectrogram, a Audio) error {
	if err := checkDestination(dst); err != nil {
		return err
	}
	c, err := p.newClip(a)
	if err == nil {
		w := newWorkspace()
		defer w.release()
		dst.reshapeApart(c.results, p.Bands(), a.Samples)
		dst.Padding = c.results - c.heard
		err = c.process(w, dst.Data, nil)
	}
	if err != nil {
		dst.Reset()
	}
	return err
}

// Config returns a copy of the settings.
func (p *Processor) Config() Config { return p.config.clone() }

// MelBank returns the filterbank.
func (p *Processor) MelBank() *MelBank { return p.bank }

// Kernel names the instructions in use: avx512, avx2, neon or go. The variable
// MELSPEC_KERNEL forces one.
func (p *Processor) Kernel() string { return p.framer.set.String() }

// Bands returns the number of values in each frame of a result.
func (p *Processor) Bands() int {
	_, bands := p.chain.shape(0, p.framer.program.Outputs())
	return bands
}

// NumFrames returns how many frames Process gives for a clip with so many
// samples in each channel, or 0 if the length or the rate is not positive.
func (p *Processor) NumFrames(samples, sampleRate int) int {
	if samples <= 0 || sampleRate <= 0 {
		return 0
	}
	frames, _ := p.chain.shape(p.countFrames(resample.Length(int64(samples), sampleRate, p.config.SampleRate)), 1)
	return int(min(frames, math.MaxInt))
}

// NumAudioFrames is NumFrames without those that [Spectrogram.Padding] counts.
func (p *Processor) NumAudioFrames(samples, sampleRate int) int {
	if samples <= 0 || sampleRate <= 0 {
		return 0
	}
	return int(min(p.countAudioFrames(resample.Length(int64(samples), sampleRate, p.config.SampleRate)), math.MaxInt))
}

func (p *Processor) countAudioFrames(n int64) int64 {
	frames := p.countFrames(n)
	if hop := int64(p.framer.Hop); n < p.framer.minLength {
		frames = min(frames, (n+hop-1)/hop)
	}
	stride := int64(max(p.config.Stack.Stride, 1))
	return (frames + stride - 1) / stride
}

// Window returns the weight of each sample of a frame, before Gain: the window,
// with zeros around it if the frame is longer.
func (p *Processor) Window() []float64 {
	c := p.config.STFT
	window := make([]float64, c.frameLength())
	copy(window[c.windowOffset():], c.Window.coefficients(c.winLength()))
	return window
}

// countFrames returns how many frames the framer gives for a clip of n
// samples at the Config's rate.
func (p *Processor) countFrames(n int64) int64 {
	return min(p.framer.Count(p.framer.paddedLength(n)), p.mostFrames())
}

func (p *Processor) mostFrames() int64 { return cmp.Or(int64(p.config.FixedFrames), math.MaxInt64) }

// FrameTime returns the time of the middle of frame t, from the clip's start.
func (p *Processor) FrameTime(t int) time.Duration {
	return duration(p.framer.Start(int64(t)*int64(max(p.config.Stack.Stride, 1)))+p.middle(), p.config.SampleRate)
}

// middle returns how far the middle of a frame is from the first sample read.
func (p *Processor) middle() int64 {
	return int64(p.config.STFT.frameLength()/2 - p.config.STFT.windowOffset())
}

func duration(samples int64, sampleRate int) time.Duration {
	rate := int64(sampleRate)
	return time.Duration(samples/rate)*time.Second + time.Duration(samples%rate)*time.Second/time.Duration(rate)
}
