package mp3

import (
	"errors"

	"github.com/melspec-go/melspec/internal/kernel"
)

const (
	// maxReach is the furthest that main data can begin before their frame's own.
	maxReach = 511
	// sideInfoSlot is where a frame's side information is put for reading, above all main data.
	sideInfoSlot = bitBufferSize - 32
)

// An unpacker turns frames into spectra. It keeps the bit reservoir: the main
// data of a frame may begin in the frames before it.
type unpacker struct {
	lineReader
	size     int  // bytes of main data held
	spent    int  // how many of them earlier frames have used
	position uint // the bit at which the next granule starts

	header     header
	wholeCodes bool // as in summary
	side       sideInfo
	factors    [2]scaleFactors
}

// forget empties the reservoir.
func (u *unpacker) forget() { u.size, u.spent = 0, 0 }

var (
	errCRC = errors.New("the frame fails its CRC")
	// errStarved is no fault of the frame's own.
	errStarved = errors.New("the frame's data begin in frames that are lost")
)

// load adds a frame's main data to the reservoir, and checks its side information.
// The frames after one that fails may still have their data in it.
func (u *unpacker) load(f frame) error {
	h := f.header
	u.header, u.wholeCodes, u.factors = h, f.wholeCodes, [2]scaleFactors{}
	if f.data == nil {
		u.forget()
		return f.fault
	}
	main := f.data[h.mainDataStart():]
	if u.size+len(main) > sideInfoSlot {
		drop := u.size - maxReach
		u.size, u.spent = copy(u.data[:], u.data[drop:u.size]), max(u.spent-drop, 0)
	}
	held := u.size
	u.size += copy(u.data[u.size:], main)

	// An encoder that reserves a frame for a summary leaves its CRC blank too.
	if h.hasCRC() && !h.crcMatches(f.data) && !isZero(f.data[h.sideInfoStart():h.mainDataStart()]) {
		return errCRC
	}
	if f.fault != nil {
		return f.fault
	}
	copy(u.data[sideInfoSlot:], f.data[h.sideInfoStart():h.mainDataStart()])
	if err := u.side.parse(h, bitReader{&u.data, 8 * sideInfoSlot}); err != nil {
		return err
	}
	start := held - u.side.reach
	end := start + int(u.side.bits+7)/8
	switch {
	case start < 0 && u.spent == 0:
		return errStarved
	case end > u.size:
		return errors.New("the frame's data run past its end")
	case start < u.spent && u.side.bits > 0:
		return errors.New("the frame's data overlap the previous frame's")
	case u.side.bits > 0:
		u.position, u.spent = 8*uint(start), end
	}
	return nil
}

// silence makes the loaded frame unpack as zeros.
func (u *unpacker) silence() {
	empty := granule{layout: &layoutsByRate[u.header.rateIndex()]().long}
	u.side.granules = [2][2]granule{{empty, empty}, {empty, empty}}
}

// unpack decodes the loaded frame's granules, which must be asked for in order.
// It returns how many of the lowest subbands may hold a value.
func (u *unpacker) unpack(dst [2]*spectrum, gr int, kernels kernel.Set) (used int, err error) {
	h := u.header
	for ch := range h.channels() {
		g := &u.side.granules[gr][ch]
		lines, err := u.unpackChannel(dst[ch], g, ch)
		if err != nil {
			return 0, err
		}
		if g.block == shortBlock { // its lines are not coded in order of frequency
			lines = granuleSize
		}
		used = max(used, (lines+subbandLines-1)/subbandLines)
	}
	switch {
	case h.intensity():
		intensityStereo(dst[0], dst[1], h, &u.side.granules[gr][1], &u.factors[1])
	case h.midSide():
		kernels.SumAndDifference(dst[0][:], dst[1][:])
	}
	return used, nil
}

// unpackChannel returns the number of lines that are coded.
func (u *unpacker) unpackChannel(dst *spectrum, g *granule, ch int) (int, error) {
	h, factors := u.header, &u.factors[ch]
	clear(dst[:])
	if g.bits == 0 { // silent, whatever else the side information says
		clear(factors[:])
		return 0, nil
	}
	r := bitReader{&u.data, u.position}
	u.position += g.bits
	var sizes partition
	if h.mpeg1() {
		sizes = g.mpeg1Partition()
	} else {
		sizes = g.mpeg2Partition(ch == 1 && h.intensity())
	}
	factors.read(&r, g, &sizes)
	boost := 0
	if h.midSide() {
		boost = midSideBoost
	}
	factors.gains(&u.gains, g, boost)
	count, cut, err := u.read(dst, g, r.position, u.position)
	if cut && u.wholeCodes {
		return 0, errors.New("a granule ends inside a code")
	}
	return count, err
}
