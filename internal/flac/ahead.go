package flac

import (
	"bytes"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/kernel"
)

const (
	// minLanes is the fewest frames that are faster side by side than one after another.
	minLanes = 3
	// minLaneLength is about the shortest frame that repays the search for it and the setting up of its lane.
	minLaneLength = 128
	// maxLaneValues bounds a frame's samples, in all its channels, so that a lookahead takes at most 2 MB.
	maxLaneValues = 1 << 15
)

// A lookahead holds frames that were decoded side by side, before they were asked for.
//
// It is only a cache. Where a frame starts is a guess until the frame before has been decoded, so frames are
// looked up by their offset. One that is not there, or is damaged, is left to decodeFrame, which says what is wrong.
type lookahead struct {
	frames  []aheadFrame
	samples []int32 // for each channel, a block for each lane
	stride  int
	lanes   [kernel.FLACLanes]lane
	laneDecoder
}

type aheadFrame struct {
	frameHeader
	offset int64
	bytes  int  // at most, until the frame is decoded
	valid  bool // whether it is decoded and passes its CRC
}

func (a *lookahead) block(frame, channel int) []int32 {
	return a.samples[(channel*kernel.FLACLanes+frame)*a.stride:][:a.frames[frame].length]
}

// StopAt says that the samples from end on will probably not be read, so that they are not decoded in
// advance. It holds until the next call or Reset, and changes no result.
func (d *Decoder) StopAt(end int64) { d.wantedEnd = end }

// resetAhead prepares for a stream that has just begun. Plain Go has one lane, and a lane has no room for a side of 33 bits.
func (d *Decoder) resetAhead() {
	short := 1 < d.stream.numberUnit && d.stream.numberUnit < minLaneLength
	d.usesLanes, d.wantedEnd = d.kernels != kernel.Go && d.info.Depth < 32 && !short, math.MaxInt64
	if d.ahead != nil {
		d.ahead.frames = d.ahead.frames[:0]
	}
}

// decodeNextFrame is decodeFrame for a caller that will go on to the frames that follow.
func (d *Decoder) decodeNextFrame() (frameHeader, error) {
	if d.usesLanes {
		if h, ok := d.takeAhead(); ok {
			return h, nil
		}
	}
	return d.decodeFrame()
}

// takeAhead is decodeFrame by way of the lookahead, which it refills if need be. It reports false, having
// passed over nothing, if the frame is not to be had that way.
func (d *Decoder) takeAhead() (frameHeader, bool) {
	if d.ahead == nil {
		d.ahead = &lookahead{laneDecoder: laneDecoder{laneVectors: new(laneVectors)}}
	}
	a, offset := d.ahead, d.in.Offset()
	if len(a.frames) == 0 || offset < a.frames[0].offset || offset > a.frames[len(a.frames)-1].offset {
		if data := d.findFramesAhead(); len(a.frames) >= minLanes && len(data) >= kernel.RiceLoad {
			d.decodeAhead(data)
		}
	}
	i := slices.IndexFunc(a.frames, func(f aheadFrame) bool { return f.offset == offset })
	if i < 0 || !a.frames[i].valid || len(d.in.Peek(a.frames[i].bytes)) < a.frames[i].bytes {
		return frameHeader{}, false
	}
	for c := range d.info.Channels {
		d.blocks[c] = a.block(i, c)
	}
	d.in.Discard(a.frames[i].bytes)
	return a.frames[i].frameHeader, true
}

// findFramesAhead lists the wanted frames from the input's offset on, one for each lane, and returns their bytes.
func (d *Decoder) findFramesAhead() (data []byte) {
	a, isStream := d.ahead, d.in.Size() < 0
	a.frames, data = a.frames[:0], d.in.Peek(maxHeaderSize)
	h, err := parseHeader(data, &d.info)
	at, position, found := 0, d.position, err == nil
	for found && len(a.frames) < kernel.FLACLanes && position < d.wantedEnd && h.length*d.info.Channels <= maxLaneValues {
		f, end := aheadFrame{frameHeader: h, offset: d.in.Offset() + int64(at)}, at+d.usualFrameLimit(h)+maxHeaderSize
		// Frames that a stream has yet to deliver must not hold up those that it has.
		if !isStream || at == 0 {
			data = d.in.Peek(end)
		}
		position += int64(h.length)
		if f.bytes, h, found = d.findSuccessor(data[at:min(end, len(data))], h); !found && isStream && position != d.stream.statedEnd {
			break
		}
		a.frames, at = append(a.frames, f), at+f.bytes
	}
	return data
}

// findSuccessor searches data, which starts with the frame h, for the header that must follow.
// If there is none, the offset is the end of data.
func (d *Decoder) findSuccessor(data []byte, h frameHeader) (offset int, next frameHeader, found bool) {
	number := h.number + max(int64(h.length)/d.stream.numberUnit, 1)
	for offset = h.size; ; offset++ {
		skip := bytes.Index(data[offset:], data[:syncSize])
		if skip < 0 {
			return len(data), next, false
		}
		offset += skip
		if next, err := parseHeader(data[offset:], &d.info); err == nil && next.number == number {
			return offset, next, true
		}
	}
}

// decodeAhead decodes the listed frames, the first of which starts data.
func (d *Decoder) decodeAhead(data []byte) {
	a := d.ahead
	lanes, longest := a.lanes[:len(a.frames)], 0
	for i, f := range a.frames {
		start := int(f.offset - a.frames[0].offset)
		lanes[i].index, lanes[i].failed = i, false
		lanes[i].r = bitReader{data: data[:start+f.bytes], pos: 8 * (start + f.size)}
		longest = max(longest, f.length)
	}
	// The extra cache line keeps the blocks from competing for the same few places in the cache.
	a.stride = roundUp(longest, kernel.FLACLanes) + 16
	if size := d.info.Channels * kernel.FLACLanes * a.stride; len(a.samples) < size {
		a.samples = make([]int32, size)
	}

	for c := range d.info.Channels {
		for i, f := range a.frames {
			lanes[i].block, lanes[i].fullDepth = a.block(i, c), f.depthOf(c, &d.info)
		}
		a.decode(d.kernels, a.samples[c*kernel.FLACLanes*a.stride:], a.stride, data, lanes)
	}

	for i := range a.frames {
		f, r := &a.frames[i], &lanes[i].r
		start := int(f.offset - a.frames[0].offset)
		r.skipFooter()
		f.bytes = r.pos/8 - start
		f.valid = !lanes[i].failed && !r.overrun() && d.passesCRC16(data[start:][:f.bytes])
		if f.valid && f.assignment >= leftSide {
			restoreStereo(d.kernels, a.block(i, 0), a.block(i, 1), f.assignment)
		}
	}
}
