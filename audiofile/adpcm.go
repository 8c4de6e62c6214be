package audiofile

import (
	"encoding/binary"
	"math"
	"slices"
)

// convertADPCM decodes each channel of each block. A short last block counts as a whole one,
// as in libsndfile, and ends in silence.
func (l *pcmLayout) convertADPCM(dst []float32, src []byte) {
	headerSize, decodeChannel := imaHeaderSize, decodeIMA
	if l.encoding == microsoftADPCM {
		headerSize, decodeChannel = microsoftHeaderSize, decodeMicrosoft
	}
	size, length := l.block()
	clear(dst)
	for block := range slices.Chunk(src, size) {
		for c := 0; c < l.channels && len(block) >= headerSize*l.channels; c++ {
			decodeChannel(dst, block, c, l.channels)
		}
		dst = dst[length*l.channels:]
	}
}

func clip16(level int32) int32 { return min(max(level, math.MinInt16), math.MaxInt16) }

func int16At(b []byte, offset int) int32 { return int32(int16(binary.LittleEndian.Uint16(b[offset:]))) }

// The bytes of each channel in a block's header.
const (
	imaHeaderSize       = 4
	microsoftHeaderSize = 7
)

// imaSteps is the table of the IMA's recommended practices for digital audio.
var imaSteps = [...]int32{
	7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 19, 21, 23, 25, 28, 31, 34, 37, 41, 45, 50, 55, 60, 66, 73, 80, 88, 97, 107, 118,
	130, 143, 157, 173, 190, 209, 230, 253, 279, 307, 337, 371, 408, 449, 494, 544, 598, 658, 724, 796, 876, 963, 1060,
	1166, 1282, 1411, 1552, 1707, 1878, 2066, 2272, 2499, 2749, 3024, 3327, 3660, 4026, 4428, 4871, 5358, 5894, 6484,
	7132, 7845, 8630, 9493, 10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
}

// decodeIMA decodes IMA ADPCM. The channels take turns, four bytes each: first
// a sample and a step, then eight 4-bit codes at a time.
func decodeIMA(dst []float32, block []byte, c, channels int) {
	const lastStep = int32(len(imaSteps) - 1)
	level, index := int16At(block, 4*c), min(int32(block[4*c+2]), lastStep)
	dst[c] = float32(level) / (1 << 15)
	for i := range 8 * (len(block)/(4*channels) - 1) {
		code := int32(block[4*((1+i/8)*channels+c)+i%8/2] >> (i % 2 * 4) & 15)
		step := imaSteps[index]
		change := step>>3 + code>>2&1*step + code>>1&1*(step>>1) + code&1*(step>>2)
		level = clip16(level + change*(1-code>>3*2))
		index = min(max(index+[...]int32{-1, -1, -1, -1, 2, 4, 6, 8}[code&7], 0), lastStep)
		dst[(1+i)*channels+c] = float32(level) / (1 << 15)
	}
}

// The tables of Microsoft's ADPCM, in 256ths.
var (
	microsoftPredictors = [...][2]int32{{256, 0}, {512, -256}, {0, 0}, {192, 64}, {240, 0}, {460, -208}, {392, -232}}
	microsoftAdaptation = [16]int32{230, 230, 230, 230, 307, 409, 512, 614, 768, 614, 512, 409, 307, 230, 230, 230}
)

// decodeMicrosoft decodes Microsoft's ADPCM. The header has each channel's predictor, then their steps,
// second samples and first samples. After it the channels take turns, one 4-bit code each.
func decodeMicrosoft(dst []float32, block []byte, c, channels int) {
	predictor := microsoftPredictors[int(block[c])%len(microsoftPredictors)]
	step := int16At(block, channels+2*c)
	level, before := int16At(block, 3*channels+2*c), int16At(block, 5*channels+2*c)
	dst[c], dst[channels+c] = float32(before)/(1<<15), float32(level)/(1<<15)
	codes := block[microsoftHeaderSize*channels:]
	for i := c; i < 2*len(codes)/channels*channels; i += channels {
		code := int32(int8(codes[i/2]<<(i%2*4)) >> 4)
		level, before = clip16((level*predictor[0]+before*predictor[1])>>8+code*step), level
		step = max(int32(int16(step*microsoftAdaptation[code&15]>>8)), 16)
		dst[2*channels+i] = float32(level) / (1 << 15)
	}
}
