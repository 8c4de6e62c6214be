package mp3

import "sync"

const (
	subbands = 32
	// subbandLines is the number of frequency lines, and of time slots, that a subband has in a granule.
	subbandLines = granuleSize / subbands
	// maxBands is the most scale factor bands in a granule: 13 for each of three short windows.
	maxBands = 39
)

// bandWidths gives the lines in each scale factor band, from table B.8 of
// ISO/IEC 11172-3 and B.2 of 13818-3. A last band takes the lines that are left.
type bandWidths struct {
	long  [21]uint8
	short [12]uint8
}

var widths16k = bandWidths{
	[21]uint8{6, 6, 6, 6, 6, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 38, 46, 52, 60, 68, 58},
	[12]uint8{4, 4, 4, 6, 8, 10, 12, 14, 18, 24, 30, 40},
}

var widthsByRate = map[int]bandWidths{
	48000: {
		[21]uint8{4, 4, 4, 4, 4, 4, 6, 6, 6, 8, 10, 12, 16, 18, 22, 28, 34, 40, 46, 54, 54},
		[12]uint8{4, 4, 4, 4, 6, 6, 10, 12, 14, 16, 20, 26},
	},
	44100: {
		[21]uint8{4, 4, 4, 4, 4, 4, 6, 6, 8, 8, 10, 12, 16, 20, 24, 28, 34, 42, 50, 54, 76},
		[12]uint8{4, 4, 4, 4, 6, 8, 10, 12, 14, 18, 22, 30},
	},
	32000: {
		[21]uint8{4, 4, 4, 4, 4, 4, 6, 6, 8, 10, 12, 16, 20, 24, 30, 38, 46, 56, 68, 84, 102},
		[12]uint8{4, 4, 4, 4, 6, 8, 12, 16, 20, 26, 34, 42},
	},
	24000: {
		[21]uint8{6, 6, 6, 6, 6, 6, 8, 10, 12, 14, 16, 18, 22, 26, 32, 38, 46, 54, 62, 70, 76},
		[12]uint8{4, 4, 4, 6, 8, 10, 12, 14, 18, 24, 32, 44},
	},
	22050: {widths16k.long, [12]uint8{4, 4, 4, 6, 6, 8, 10, 14, 18, 26, 32, 42}},
	16000: widths16k,
	12000: widths16k,
	11025: widths16k,
	8000: {
		[21]uint8{12, 12, 12, 12, 12, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 76, 90, 2, 2, 2, 2},
		[12]uint8{8, 8, 8, 12, 16, 20, 24, 28, 36, 2, 2, 2},
	},
}

// A layout says how a granule's lines, in the order that they are coded, fall
// into bands and into the spectrum. Long bands come first; each short band
// follows three times, once for each window.
type layout struct {
	bands     int
	longBands int
	edges     [maxBands + 1]int
	pairs     [granuleSize / 2]linePair
}

// A linePair places two consecutive lines, which always share a band.
type linePair struct {
	at   [2]uint16 // in the spectrum
	band uint8
	_    [3]byte // a size of eight is the cheapest to index
}

type layouts struct{ long, short, mixed layout }

// layoutsByRate follows the order of sampleRates.
var layoutsByRate = func() (all [len(sampleRates)]func() *layouts) {
	for i, rate := range sampleRates {
		all[i] = sync.OnceValue(func() *layouts {
			widths := widthsByRate[rate]
			mixedLongBands := 6
			if rate >= 32000 {
				mixedLongBands = 8
			}
			return &layouts{newLayout(widths, 22, 13), newLayout(widths, 0, 0), newLayout(widths, mixedLongBands, 3)}
		})
	}
	return all
}()

func newLayout(widths bandWidths, longBands, firstShortBand int) layout {
	l := layout{longBands: longBands}
	for band := range longBands {
		start := l.edges[l.bands]
		width := granuleSize - start
		if band < len(widths.long) {
			width = int(widths.long[band])
		}
		l.addBand(width, start, 1)
	}
	for band := firstShortBand; band <= len(widths.short); band++ {
		start := l.edges[l.bands]
		width := (granuleSize - start) / 3
		if band < len(widths.short) {
			width = int(widths.short[band])
		}
		for window := range 3 {
			l.addBand(width, start+window, 3) // the transform wants the windows interleaved
		}
	}
	return l
}

// addBand appends a band whose lines go to first, first+step, ... in frequency order.
func (l *layout) addBand(width, first, step int) {
	start := l.edges[l.bands]
	for i := range width {
		pair := &l.pairs[(start+i)/2]
		pair.at[i%2], pair.band = spectrumIndex(first+i*step), uint8(l.bands)
	}
	l.bands++
	l.edges[l.bands] = start + width
}

// window returns which of the three windows a short band belongs to.
func (l *layout) window(band int) int { return (band - l.longBands) % 3 }
