package flac

import "github.com/melspec-go/melspec/internal/kernel"

// sideChannel returns the channel that holds left less right, or -1 (RFC 9639, 4.2).
func (h frameHeader) sideChannel() int {
	switch h.assignment {
	case leftSide, midSide:
		return 1
	case sideRight:
		return 0
	}
	return -1
}

// depthOf returns the bits of a sample in a channel, as it is coded.
func (h frameHeader) depthOf(channel int, stream *Info) int {
	if channel == h.sideChannel() {
		return stream.Depth + 1
	}
	return stream.Depth
}

// sideShare says how to get the right channel: take side>>shift&mask off the channel that is not the side.
func sideShare(assignment int) (shift uint32, mask int32) {
	switch assignment {
	case leftSide:
		return 0, -1
	case midSide:
		return 1, -1
	}
	return 0, 0
}

// restoreStereo undoes the decorrelation of the two channels in place.
func restoreStereo(kernels kernel.Set, left, right []int32, assignment int) {
	side, other := right, left
	if assignment == sideRight {
		side, other = left, right
	}
	shift, mask := sideShare(assignment)
	kernels.RestoreStereo(left, right, side, other, shift, mask)
}

// restoreWideStereo is restoreStereo for 32-bit audio, whose side has 33 bits and so lies apart.
func restoreWideStereo(left, right []int32, side []int64, assignment int) {
	other := left
	if assignment == sideRight {
		other = right
	}
	shift, mask := sideShare(assignment)
	for i, s := range side {
		r := other[i] - int32(s>>shift)&mask
		left[i], right[i] = r+int32(s), r
	}
}

// interleave converts samples of the decoded frame to floats, from sample from on, until dst is full.
func (d *Decoder) interleave(dst []float32, from int) {
	blocks, scale := d.blocks[:d.info.Channels], 1/float32(int64(1)<<(d.info.Depth-1))
	switch len(blocks) {
	case 1:
		d.kernels.FromInt32(dst, blocks[0][from:], scale)
	case 2:
		d.kernels.FromInt32Pairs(dst, blocks[0][from:], blocks[1][from:], scale)
	default:
		for c, block := range blocks {
			for i, x := range block[from:][:len(dst)/len(blocks)] {
				dst[i*len(blocks)+c] = float32(x) * scale
			}
		}
	}
}
