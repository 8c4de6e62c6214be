package audiofile

import (
	"encoding/binary"
	"math"
	"unsafe"

	wav "github.com/tphakala/go-wav"
	"golang.org/x/sys/cpu"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// kernels leaves out the error, with which no file opens.
func kernels() kernel.Set {
	set, _ := kernel.Default()
	return set
}

// converter returns the function that fills dst from as many little-endian samples, or nil if there is none.
// Integers are divided by 2^(depth-1), as libsndfile does.
func converter(format wav.SampleFormat, depth int) func(dst []float32, src []byte) {
	switch {
	case format == wav.SampleFormatALaw && depth == 8:
		return fromALaw
	case format == wav.SampleFormatMuLaw && depth == 8:
		return fromMuLaw
	case format == wav.SampleFormatFloat && depth == 32:
		return fromFloat32
	case format == wav.SampleFormatFloat && depth == 64:
		return fromFloat64
	case format != wav.SampleFormatPCM:
		return nil
	case depth == 8:
		return fromUint8
	case depth == 16:
		return fromInt16
	case depth == 24:
		return fromInt24
	case depth == 32:
		return fromInt32
	}
	return nil
}

func fromInt16(dst []float32, src []byte) {
	if samples, ok := view[int16](src); ok {
		kernels().FromInt16(dst, samples, 1.0/(1<<15))
		return
	}
	for i := range dst {
		dst[i] = float32(int16(binary.LittleEndian.Uint16(src[2*i:]))) / (1 << 15)
	}
}

func fromInt24(dst []float32, src []byte) {
	// The samples are widened in the memory of dst, and then converted where they lie.
	wide := unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst))
	rest := wide
	for ; len(rest) > 4 && len(src) > 12; rest, src = rest[4:], src[12:] {
		rest[0] = int32(binary.LittleEndian.Uint32(src) << 8)
		rest[1] = int32(binary.LittleEndian.Uint32(src[3:]) << 8)
		rest[2] = int32(binary.LittleEndian.Uint32(src[6:]) << 8)
		rest[3] = int32(binary.LittleEndian.Uint32(src[9:]) << 8)
	}
	for i := range rest {
		rest[i] = int32(src[3*i])<<8 | int32(src[3*i+1])<<16 | int32(src[3*i+2])<<24
	}
	kernels().FromInt32(dst, wide, 1.0/(1<<31))
}

func fromInt32(dst []float32, src []byte) {
	if samples, ok := view[int32](src); ok {
		kernels().FromInt32(dst, samples, 1.0/(1<<31))
		return
	}
	for i := range dst {
		dst[i] = float32(int32(binary.LittleEndian.Uint32(src[4*i:]))) / (1 << 31)
	}
}

// view returns little-endian bytes as integers without a copy, if the machine's byte order and their alignment allow.
func view[T int16 | int32](src []byte) ([]T, bool) {
	first, size := unsafe.Pointer(unsafe.SliceData(src)), unsafe.Sizeof(T(0))
	if cpu.IsBigEndian || uintptr(first)%size != 0 {
		return nil, false
	}
	return unsafe.Slice((*T)(first), len(src)/int(size)), true
}

func fromFloat32(dst []float32, src []byte) {
	rawfloat.Decode(dst, src, binary.LittleEndian)
}

func fromFloat64(dst []float32, src []byte) {
	for i := range dst {
		dst[i] = float32(math.Float64frombits(binary.LittleEndian.Uint64(src[8*i:])))
	}
}

var (
	fromUint8 = byteConverter(func(b byte) int { return (int(b) - 128) << 8 })

	// The two laws of ITU-T G.711 pack a sign, a 3-bit exponent and a 4-bit mantissa.
	fromALaw = byteConverter(func(b byte) int {
		b ^= 0x55
		level := int(b&15)<<4 + 8
		if exponent := b >> 4 & 7; exponent > 0 {
			level = (level + 256) << (exponent - 1)
		}
		return level * (int(b>>7)*2 - 1)
	})
	fromMuLaw = byteConverter(func(b byte) int {
		const bias = 132
		level := (int(^b&15)<<3+bias)<<(^b>>4&7) - bias
		return level * (int(b>>7)*2 - 1)
	})
)

// byteConverter tabulates an 8-bit encoding, given as the 16-bit level of each byte.
func byteConverter(level func(byte) int) func(dst []float32, src []byte) {
	var table [256]float32
	for b := range table {
		table[b] = float32(level(byte(b))) / (1 << 15)
	}
	return func(dst []float32, src []byte) {
		for i, b := range src[:len(dst)] {
			dst[i] = table[b]
		}
	}
}
