package resample

import "github.com/melspec-go/melspec/internal/fft"

// A ratio is two rates in lowest terms. Its period is from inputs, or to
// outputs: after that, outputs lie among the inputs just as they did at first.
type ratio struct{ from, to int64 }

func newRatio(from, to int64) ratio {
	common := int64(fft.GCD(int(from), int(to)))
	return ratio{from / common, to / common}
}

// isCommon reports whether the ratio is likely to come again: if it is simple, or
// like one between common rates, which have no prime factor over 7.
func (r ratio) isCommon() bool {
	const simple, longest = 32, 1280 // 11025:96000 is 147:1280
	rest := r.from * r.to
	for _, prime := range []int64{2, 3, 5, 7} {
		for rest%prime == 0 {
			rest /= prime
		}
	}
	return max(r.from, r.to) <= simple || rest == 1 && max(r.from, r.to) <= longest
}

// lower returns the lower of the two rates, as a share of the input's.
func (r ratio) lower() float64 { return float64(min(r.from, r.to)) / float64(r.from) }

// Position returns the input at or just before output i.
func (r ratio) Position(i int64) int64 { return floorDiv(i*r.from, r.to) }

// before returns the first output that does not lie before input i.
func (r ratio) before(i int64) int64 { return -floorDiv(-i*r.to, r.from) }

// floorDiv rounds down also where a is negative. b is positive.
func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}

// A span places the taps of a method that computes each output on its own.
type span struct {
	ratio
	reach int
}

// firstTap returns the first of the 2·reach inputs that output i is made from.
func (s span) firstTap(i int64) int64 { return s.Position(i) + 1 - int64(s.reach) }

func (s span) settled(n int64) int64  { return s.before(n - int64(s.reach)) }
func (s span) keep(first int64) int64 { return s.firstTap(first) }
