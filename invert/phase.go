package invert

import (
	"math"
	"sync"

	"github.com/melspec-go/melspec/internal/kernel"
)

// A phaser guesses phases from magnitudes, as a start for Griffin-Lim. On speech
// that is worth more than dozens of rounds from random phases.
//
// Under a Gaussian window, and nearly so under the usual ones, the slope of the log
// magnitude across frequency tells how fast the phase turns in time, and its slope in
// time how the phase changes from bin to bin (Průša, Balazs and Søndergaard, 2017).
// Those are added up frame by frame. Each bin takes its phase from the frame before or
// from a neighbouring bin, whichever way is louder, since quiet bins have noisy slopes.
type phaser struct {
	*STFT
	magnitudes []float32
	scale      float32
	// A slope, in nepers across two bins or two frames, times these is in turns.
	perBinSlope, perFrameSlope float32
	perBin                     turns     // what a bin's own frequency adds in a hop
	delay                      turns     // of the window's centre, for each bin
	before, now, after         []float32 // log magnitudes
	phases                     []binPhase
	out                        []float32
}

// turns is an angle. It wraps around as an integer does.
type turns uint32

func toTurns(x float32) turns { return turns(int64(x * (1 << 32))) }

type binPhase struct {
	phase turns
	// halfHop and halfBin are half the change of phase to the next frame and bin.
	halfHop, halfBin turns
	// trust is the quietest log magnitude on the way to this phase.
	trust float32
}

func (s *STFT) newPhaser(magnitudes []float32, scale float32) *phaser {
	// The Gaussian exp(-π·t²/width) has the centre and the spread of the window.
	var sum, centre, squares float64
	for i, w := range s.window {
		t, power := float64(i), float64(w)*float64(w)
		sum, centre, squares = sum+power, centre+power*t, squares+power*t*t
	}
	centre /= sum
	width := 4 * math.Pi * max(squares/sum-centre*centre, 1)
	n, hop := float64(s.nfft), float64(s.hop)
	p := &phaser{
		STFT: s, magnitudes: magnitudes, scale: scale,
		perBinSlope: float32(n * hop / width / (4 * math.Pi)), perFrameSlope: float32(-width / (n * hop) / (4 * math.Pi)),
		perBin: turns(int64(hop / n * (1 << 32))), delay: turns(int64((centre + float64(s.offset)) / n * (1 << 32))),
		before: make([]float32, s.bins), now: make([]float32, s.bins), after: make([]float32, s.bins),
		phases: make([]binPhase, s.bins), out: kernel.Aligned(2*s.bins*s.set.Lanes() + kernel.MaxLanes),
	}
	p.logarithms(p.now, 0)
	p.logarithms(p.after, 0)
	return p
}

// logarithms floors a frame 100 dB under the clip's peak.
func (p *phaser) logarithms(dst []float32, t int) {
	frame := p.magnitudes[min(t*p.bins, len(p.magnitudes)-len(dst)):]
	p.set.Log(dst, frame, kernel.Log{Scale: math.Ln2, Offset: float32(math.Log(float64(p.scale))), Floor: -5 * math.Ln10}, false)
}

// circle holds the cosine and sine of angles that are close enough for a guess.
var circle = sync.OnceValue(func() *[1 << circleBits][2]float32 {
	table := new([1 << circleBits][2]float32)
	for i := range table {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(table)))
		table[i] = [2]float32{float32(cos), float32(sin)}
	}
	return table
})

const circleBits = 10

// spectra returns the next frames, which start with frame t, as real and imaginary parts.
func (p *phaser) spectra(t, frames int) []float32 {
	table, n := circle(), len(p.phases)
	for i := range frames {
		p.before, p.now, p.after = p.now, p.after, p.before
		p.logarithms(p.after, t+i+1)
		p.advance()
		p.spread()
		out := p.out[2*n*i:][:2*n]
		for k, magnitude := range p.magnitudes[(t+i)*n:][:n] {
			z := table[(p.phases[k].phase-turns(k)*p.delay)>>(32-circleBits)]
			out[2*k], out[2*k+1] = magnitude*p.scale*z[0], magnitude*p.scale*z[1]
		}
	}
	return p.out[:2*n*frames]
}

// advance takes each bin's phase on from the frame before.
func (p *phaser) advance() {
	for k := range p.phases {
		bin, halfHop := &p.phases[k], turns(0)
		if 0 < k && k+1 < len(p.phases) { // the spectrum is symmetric about its ends
			halfHop = toTurns(p.perBinSlope / 2 * (p.now[k+1] - p.now[k-1]))
		}
		bin.phase += turns(k)*p.perBin + bin.halfHop + halfHop
		bin.halfHop, bin.halfBin, bin.trust = halfHop, toTurns(p.perFrameSlope/2*(p.after[k]-p.before[k])), p.before[k]
	}
}

// spread passes phases up and then down the spectrum, wherever that is the louder way.
func (p *phaser) spread() {
	for k := 1; k < len(p.phases); k++ {
		from, to := &p.phases[k-1], &p.phases[k]
		if from.trust > to.trust && p.now[k-1] > to.trust {
			to.phase, to.trust = from.phase+from.halfBin+to.halfBin, min(from.trust, p.now[k-1])
		}
	}
	for k := len(p.phases) - 1; k > 0; k-- {
		from, to := &p.phases[k], &p.phases[k-1]
		if from.trust > to.trust && p.now[k] > to.trust {
			to.phase, to.trust = from.phase-from.halfBin-to.halfBin, min(from.trust, p.now[k])
		}
	}
}
