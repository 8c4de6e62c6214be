package flac

import (
	"encoding/binary"
	"math/bits"
)

// maxNarrowOrder is the longest predictor that the streamable subset allows up to 48 kHz.
const maxNarrowOrder = 12

// A channel holds one subframe's samples. All that decodePairs needs lies at fixed
// offsets from one pointer, which spares registers.
type channel struct {
	order int
	shift uint
	// pairs[j] is coefs[j] + coefs[j+1]<<32: one multiplication serves two predictions.
	pairs [maxNarrowOrder]int64
	first int32 // coefs[0]

	// These follow from the Rice parameter.
	tail       int // the bits of a code after its zeros
	mask       uint64
	step, base uint32

	// The block starts at samples[maxNarrowOrder]; what lies before it only meets zero coefficients.
	samples [maxNarrowOrder + maxBlockLength + 1]int32
}

func (c *channel) block(length int) []int32 {
	return c.samples[maxNarrowOrder : maxNarrowOrder+length]
}

// A partitioning says how a residual is cut into partitions, each with its own coding (RFC 9639, 9.2.7).
// The first partition is shorter by the samples that are not predicted.
type partitioning struct{ size, parameterBits int }

func readPartitioning(r *bitReader, warmUp, length int) (partitioning, error) {
	method, order := r.unsigned(2), r.unsigned(4)
	p := partitioning{size: length >> order, parameterBits: 4 + method}
	if method > 1 || p.size<<order != length || p.size < warmUp {
		return p, errSubframe
	}
	return p, nil
}

// readCoding starts a partition. It holds Rice codes with the parameter k or, if escaped, plain numbers of k bits.
func (p partitioning) readCoding(r *bitReader) (k int, escaped bool) {
	if k = r.unsigned(p.parameterBits); k == 1<<p.parameterBits-1 {
		return r.unsigned(5), true
	}
	return k, false
}

// decodeResidual reads a coded residual into the block, after its first warmUp
// samples, and adds the prediction of p, which is narrow.
func (c *channel) decodeResidual(r *bitReader, warmUp, length int, p *predictor) error {
	partitions, err := readPartitioning(r, warmUp, length)
	if err != nil {
		return err
	}
	c.order, c.shift, c.first = p.order, p.shift, int32(p.coefs[0])
	for j := range c.pairs {
		c.pairs[j] = p.coefs[j] + p.coefs[j+1]<<32
	}

	x := c.block(length)
	for i, end := warmUp, partitions.size; end <= length && !r.overrun(); i, end = end, end+partitions.size {
		k, escaped := partitions.readCoding(r)
		if escaped {
			readVerbatim(x[i:end], r, k)
			restore(x, x, p, i, end)
			continue
		}
		for i = c.decodePairs(r, i, end, k); i < end; i = c.decodePairs(r, i+1, end, k) {
			x[i] = r.rice(k)
			restore(x, x, p, i, i+1)
		}
	}
	return nil
}

// rice reads one code with the parameter k.
func (r *bitReader) rice(k int) int32 {
	w := r.window()
	zeros := bits.LeadingZeros64(w)
	if length := zeros + 1 + k; length <= windowBits {
		r.pos += length
		return unfold(uint32(w>>(uint(64-length)&63)) + uint32(zeros-1)<<(k&31)) // the code's one counts for a zero
	}
	quotient := uint32(r.unary())
	return unfold(quotient<<k | uint32(r.unsigned(k)))
}

// unfold maps 0, 1, 2, 3, ... to 0, -1, 1, -2, ...
func unfold(u uint32) int32 { return int32(u>>1) ^ -int32(u&1) }

// decodePairs decodes Rice codes with parameter k and adds the prediction, two samples at a time, from
// sample i. It returns where it stopped: near end, near the end of the data, or at a very long code.
//
// Reading the codes and predicting are each a chain of dependent instructions; in one loop they overlap.
func (c *channel) decodePairs(r *bitReader, i, end, k int) int {
	if r.pos>>3 >= len(r.data)-8 {
		return i
	}
	// The top count bits of w are unread, and data follows them.
	w, count := binary.BigEndian.Uint64(r.data[r.pos>>3:])<<(r.pos&7), windowBits-r.pos&7
	data := r.data[r.pos>>3+windowBits/8:]
	c.tail, c.mask, c.step, c.base = k+1, 1<<(k+1)-1, 1<<k, uint32(62-k)<<k
	// x[12] is the next sample. The spare one at the end lets the compiler advance x without a check.
	x := c.samples[i : maxNarrowOrder+end+1]

	for ; len(x) > 14 && len(data) >= 8; x = x[2:] {
		w |= binary.BigEndian.Uint64(data) >> (count & 63)
		data = data[^count>>3&7:]
		count |= windowBits

		// A code is q zeros, a one and k bits r, and stands for q<<k + r. n is its length less 64,
		// and base takes off what that and the one add to the sum.
		n0 := c.tail - bits.Len64(w)
		u0 := uint32(bits.RotateLeft64(w, n0)&c.mask) + uint32(n0)*c.step + c.base
		w <<= n0 & 63
		n1 := c.tail - bits.Len64(w)
		u1 := uint32(bits.RotateLeft64(w, n1)&c.mask) + uint32(n1)*c.step + c.base
		w <<= n1 & 63
		left := count - n0 - n1 - 2*64
		if left < 0 {
			break
		}
		count = left

		sum := int64(x[10]) * c.pairs[1]
		if c.order > 2 {
			older := int64(x[9])*c.pairs[2] + int64(x[8])*c.pairs[3]
			if c.order > 4 {
				older += int64(x[7])*c.pairs[4] + int64(x[6])*c.pairs[5]
				if c.order > 6 {
					older += int64(x[5])*c.pairs[6] + int64(x[4])*c.pairs[7]
					if c.order > 8 {
						older += int64(x[3])*c.pairs[8] + int64(x[2])*c.pairs[9] +
							int64(x[1])*c.pairs[10] + int64(x[0])*c.pairs[11]
					}
				}
			}
			sum += older
		}
		sum += int64(x[11]) * c.pairs[0]
		// The low half predicts x0. The high half, once a negative low half's borrow is undone, predicts x1 but for x0's share.
		x0 := int32(sum)>>(c.shift&31) + unfold(u0)
		x1 := (int32((sum+1<<31)>>32)+x0*c.first)>>(c.shift&31) + unfold(u1)
		x[12], x[13] = x0, x1
	}
	r.pos = 8*(len(r.data)-len(data)) - count
	return maxNarrowOrder + end + 1 - len(x)
}
