package kernel

// The filter bank of MPEG audio Layer III (ISO/IEC 11172-3, 2.4.3.4). The
// decoder in internal/mp3 supplies the tables, and tests these kernels.

const (
	mp3Subbands = 32
	mp3Lines    = 18

	// MP3Vector is the size of the vector, the standard's V, that a time slot adds to the filter's memory.
	MP3Vector = 2 * mp3Subbands
	// MP3History is how many earlier vectors a slot's samples depend on.
	MP3History = 15
)

// An MP3Granule has 18 rows of 32 subbands. A row is a frequency line or a time slot.
type MP3Granule = [mp3Lines * mp3Subbands]float32

// An MP3Table holds the factors that differ from one subband to the next.
type MP3Table struct {
	// Alias[i] weighs line i, and then line 17-i of the subband below (for i
	// under 8) or above (for i over 9). The second must be 0 where there is none.
	Alias [mp3Lines][2][mp3Subbands]float32
	// OddSlot multiplies the odd time slots.
	OddSlot [mp3Subbands]float32
}

// MP3LongBlock reduces the aliasing in lines and takes the windowed inverse
// MDCT of the subbands in [from, to). It adds the first half to overlap to make
// slots, and leaves the second half in overlap.
func (s Set) MP3LongBlock(slots, overlap, lines *MP3Granule, table *MP3Table, window *[2 * mp3Lines]float32, from, to int) {
	mp3Kernels[s.fitting(to-from)].mp3LongBlock(first(slots[from:to]), first(overlap[from:to]), first(lines[from:to]),
		first(table.Alias[0][0][from:to]), to-from, first(window[:]))
}

// MP3ShortBlock is MP3LongBlock for three short transforms, whose lines take turns, and no aliasing.
func (s Set) MP3ShortBlock(slots, overlap, lines *MP3Granule, table *MP3Table, from, to int) {
	mp3Kernels[s.fitting(to-from)].mp3ShortBlock(first(slots[from:to]), first(overlap[from:to]), first(lines[from:to]),
		first(table.Alias[0][0][from:to]), to-from)
}

// fitting returns s if n elements make whole vectors of it, and otherwise Go.
func (s Set) fitting(n int) Set {
	if n%s.Lanes() != 0 {
		return Go
	}
	return s
}

// MP3Matrix sets element i of each slot's vector to Σ subband[k]·cos(π(16+i)(2k+1)/64).
// It rounds the number of slots up to a multiple of the lanes.
func (s Set) MP3Matrix(vectors, subbands []float32, slots int) {
	slots += -slots & (s.Lanes() - 1)
	mp3Kernels[s].mp3Matrix(span(vectors, slots*MP3Vector), span(subbands, slots*mp3Subbands), slots)
}

// MP3Window makes 32 samples for each of the 18 slots of each granule. The
// first slot's vector follows MP3History earlier ones. Sample j of slot t is
// the sum, over ages up to MP3History, of window[32·age+j] times element
// 32·(age mod 2)+j of the vector of slot t-age.
func (s Set) MP3Window(dst, vectors []float32, window *[(MP3History + 1) * mp3Subbands]float32, granules int) {
	slots := granules * mp3Lines
	mp3Kernels[s].mp3Window(span(dst, slots*mp3Subbands), span(vectors, (MP3History+slots)*MP3Vector), slots,
		first(window[:]), mp3Subbands)
}

// SumAndDifference sets x[i], y[i] = x[i]+y[i], x[i]-y[i].
func (s Set) SumAndDifference(x, y []float32) {
	mp3Kernels[s].sumAndDifference(first(x), span(y, len(x)), len(x))
}

// Interleave sets dst[2i], dst[2i+1] = even[i], odd[i]. They must not overlap dst.
func (s Set) Interleave(dst, even, odd []float32) {
	mp3Kernels[s].interleave(span(dst, 2*len(even)), first(even), len(even), span(odd, len(even)))
}
