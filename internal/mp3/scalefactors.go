package mp3

import (
	"math"
	"math/bits"
)

// scaleFactors has one value for each band of a layout.
type scaleFactors [maxBands]uint8

// A partition splits the scale factors into four groups, each of one size in bits.
type partition struct {
	counts [4]uint8
	sizes  [4]int
}

func (s *scaleFactors) read(r *bitReader, g *granule, p *partition) {
	band := 0
	for group, count := range p.counts {
		values := s[band : band+int(count)]
		band += int(count)
		if g.block != shortBlock && g.reuse&(8>>group) != 0 {
			continue
		}
		// A group has at most 15 values of 5 bits, or 18 of 4, and 10 fit a window.
		size := uint(p.sizes[group])
		for ; len(values) > 0; values = values[min(len(values), 10):] {
			w, run := r.buffer.window(r.position), values[:min(len(values), 10)]
			for i := range run {
				w = bits.RotateLeft64(w, int(size))
				run[i] = uint8(w) & (1<<(size&7) - 1)
			}
			r.position += size * uint(len(run))
		}
	}
	clear(s[band:])
}

// byBlock picks the counts for the granule's layout from those for long, short and mixed blocks.
func (g *granule) byBlock(counts *[3][4]uint8) [4]uint8 {
	switch {
	case g.block != shortBlock:
		return counts[0]
	case g.mixed:
		return counts[2]
	}
	return counts[1]
}

var (
	mpeg1Counts    = [3][4]uint8{{6, 5, 5, 5}, {9, 9, 9, 9}, {8, 9, 9, 9}}
	mpeg1LowSizes  = [16]int{0, 0, 0, 0, 3, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4}
	mpeg1HighSizes = [16]int{0, 1, 2, 3, 0, 1, 2, 3, 1, 2, 3, 1, 2, 3, 2, 3}
)

func (g *granule) mpeg1Partition() partition {
	low, high := mpeg1LowSizes[g.compress], mpeg1HighSizes[g.compress]
	return partition{g.byBlock(&mpeg1Counts), [4]int{low, low, high, high}}
}

// An mpeg2Range covers the values of granule.compress from first on, which
// hold the four sizes as digits of mixed radix (ISO/IEC 13818-3, 2.4.3.2).
type mpeg2Range struct {
	first   int
	radixes [4]int
	counts  [3][4]uint8
	preflag bool
}

var (
	mpeg2Ranges = [3]mpeg2Range{
		{0, [4]int{5, 5, 4, 4}, [3][4]uint8{{6, 5, 5, 5}, {9, 9, 9, 9}, {6, 9, 9, 9}}, false},
		{400, [4]int{5, 5, 4, 1}, [3][4]uint8{{6, 5, 7, 3}, {9, 9, 12, 6}, {6, 9, 12, 6}}, false},
		{500, [4]int{4, 3, 1, 1}, [3][4]uint8{{11, 10}, {18, 18}, {15, 18}}, true},
	}
	mpeg2IntensityRanges = [3]mpeg2Range{
		{0, [4]int{5, 6, 6, 1}, [3][4]uint8{{7, 7, 7}, {12, 12, 12}, {6, 15, 12}}, false},
		{180, [4]int{4, 4, 4, 1}, [3][4]uint8{{6, 6, 6, 3}, {12, 9, 9, 6}, {6, 12, 9, 6}}, false},
		{244, [4]int{4, 3, 1, 1}, [3][4]uint8{{8, 8, 5}, {15, 12, 9}, {6, 18, 9}}, false},
	}
)

// mpeg2Partition also sets preflag, which has no bit of its own in MPEG-2.
// positions is whether the scale factors give intensity positions.
func (g *granule) mpeg2Partition(positions bool) partition {
	ranges, digits := mpeg2Ranges[:], g.compress
	if positions {
		ranges, digits = mpeg2IntensityRanges[:], g.compress>>1
	}
	for len(ranges) > 1 && digits >= ranges[1].first {
		ranges = ranges[1:]
	}
	chosen := &ranges[0]
	g.preflag = chosen.preflag
	p := partition{counts: g.byBlock(&chosen.counts)}
	digits -= chosen.first
	for group := 3; group >= 0; group-- {
		digits, p.sizes[group] = digits/chosen.radixes[group], digits%chosen.radixes[group]
	}
	return p
}

// preemphasis is added to the long bands' scale factors under preflag (ISO/IEC 11172-3, table B.6).
var preemphasis = [22]uint8{11: 1, 1, 1, 1, 2, 2, 3, 3, 3, 2}

var noEmphasis [len(preemphasis)]uint8

// scaleSteps holds the gain of each scale factor, for the two sizes of step.
var scaleSteps = func() (steps [2][64]float32) {
	for factor := range steps[0] {
		steps[0][factor], steps[1][factor] = gain(-2*factor), gain(-4*factor)
	}
	return steps
}()

// unitGain is the global gain that leaves values as they are.
const unitGain = 210

// quarterPowers holds 2^(i/4).
var quarterPowers = [4]float32{1, 1.1892071150027210667, math.Sqrt2, 1.6817928305074290861}

// gain returns 2^(quarters/4). Side information cannot leave float32's normal range.
func gain(quarters int) float32 {
	return math.Float32frombits(math.Float32bits(quarterPowers[quarters&3]) + uint32(quarters>>2)<<23)
}

// gains sets each band's factor, with an extra 2^(boost/4) on all.
func (s *scaleFactors) gains(dst *[256]float32, g *granule, boost int) {
	global, l, shift := g.globalGain-unitGain+boost, g.layout, g.scaleShift&3
	emphasis, whole, step := &noEmphasis, gain(global), &scaleSteps[shift>>1]
	if g.preflag {
		emphasis = &preemphasis
	}
	for band, factor := range s[:min(l.longBands, len(emphasis))] {
		dst[band] = whole * step[(factor+emphasis[band])%64]
	}
	for band := l.longBands; band < l.bands; band++ {
		dst[band] = gain(global - 8*g.windowGain[l.window(band)] - int(s[band])<<shift)
	}
}
