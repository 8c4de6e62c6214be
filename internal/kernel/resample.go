package kernel

import "slices"

// An FIR is a weighted sum of the adjacent rows from First on.
type FIR struct {
	First   Row
	Weights []float32
}

// FIRs returns a row with each sum. It is Filter for long runs of rows that each
// start at or soon after the one before. It may also read, with a weight of 0,
// the rows between the runs and the row before each, so those must be finite.
func (b *Builder) FIRs(filters []FIR) []Row {
	groups := (len(filters) + filterGroup - 1) / filterGroup
	results := b.NewRows(groups * filterGroup)
	b.begin(Step{Op: OpFIRRows, Count: groups})
	b.rows(results[0])
	for group := range slices.Chunk(filters, filterGroup) {
		start, end := group[0].First, Zero
		for _, f := range group {
			start, end = min(start, f.First), max(end, f.First+Row(len(f.Weights)))
		}
		pairs := (end - start + 1) / 2
		start = end - 2*pairs
		weights := make([]float32, 2*pairs*filterGroup)
		for i, f := range group {
			for j, w := range f.Weights {
				weights[(int(f.First-start)+j)*filterGroup+i] = w
			}
		}
		b.rows(start)
		b.words(uint32(pairs))
		b.floats(weights...)
	}
	return results[:len(filters)]
}

// MaxSteps is the most outputs that one call of [Cubics.Apply] gives.
const MaxSteps = 512

// placeStride is as in the description of the kernels.
const placeStride = MaxSteps + MaxLanes

// Cubics is a filter for outputs that lie anywhere between two inputs, an even
// step apart. That gap is cut into pieces, and within each piece the weight of
// each tap is a cubic in the output's position. It is immutable.
type Cubics struct {
	set          Set
	taps, pieces int
	// For each piece, for each vector of taps, a vector for each power from 0 to 3.
	coefficients []float32
	// Output i lies wholes[i] + fractions[i] inputs after output 0.
	wholes, fractions []float32
}

// NewCubics fits weight, which takes a tap and a position from 0 to 1, for up to
// steps outputs that are from/to inputs apart. They must span under 2^20 inputs.
// The filter must be symmetric, with an even number of taps.
func (s Set) NewCubics(taps, pieces int, weight func(tap int, position float64) float64, steps int, from, to int64) *Cubics {
	lanes := s.Lanes()
	c := &Cubics{set: s, taps: (taps + lanes - 1) / lanes * lanes, pieces: pieces}
	c.coefficients = Aligned(4 * pieces * c.taps)
	put := func(piece, tap int, values [4]float64) {
		at := c.coefficients[4*(piece*c.taps+tap&^(lanes-1))+tap&(lanes-1):]
		for power, a := range fitCubic(values) {
			at[power*lanes] = float32(a)
		}
	}
	for piece := range pieces {
		for tap := range taps / 2 {
			var values [4]float64
			for i, u := range [4]float64{-farNode, -nearNode, nearNode, farNode} {
				values[i] = weight(tap, (float64(piece)+0.5+u)/float64(pieces))
			}
			put(piece, tap, values)
			slices.Reverse(values[:])
			put(pieces-1-piece, taps-1-tap, values)
		}
	}
	c.wholes, c.fractions = make([]float32, steps+lanes), make([]float32, steps+lanes)
	for i := range c.wholes {
		c.wholes[i], c.fractions[i] = float32(int64(i)*from/to), float32(float64(int64(i)*from%to)/float64(to))
	}
	return c
}

// The Chebyshev nodes of a piece lie these shares of it to each side of its middle.
// The cubic that meets a function there is nearly the closest one.
const nearNode, farNode = 0.19134171618254489, 0.46193976625564337 // sin(π/8)/2, cos(π/8)/2

// fitCubic returns the coefficients, lowest first, of the cubic on [0, 1] that
// has the given values at the nodes.
func fitCubic(values [4]float64) [4]float64 {
	// Its even and odd parts about the middle are fitted apart.
	const near, far = nearNode, farNode
	evenNear, oddNear := (values[2]+values[1])/2, (values[2]-values[1])/(2*near)
	evenFar, oddFar := (values[3]+values[0])/2, (values[3]-values[0])/(2*far)
	u2, u3 := (evenFar-evenNear)/(far*far-near*near), (oddFar-oddNear)/(far*far-near*near)
	u0, u1 := evenNear-u2*near*near, oddNear-u3*near*near
	return [4]float64{u0 - u1/2 + u2/4 - u3/8, u1 - u2 + 3*u3/4, u2 - 3*u3/2, u3}
}

// Span returns the inputs that Apply reads for n outputs from first on. They
// count from the first tap of an output at position 0.
func (c *Cubics) Span(first, n int) (lo, hi int) {
	return int(c.wholes[first]), int(c.wholes[first+c.wholeVectors(n)-1]) + 1 + c.taps
}

func (c *Cubics) wholeVectors(n int) int { return (n + c.set.Lanes() - 1) &^ (c.set.Lanes() - 1) }

// Apply fills dst with outputs from firstOutput on, where output 0 lies at start, from
// 0 to just under 1. src holds their Span.
func (c *Cubics) Apply(s *Scratch, dst, src []float32, firstOutput int, start float32) {
	kernels, n := &resampleKernels[c.set], c.wholeVectors(len(dst))
	lo, hi := c.Span(firstOutput, len(dst))
	places, out := Grow(&s.in, 3*placeStride), dst
	if n > len(dst) {
		out = Grow(&s.out, n)
	}
	kernels.placeOutputs(first(places), span(c.wholes[firstOutput:], n), n, span(c.fractions[firstOutput:], n),
		float32(lo), start, float32(c.pieces), float32(4*c.taps*floatBytes))
	dots, more := kernels.cubicDots, c.taps/c.set.Lanes()-1
	if more == 0 {
		dots = kernels.shortCubicDots
	}
	dots(first(out), span(src, hi-lo), n, first(c.coefficients), first(places), more)
	if n > len(dst) {
		copy(dst, out)
	}
}
