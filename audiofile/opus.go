package audiofile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/melspec-go/melspec/internal/rawfloat"
	"github.com/melspec-go/melspec/internal/source"
)

const (
	opusClock = 48000 // the rate that granule positions and the pre-skip count in
	// These two are RFC 7845's limits for a packet: 120 ms, and a size for each of its streams.
	maxOpusDuration   = 5760
	maxOpusPacketSize = 61440
	// maxOpusStreams holds seventh-order ambisonics. Each stream that a header claims costs a quarter of a megabyte.
	maxOpusStreams = 64
)

// opusHead is the identification header (RFC 7845, 5.1).
type opusHead struct {
	opusLayout
	preSkip int64
	gain    float32
}

// opusDecoder reads Ogg Opus (RFC 7845).
type opusDecoder struct {
	opusHead
	ogg     oggReader
	packets packetDecoder

	// Times are in ticks of opusClock from the first packet.
	time   int64
	origin int64 // the granule position of time 0, or -1 before the first page of audio is over

	pcm   []float32
	ready []float32 // decoded and not yet read
}

func (d *opusDecoder) open(in *source.Buffer) (Info, error) {
	start := in.Offset()
	if err := d.readHeaders(in); err != nil {
		return Info{}, err
	}
	info := Info{Format: "Opus", SampleRate: d.rate, Channels: d.channels, Length: -1}
	if in.Size() >= 0 {
		// The last granule position is not the length where timestamps have gaps, and
		// going through the packets takes under a hundredth of the time that decoding does.
		var err error
		for info.Length = 0; err == nil; {
			var from, to int
			_, from, to, err = d.nextPacket()
			info.Length += int64(to - from)
		}
		if !errors.Is(err, io.EOF) {
			return Info{}, err
		}
		if err := in.SeekTo(start); err != nil {
			return Info{}, err
		}
		if err := d.readHeaders(in); err != nil {
			return Info{}, err
		}
	}
	d.pcm = rawfloat.Resize(d.pcm, maxOpusDuration*d.channels)
	return info, d.packets.reset(d.opusLayout)
}

func (d *opusDecoder) readHeaders(in *source.Buffer) error {
	d.ogg.reset(in)
	d.time, d.origin, d.ready = 0, -1, nil
	packet, err := d.ogg.nextPacket(maxOpusPacketSize)
	if err == nil && !hasAt(packet, 0, "OpusHead") {
		return recogniseOgg(packet)
	}
	if err == nil {
		err = d.parseHead(packet)
	}
	if err == nil {
		packet, err = d.ogg.nextPacket(len("OpusTags"))
	}
	if errors.Is(err, io.EOF) || err == nil && string(packet) != "OpusTags" {
		return d.ogg.corrupt("a header packet is missing")
	}
	return err
}

func (d *opusDecoder) parseHead(b []byte) error {
	const size, mappingStart = 19, 21
	if len(b) < size || b[8] > 15 || b[9] == 0 {
		return d.ogg.corrupt("its Opus header is short, of an unknown version or without channels")
	}
	d.opusHead = opusHead{
		opusLayout: opusLayout{rate: decodingRate(binary.LittleEndian.Uint32(b[12:])), channels: int(b[9])},
		preSkip:    int64(binary.LittleEndian.Uint16(b[10:])),
		gain:       float32(math.Pow(10, float64(int16(binary.LittleEndian.Uint16(b[16:])))/(20*256))),
	}
	switch family := b[18]; {
	case family == 0 && d.channels <= 2:
		d.streams, d.coupled, d.mapping[1] = 1, d.channels-1, byte(d.channels-1)
		return nil
	case family > 2 && family < 255:
		return &foreignFormat{name: fmt.Sprintf("Opus with channel mapping %d", family), demuxer: "ogg"}
	case family > 0 && len(b) >= mappingStart+d.channels:
		d.streams, d.coupled = int(b[19]), int(b[20])
		copy(d.mapping[:d.channels], b[mappingStart:])
	}
	unknown := func(index byte) bool { return index != 255 && int(index) >= d.streams+d.coupled }
	if d.streams == 0 || d.coupled > d.streams || d.streams+d.coupled > 255 || slices.ContainsFunc(d.mapping[:d.channels], unknown) {
		return d.ogg.corrupt("its Opus header does not map %d channels to streams", d.channels)
	}
	if d.streams > maxOpusStreams {
		return fmt.Errorf("the Opus header in the page at byte %d gives %d streams; up to %d are allowed", d.ogg.offset, d.streams, maxOpusStreams)
	}
	return nil
}

// decodingRate is libsndfile's choice: the lowest Opus rate that holds the encoder's input.
func decodingRate(inputRate uint32) int {
	for _, rate := range [...]uint32{8000, 12000, 16000, 24000} {
		if inputRate <= rate {
			return int(rate)
		}
	}
	return opusClock
}

// nextPacket returns a packet of audio, and which of its samples remain after the pre-skip and the end trim.
func (d *opusDecoder) nextPacket() (packet []byte, from, to int, err error) {
	limit := maxOpusPacketSize * d.streams
	if packet, err = d.ogg.nextPacket(limit + 1); err != nil {
		return nil, 0, 0, err
	}
	duration := opusDuration(packet)
	if duration == 0 || duration > maxOpusDuration || len(packet) > limit {
		return nil, 0, 0, d.ogg.corrupt("an Opus packet is empty or too long")
	}
	start := d.time
	d.time += int64(duration)
	step := int64(opusClock / d.rate)
	first, last := d.preSkip/step, d.time/step
	if d.ogg.flags&oggLast != 0 {
		end := min(max(d.ogg.granule, 0)-max(d.origin, 0), d.time+step)
		last = min(last, first+(end-d.preSkip)/step)
	} else if d.origin < 0 && !slices.ContainsFunc(d.ogg.lacing, func(n byte) bool { return n < 255 }) {
		d.origin = max(d.ogg.granule, d.time) - d.time // a recording of a broadcast starts late
	}
	to = int(max(last-start/step, 0))
	return packet, min(int(max(first-start/step, 0)), to), to, nil
}

func (d *opusDecoder) Read(dst []float32) (int, error) {
	for len(d.ready) == 0 {
		packet, from, to, err := d.nextPacket()
		if err != nil {
			return 0, err
		}
		if err := d.packets.decode(d.pcm, packet); err != nil {
			return 0, d.ogg.corrupt("%w", err)
		}
		d.ready = d.pcm[from*d.channels : to*d.channels]
	}
	n := copy(dst, d.ready)
	d.ready = d.ready[n:]
	if d.gain != 1 {
		for i := range dst[:n] {
			dst[i] *= d.gain
		}
	}
	return n, nil
}

func (d *opusDecoder) lengthIsSure() bool { return true }

// seek stays put: Opus only nears the right samples after a seek, and a range must equal them.
func (d *opusDecoder) seek(from, _ int64) (int64, error) { return from, nil }
