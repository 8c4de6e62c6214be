package main

// Arithmetic on lanes that hold 32-bit integers. Shifts take counts from 0 to 32.

func (b *builder) addInt(x, y *value) *value    { return b.apply(opAddInt, x, y) }
func (b *builder) subInt(x, y *value) *value    { return b.apply(opSubInt, x, y) }
func (b *builder) shiftLeft(x, n *value) *value { return b.apply(opShiftLeft, x, n) }

// A rightCount is the count of a shift to the right, in the form that the machine wants.
type rightCount struct{ *value }

func (b *builder) rightBy(n *value) rightCount {
	switch {
	case !b.shiftsBySign:
		return rightCount{n}
	case n.origin != nil && n.origin.kind == fromConstant:
		return rightCount{b.bits(-n.origin.bits)}
	default:
		return rightCount{b.subInt(b.bits(0), n)}
	}
}

func (b *builder) shiftRight(x *value, n rightCount) *value {
	if b.shiftsBySign {
		return b.shiftLeft(x, n.value)
	}
	return b.apply(opShiftRight, x, n.value)
}

func (b *builder) shiftRightSigned(x *value, n rightCount) *value {
	return b.apply(opShiftRightSigned, x, n.value)
}

// gatherBigEndian reads four words for each lane, from data plus that lane's
// entry in offsets. It uses plain loads: NEON has no gather, and on many x86
// processors a gather is the slower.
func (b *builder) gatherBigEndian(data *scalar, offsets address) []*value {
	at := func(lane int) address {
		return data.by(address{base: offsets.base, disp: offsets.disp + lane*word})
	}
	words := make([]*value, blockLanes)
	if b.lanes == 1 {
		for i := range words {
			a := at(0)
			a.disp = i * word
			words[i] = b.load(a)
		}
	} else {
		for lane := range b.lanes {
			block, v := b.loadFrom(source{kind: fromBlock, addr: at(lane)}), &words[lane%blockLanes]
			if *v == nil {
				*v = b.apply(opMove, block) // so that the offsets are read in order
			} else {
				*v = b.apply(opJoinBlocks, *v, block)
			}
		}
		words = b.unshuffle(words, opEvenLanes, opOddLanes)
	}
	for i, w := range words {
		words[i] = b.apply(opFromBigEndian, w)
	}
	return words
}
