package mp3

import "errors"

// A blockType selects the window of the inverse transform.
type blockType uint8

const (
	normalBlock blockType = iota
	startBlock
	shortBlock
	stopBlock
)

// A granule is the side information of one channel's granule.
type granule struct {
	bits       uint // of scale factors and Huffman codes
	globalGain int
	compress   int // selects the scale factors' sizes
	block      blockType
	mixed      bool // the two lowest subbands use normalBlock
	layout     *layout

	regionEnds [3]int // in lines; pairs of lines are coded up to the last
	pairTables [3]int
	quadTable  int

	windowGain [3]int
	preflag    bool
	scaleShift uint // a scale factor's step, as a shift of quarter powers of two
	reuse      int  // one bit for each group of bands that keeps the first granule's scale factors
}

type sideInfo struct {
	// reach is how many bytes before the frame's own its main data begin.
	reach    int
	bits     uint          // of main data
	granules [2][2]granule // by time, then channel
}

func (s *sideInfo) parse(h header, r bitReader) error {
	channels := h.channels()
	var reuse [2]int
	if h.mpeg1() {
		s.reach = r.read(9)
		r.read(uint(7 - 2*channels)) // private bits
		for ch := range channels {
			reuse[ch] = r.read(4)
		}
	} else {
		s.reach = r.read(8)
		r.read(uint(channels))
	}
	s.bits = 0
	all := layoutsByRate[h.rateIndex()]()
	for gr := range h.granules() {
		for ch := range channels {
			g := &s.granules[gr][ch]
			*g = granule{reuse: gr * reuse[ch], layout: &all.long}
			if err := g.parse(h, &r, all); err != nil {
				return err
			}
			s.bits += g.bits
		}
	}
	return nil
}

func (g *granule) parse(h header, r *bitReader, all *layouts) error {
	g.bits = uint(r.read(12))
	pairsEnd := 2 * r.read(9)
	if pairsEnd > granuleSize {
		return errors.New("a granule has more than 576 lines")
	}
	g.globalGain = r.read(8)
	if h.mpeg1() {
		g.compress = r.read(4)
	} else {
		g.compress = r.read(9)
	}

	firstBands, secondBands := 8, all.long.bands
	if switched := r.flag(); switched {
		g.block, g.mixed = blockType(r.read(2)), r.flag()
		g.pairTables = [3]int{r.read(5), r.read(5)}
		g.windowGain = [3]int{r.read(3), r.read(3), r.read(3)}
		switch {
		case g.block == normalBlock:
			return errors.New("a granule has the reserved block type")
		case g.block == shortBlock && g.mixed:
			g.layout = &all.mixed
		case g.block == shortBlock:
			g.layout = &all.short
		}
		// Six of these long bands span three short ones. MPEG-2.5 has no
		// standard; for its mixed blocks we follow mpg123.
		if g.block == shortBlock && !h.mpeg1() && (!g.mixed || !h.mpeg25()) {
			firstBands = 6
		}
	} else {
		g.pairTables = [3]int{r.read(5), r.read(5), r.read(5)}
		firstBands = r.read(4) + 1
		secondBands = min(firstBands+r.read(3)+1, secondBands)
	}
	edges := &all.long.edges
	g.regionEnds = [3]int{min(edges[firstBands], pairsEnd), min(edges[secondBands], pairsEnd), pairsEnd}

	g.preflag = h.mpeg1() && r.flag()
	g.scaleShift = uint(1 + r.read(1))
	g.quadTable = r.read(1)
	return nil
}
