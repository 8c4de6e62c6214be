package engine

// Frames says where the frames of a signal lie. Clips, streams and batches all
// count and place their frames with it.
type Frames struct {
	Size  int // the samples that a frame reads
	Hop   int
	First int // where frame 0 starts; negative if that is in the padding
	Slack int // n samples have (n + Slack) div Hop frames
	// Multiple, unless it is 0, rounds that number up. Zeros then extend the signal as
	// far as sample Middle of the last frame.
	Multiple, Middle int
	Edge             Edge
}

// An Edge says what lies outside a signal.
type Edge int

// The edges, shown to the left of a b c.
const (
	Zeros     Edge = iota // 0 0 | a b c
	Reflect               // c b | a b c
	Symmetric             // b a | a b c
	Repeat                // a a | a b c
)

// count returns how many frames n samples have, before rounding.
func (f *Frames) count(n int64) int64 { return max(n+int64(f.Slack), 0) / int64(f.Hop) }

// cover returns how many frames n samples have, and n with any zeros that Multiple adds.
func (f *Frames) cover(n int64) (frames, length int64) {
	frames = f.count(n)
	if multiple := int64(f.Multiple); multiple > 0 && frames%multiple != 0 {
		frames += multiple - frames%multiple
		n = max(n, f.Start(frames-1)+int64(f.Middle)+1)
	}
	return frames, n
}

// overhang returns how far past the end of a signal its last frame can reach, and
// at least one frame's size.
func (f *Frames) overhang() int64 { return int64(f.Size + max(f.First+f.Slack-f.Hop, 0)) }

// Start returns the first sample of frame t.
func (f *Frames) Start(t int64) int64 { return t*int64(f.Hop) + int64(f.First) }

// end returns one past the last sample of frame t.
func (f *Frames) end(t int64) int64 { return f.Start(t) + int64(f.Size) }

// startingBefore returns how many frames start before sample i.
func (f *Frames) startingBefore(i int64) int64 {
	return max(i-int64(f.First)+int64(f.Hop)-1, 0) / int64(f.Hop)
}

// settled returns how many frames are known once n samples have arrived,
// whatever follows them.
func (f *Frames) settled(n int64) int64 {
	if n < f.leftEdgeSamples() {
		return 0
	}
	return min(f.count(n), f.startingBefore(n-int64(f.Size)+1))
}

// Wait returns how many samples must arrive, at most, from a frame's start until
// that frame is known.
func (f *Frames) Wait() int64 {
	return max(int64(f.Size), max(int64(f.Hop-f.Slack), f.leftEdgeSamples())-int64(f.First))
}

// leftEdgeSamples returns how many samples the padding on the left is made from.
func (f *Frames) leftEdgeSamples() int64 {
	switch f.Edge {
	case Reflect:
		return int64(1 - f.First)
	case Symmetric:
		return int64(max(1, -f.First))
	default:
		return 1
	}
}

// reach returns the samples that are needed for positions lo to hi-1 of a signal
// of n samples: those positions, and any that the padding mirrors into them.
func reach(lo, hi, n int64) (from, to int64) {
	return min(max(min(lo, 2*n-1-hi), 0), n-1), min(max(hi, 1-lo), n)
}

// pad fills dst with positions lo and up of a signal of n samples. src holds
// the samples from position from on, and must cover their reach. e is not Zeros.
func (e Edge) pad(dst []float32, lo int64, src []float32, from, n int64) {
	for len(dst) > 0 {
		done := 1
		if 0 <= lo && lo < n {
			done = copy(dst, src[lo-from:])
		} else {
			dst[0] = src[e.Source(lo, n)-from]
		}
		dst, lo = dst[done:], lo+int64(done)
	}
}

// Source returns the sample that position i, outside a signal of n samples,
// shows. Reflections repeat as far as needed, as in NumPy.
func (e Edge) Source(i, n int64) int64 {
	if e == Repeat || n == 1 {
		return min(max(i, 0), n-1)
	}
	// In each period the signal runs forwards and then back, where position i shows turn-i.
	period, turn := 2*n, 2*n-1
	if e == Reflect {
		period, turn = 2*n-2, 2*n-2
	}
	if i < 0 {
		i = turn - period - i
	}
	if i >= period {
		i %= period
	}
	return min(i, turn-i)
}
