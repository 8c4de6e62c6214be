package mp3

import (
	"math"
	"sync"

	"github.com/melspec-go/melspec/internal/kernel"
)

const (
	// batchGranules is how many granules are synthesised together: the fewest
	// whose time slots fill whole vectors of kernel.MaxLanes.
	batchGranules = 8
	batchSize     = batchGranules * granuleSize
	historySize   = kernel.MP3History * kernel.MP3Vector
	// mixedSubbands is how many subbands of a mixed block are normal long blocks.
	mixedSubbands = 2
)

// A spectrum holds one granule's lines in the order of spectrumIndex.
type spectrum = kernel.MP3Granule

// spectrumIndex puts the same line of all subbands side by side, one for each SIMD lane.
func spectrumIndex(line int) uint16 { return uint16(line%subbandLines*subbands + line/subbandLines) }

// A filterBank turns spectra into samples, a batch of granules at a time.
type filterBank struct {
	kernels kernel.Set
	tables  *filterTables
	spectra [2]*spectrum // the input of add
	overlap [2]*spectrum
	slots   [2][]float32 // the batch's subband samples
	// Most audio has nothing in its highest subbands. These say how many of the lowest
	// may hold a value, in each channel's overlap and each of its granules of slots.
	overlapUsed [2]int
	slotsUsed   [2][batchGranules]int
	history     [2][historySize]float32
	vectors     []float32
}

func newFilterBank(kernels kernel.Set) *filterBank {
	b := &filterBank{kernels: kernels, tables: sharedFilterTables(), vectors: kernel.Aligned(historySize + 2*batchSize)}
	for ch := range 2 {
		b.spectra[ch] = (*spectrum)(kernel.Aligned(granuleSize))
		b.overlap[ch] = (*spectrum)(kernel.Aligned(granuleSize))
		b.slots[ch] = kernel.Aligned(batchSize)
	}
	return b
}

func (b *filterBank) reset() {
	b.forgetOverlap()
	clear(b.history[:])
}

func (b *filterBank) forgetOverlap() {
	clear(b.overlap[0][:])
	clear(b.overlap[1][:])
}

// add transforms a channel's spectrum into the granule at the given place in the batch.
// Only its lowest used subbands hold values.
func (b *filterBank) add(ch, place, used int, block blockType, mixed bool) {
	slots, overlap, lines := (*spectrum)(b.slots[ch][place*granuleSize:]), b.overlap[ch], b.spectra[ch]
	// Reducing the aliasing reaches one subband further. Whole vectors cost no more than parts.
	lanes := b.kernels.Lanes()
	used = min((used+lanes)/lanes*lanes, subbands)
	to := max(used, b.overlapUsed[ch], mixedSubbands)
	if to < b.slotsUsed[ch][place] {
		clear(b.slots[ch][place*granuleSize:][:granuleSize])
	}
	b.overlapUsed[ch], b.slotsUsed[ch][place] = used, to

	table, from := &b.tables.long, 0
	if block == shortBlock {
		table = &b.tables.short
	}
	if mixed {
		from = mixedSubbands
		b.kernels.MP3LongBlock(slots, overlap, lines, table, &b.tables.windows[normalBlock], 0, from)
	}
	if block == shortBlock {
		b.kernels.MP3ShortBlock(slots, overlap, lines, table, from, to)
	} else {
		b.kernels.MP3LongBlock(slots, overlap, lines, table, &b.tables.windows[block], from, to)
	}
}

// synthesize writes the first granules of the batch to dst, interleaved.
func (b *filterBank) synthesize(dst []float32, channels, granules int) {
	for ch := range channels {
		samples := dst
		if channels == 2 {
			samples = b.slots[ch] // spent by the time that it is written
			for place := range granules {
				b.slotsUsed[ch][place] = subbands
			}
		}
		copy(b.vectors, b.history[ch][:])
		b.kernels.MP3Matrix(b.vectors[historySize:], b.slots[ch], granules*subbandLines)
		b.kernels.MP3Window(samples, b.vectors, &b.tables.synthesis, granules)
		copy(b.history[ch][:], b.vectors[granules*subbandLines*kernel.MP3Vector:])
	}
	if channels == 2 {
		b.kernels.Interleave(dst, b.slots[0][:granules*granuleSize], b.slots[1])
	}
}

type filterTables struct {
	synthesis   [512]float32
	long, short kernel.MP3Table
	windows     [4][2 * subbandLines]float32 // by block type; shortBlock's is built into its kernel
}

var sharedFilterTables = sync.OnceValue(func() *filterTables {
	t := &filterTables{long: newSubbandTable(subbands), short: newSubbandTable(mixedSubbands)}
	for i := range t.synthesis {
		t.synthesis[i] = float32(synthesisWindow(i))
	}
	for i := range 2 * subbandLines {
		long := math.Sin(math.Pi / 36 * (float64(i) + 0.5))
		// A start block rises like a long one, stays level, and falls like a short one.
		start := math.Cos(math.Pi / 12 * min(max(float64(i)-23.5, 0), 6))
		if i < subbandLines {
			start = long
		}
		t.windows[normalBlock][i] = float32(long)
		t.windows[startBlock][i] = float32(start)
		t.windows[stopBlock][2*subbandLines-1-i] = float32(start)
	}
	return t
})

// aliasCoefficients is table B.9 of ISO/IEC 11172-3.
var aliasCoefficients = [8]float64{-0.6, -0.535, -0.33, -0.185, -0.095, -0.041, -0.0142, -0.0037}

// newSubbandTable reduces aliasing at the borders between the lowest longSubbands.
func newSubbandTable(longSubbands int) (t kernel.MP3Table) {
	for sb := range subbands {
		t.OddSlot[sb] = float32(1 - sb%2*2)
		for i := range t.Alias {
			t.Alias[i][0][sb] = 1
		}
	}
	for i, c := range aliasCoefficients {
		sin, cos := math.Sincos(math.Atan(c))
		above, below := &t.Alias[i], &t.Alias[subbandLines-1-i]
		for sb := 1; sb < longSubbands; sb++ {
			above[0][sb], above[1][sb] = float32(cos), float32(sin)
			below[0][sb-1], below[1][sb-1] = float32(cos), float32(-sin)
		}
	}
	return t
}
