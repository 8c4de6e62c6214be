package flac

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/kernel/kerneltest"
	_ "github.com/melspec-go/melspec/internal/seeded"
)

// resetForLanes starts a stream that is decoded in lanes with s, even if that is plain Go.
func (d *Decoder) resetForLanes(t require.TestingT, r io.Reader, s kernel.Set) {
	require.NoError(t, d.resetTo(r))
	d.kernels, d.usesLanes = s, d.info.Depth < 32
}

func TestLanesEqualOneFrameAtATime(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, s kernel.Set) {
		var d, single Decoder
		// compare returns the share of the frames that came from lanes.
		compare := func(t require.TestingT, data []byte) float64 {
			d.resetForLanes(t, bytes.NewReader(data), s)
			require.NoError(t, single.resetTo(bytes.NewReader(data)))
			frames, inLanes := 0.0, 0.0
			for ; single.in.Offset() < int64(len(data)); frames++ {
				want, err := single.decodeFrame()
				require.NoError(t, err)
				got, ok := d.takeAhead()
				if !ok {
					// Only too short a run, or a frame whose end was not found, may be left out.
					run := d.ahead.frames
					require.True(t, len(run) < minLanes || run[len(run)-1].offset == d.in.Offset(), "frame %v", frames)
					require.NoError(t, d.in.SeekTo(single.in.Offset()))
					continue
				}
				inLanes++
				require.Equal(t, want, got)
				require.Equal(t, single.in.Offset(), d.in.Offset())
				for c := range d.info.Channels {
					require.True(t, slices.Equal(single.blocks[c], d.blocks[c]), "frame %v, channel %d", frames, c)
				}
			}
			return inLanes / frames
		}
		require.Greater(t, compare(t, testFiles(t)["pause.flac"]), 0.9)

		rapid.Check(t, func(t *rapid.T) {
			if data, _ := drawStream(t); data[20]&1 == 0 || data[21]>>4 != 15 { // not 32 bits deep
				compare(t, data)
			}
		})
	})
}

func TestDamageEndsAlikeInLanes(t *testing.T) {
	data := testFiles(t)["pause.flac"]
	kerneltest.Each(t, func(t *testing.T, s kernel.Set) {
		var d, single Decoder
		for i := len(data) / 4; i < len(data); i += 53 {
			damaged := slices.Clone(data)
			damaged[i] ^= 1 << (i % 8)
			d.resetForLanes(t, bytes.NewReader(damaged), s)
			require.NoError(t, single.resetTo(bytes.NewReader(damaged)))
			single.usesLanes = false
			want, wantErr := single.rest()
			got, err := d.rest()
			require.Equal(t, wantErr, err, "byte %d", i)
			require.True(t, slices.Equal(want, got), "byte %d", i)
		}
	})
}

const verbatimLength = 32

func verbatimHeader(number byte) []byte {
	h := []byte{0xFF, 0xF8, 0x60, 0x00, number, verbatimLength - 1}
	return append(h, byte(slowCRC(h, 0x107, 8)))
}

// verbatimStream stores 8-bit mono samples as they are.
func verbatimStream(samples []byte) []byte {
	e := testEncoder{Info: Info{SampleRate: 8000, Channels: 1, Depth: 8, Length: int64(len(samples))}}
	data := e.stream([][]int64{nil}, verbatimLength)
	copy(data[8:], []byte{0, verbatimLength, 0, verbatimLength}) // the least and greatest block lengths
	for number := range len(samples) / verbatimLength {
		frame := slices.Concat(verbatimHeader(byte(number)), []byte{verbatimKind << 1}, samples[number*verbatimLength:][:verbatimLength])
		data = binary.BigEndian.AppendUint16(append(data, frame...), uint16(slowCRC(frame, 0x18005, 16)))
	}
	return data
}

func TestStopAtBoundsTheWork(t *testing.T) {
	data := verbatimStream(make([]byte, 40*verbatimLength))
	var d Decoder
	d.resetForLanes(t, bytes.NewReader(data), kernel.Go)
	d.StopAt(4*verbatimLength + 1)
	_, err := d.Read(make([]float32, 1))
	require.NoError(t, err)
	require.Len(t, d.ahead.frames, 5)

	rest, err := d.rest()
	require.NoError(t, err)
	require.Len(t, rest, 40*verbatimLength-1, "it is only a hint")
}

func TestLanesDoNotWaitForAStream(t *testing.T) {
	data := verbatimStream(make([]byte, 40*verbatimLength))
	var d Decoder
	d.resetForLanes(t, io.MultiReader(bytes.NewReader(data[:len(data)/4]), iotest.ErrReader(io.ErrNoProgress)), kernel.Go)
	_, err := d.Read(make([]float32, 1))
	require.NoError(t, err)
	require.True(t, d.ahead.frames[0].valid)
	require.NoError(t, d.in.Err(), "it read past what had arrived")
}

func TestAudioThatLooksLikeTheNextHeader(t *testing.T) {
	samples := make([]byte, 8*verbatimLength)
	copy(samples[2*verbatimLength+5:], verbatimHeader(3))
	data := verbatimStream(samples)
	var want []float32
	for _, b := range samples {
		want = append(want, float32(int8(b))/128)
	}
	var d Decoder
	d.resetForLanes(t, bytes.NewReader(data), kernel.Go)
	got, err := d.rest()
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// FuzzLanes works below the CRC, which would turn away almost all that a fuzzer makes.
func FuzzLanes(f *testing.F) {
	for seed := range uint64(20) {
		e := testEncoder{Rand: rand.New(rand.NewPCG(seed, 0))}
		x := make([]int64, 96)
		for i := range x {
			x[i] = e.Int64N(200) - 100
		}
		e.subframe(x, 16)
		f.Add(e.data, uint16(len(x)-1), uint8(16-4))
	}
	d, single := laneDecoder{laneVectors: new(laneVectors)}, new(channel)
	f.Fuzz(func(t *testing.T, subframe []byte, lengthCode uint16, depthCode uint8) {
		const stride = 2 * tileRows
		length, depth := 1+int(lengthCode)%stride, 4+int(depthCode)%29
		data := kerneltest.Guarded(t, kerneltest.End, slices.Concat(make([]byte, kernel.RiceLoad), subframe))
		for _, s := range kernel.Available() {
			blocks, lanes := make([]int32, kernel.FLACLanes*stride), make([]lane, 10)
			start := func(i int) bitReader { return bitReader{data: data, pos: 8*kernel.RiceLoad + i/2} }
			for i := range lanes { // each with its own place in the data, or its own length
				lanes[i] = lane{index: i, r: start(i), block: blocks[i*stride:][:max(length>>(i%2), 1)], fullDepth: depth}
			}
			d.decode(s, blocks, stride, data, lanes)

			for i, l := range lanes {
				r, want := start(i), single.block(len(l.block))
				err := decodeSubframe(want, single, &r, depth)
				if require.Equal(t, err != nil || r.overrun(), l.failed); l.failed {
					continue
				}
				require.Equal(t, r.pos, l.r.pos)
				// Samples that overflow their depth are not FLAC, and the two ways wrap them differently.
				fit := func(x int32) bool { return x>>(depth-1) == x>>31 }
				for j := 0; j < len(want) && fit(want[j]) && l.wasted == 0; j++ {
					if want[j] != l.block[j] {
						t.Fatalf("%v, lane %d: sample %d is %d, want %d", s, i, j, l.block[j], want[j])
					}
				}
			}
		}
	})
}
