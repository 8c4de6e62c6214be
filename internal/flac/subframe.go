package flac

import "errors"

const (
	maxBlockLength = 65535
	maxOrder       = 32
)

var errSubframe = errors.New("a subframe has a reserved or impossible value")

// A sample is 32 bits wide, but for the side channel of 32-bit stereo, which has 33.
type sample interface{ int32 | int64 }

// A predictor gives x[i] as Σ coefs[j]·x[i-1-j] >> shift.
type predictor struct {
	order int
	shift uint
	coefs [maxOrder]int64
}

var fixedPredictors = [...]predictor{
	{},
	{order: 1, coefs: [maxOrder]int64{1}},
	{order: 2, coefs: [maxOrder]int64{2, -1}},
	{order: 3, coefs: [maxOrder]int64{3, -3, 1}},
	{order: 4, coefs: [maxOrder]int64{4, -6, 4, -1}},
}

// The kinds of subframe (RFC 9639, 9.2.1). The last two are the first of a range, with a kind for each order.
const (
	constantKind = 0
	verbatimKind = 1
	fixedKind    = 8
	linearKind   = 32
)

type subframeHeader struct {
	kind   int
	wasted int // how many zeros the encoder took off the end of each sample
	depth  int // the bits that are left
}

func readSubframeHeader(r *bitReader, depth int) (subframeHeader, error) {
	h := subframeHeader{kind: r.unsigned(7)} // with the padding bit, which must be 0
	if r.unsigned(1) == 1 {
		h.wasted = r.unary() + 1
	}
	h.depth = depth - h.wasted
	if h.depth < 1 || h.kind > verbatimKind && !h.isPredicted() {
		return h, errSubframe
	}
	return h, nil
}

func (h subframeHeader) isPredicted() bool {
	return h.kind >= fixedKind && h.kind < fixedKind+len(fixedPredictors) || h.kind >= linearKind && h.kind < linearKind+maxOrder
}

// decodeSubframe fills dst with one channel of a frame (RFC 9639, 9.2).
// Unless the depth is 33, dst is the block of c.
func decodeSubframe[T sample](dst []T, c *channel, r *bitReader, depth int) error {
	h, err := readSubframeHeader(r, depth)
	switch {
	case err != nil:
		return err
	case h.isPredicted():
		err = decodePredicted(dst, c, r, h)
	default:
		readUnpredicted(dst, r, h)
	}
	restoreWasted(dst, h.wasted)
	return err
}

func readUnpredicted[T sample](dst []T, r *bitReader, h subframeHeader) {
	if h.kind == verbatimKind {
		readVerbatim(dst, r, h.depth)
		return
	}
	constant := T(r.signed(h.depth))
	for i := range dst {
		dst[i] = constant
	}
}

func readVerbatim[T sample](dst []T, r *bitReader, depth int) {
	for i := range dst {
		dst[i] = T(r.signed(depth))
	}
}

func restoreWasted[T sample](x []T, wasted int) {
	if wasted > 0 {
		for i := range x {
			x[i] <<= uint(wasted) & 63
		}
	}
}

// readPredictor reads the samples that come before the first prediction into the start of x, and then p.
func readPredictor[T sample](p *predictor, x []T, r *bitReader, h subframeHeader) error {
	if h.kind < linearKind {
		*p = fixedPredictors[h.kind-fixedKind]
	} else {
		*p = predictor{order: h.kind - linearKind + 1}
	}
	if p.order > len(x) {
		return errSubframe
	}
	readVerbatim(x[:p.order], r, h.depth)
	if h.kind >= linearKind {
		precision, shift := r.unsigned(4)+1, r.signed(5)
		if precision == 16 || shift < 0 {
			return errSubframe
		}
		p.shift = uint(shift)
		readVerbatim(p.coefs[:p.order], r, precision)
	}
	return nil
}

func decodePredicted[T sample](dst []T, c *channel, r *bitReader, h subframeHeader) error {
	var p predictor
	if err := readPredictor(&p, dst, r, h); err != nil {
		return err
	}
	if h.depth+h.wasted <= 32 && p.isNarrow(h.depth) {
		return c.decodeResidual(r, p.order, len(dst), &p)
	}
	if err := c.decodeResidual(r, p.order, len(dst), &fixedPredictors[0]); err != nil {
		return err
	}
	restoreWide(dst, c.block(len(dst)), &p)
	return nil
}

// isNarrow reports whether the predictor is short and its sums fit in 32 bits, as decodePairs needs.
func (p *predictor) isNarrow(depth int) bool {
	var gain int64
	for _, coef := range p.coefs[:p.order] {
		gain += max(coef, -coef)
	}
	return p.order <= maxNarrowOrder && gain<<(depth-1) < 1<<31
}

// restore adds the prediction to residual[from:to], into x. The two may be the same slice.
func restore[T sample](x []T, residual []int32, p *predictor, from, to int) {
	for i := from; i < to; i++ {
		var sum int64
		for j, coef := range p.coefs[:p.order] {
			sum += coef * int64(x[i-1-j])
		}
		x[i] = T(sum>>(p.shift&63)) + T(residual[i])
	}
}

// restoreWide is restore for a whole block, eight coefficients at a time.
func restoreWide[T sample](x []T, residual []int32, p *predictor) {
	order := min(max(p.order+7, 8)&^7, len(x)) // the added coefficients are zero
	restore(x, residual, p, p.order, order)
	for i := order; i < len(x); i++ {
		var sum int64
		for j := order - 8; j >= 0; j -= 8 {
			c, v := (*[8]int64)(p.coefs[j&24:]), (*[8]T)(x[i-j-8:i-j])
			// The newest sample comes last, so that the rest of the sum need not wait for it.
			sum += c[7]*int64(v[0]) + c[6]*int64(v[1]) + c[5]*int64(v[2]) + c[4]*int64(v[3]) +
				c[3]*int64(v[4]) + c[2]*int64(v[5]) + c[1]*int64(v[6]) + c[0]*int64(v[7])
		}
		x[i] = T(sum>>(p.shift&63)) + T(residual[i])
	}
}
