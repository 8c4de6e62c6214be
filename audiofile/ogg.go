package audiofile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/melspec-go/melspec/internal/source"
)

const (
	oggSignature  = "OggS"
	oggHeaderSize = 27

	oggContinued = 1 // the page starts inside a packet
	oggLast      = 4 // the page ends its stream
)

// oggReader reads the first logical stream of an Ogg file (RFC 3533).
// It tells a whole stream from a cut-off one, and allocates nothing for each packet.
type oggReader struct {
	in       *source.Buffer
	serial   uint32
	sequence uint32
	started  bool

	// The current page. Its slices lie in the input's window.
	offset  int64
	flags   byte
	granule int64
	lacing  []byte
	body    []byte

	unfinished bool   // whether a packet is still open
	packet     []byte // the part of it so far
	reflected  []byte
}

func (o *oggReader) reset(in *source.Buffer) {
	*o = oggReader{in: in, packet: o.packet[:0], reflected: o.reflected}
}

func (o *oggReader) corrupt(format string, args ...any) error {
	return fmt.Errorf("the Ogg page at byte %d is corrupt: %w", o.offset, fmt.Errorf(format, args...))
}

// nextPage moves to the stream's next page, or returns io.EOF after its last.
func (o *oggReader) nextPage() error {
	for {
		o.offset = o.in.Offset()
		if o.flags&oggLast != 0 {
			return o.checkEnd()
		}
		page, err := o.readPage()
		if err != nil {
			return err
		}
		serial, sequence := binary.LittleEndian.Uint32(page[14:]), binary.LittleEndian.Uint32(page[18:])
		switch {
		case !o.started:
		case serial != o.serial:
			continue
		case sequence != o.sequence+1:
			return o.corrupt("it is number %d and follows number %d", sequence, o.sequence)
		}
		o.started, o.serial, o.sequence = true, serial, sequence
		o.flags, o.granule = page[5], int64(binary.LittleEndian.Uint64(page[6:]))
		bodyStart := oggHeaderSize + int(page[26])
		o.lacing, o.body = page[oggHeaderSize:bodyStart], page[bodyStart:]
		return nil
	}
}

// checkEnd allows anything after the last page but the start of another stream, whose audio would be lost.
func (o *oggReader) checkEnd() error {
	const firstPage = oggSignature + "\x00\x02"
	if hasAt(o.in.Peek(len(firstPage)), 0, firstPage) {
		return fmt.Errorf("a second Ogg stream starts at byte %d; split the chain into files", o.offset)
	}
	return io.EOF
}

func (o *oggReader) readPage() ([]byte, error) {
	size := oggHeaderSize
	page := o.in.Peek(size)
	if len(page) == 0 || source.StartsTag(page) {
		return nil, fmt.Errorf("the Ogg stream is cut off at byte %d, as no page marks its end: %w", o.offset, io.ErrUnexpectedEOF)
	}
	if len(page) >= size {
		if !hasAt(page, 0, oggSignature+"\x00") {
			return nil, o.corrupt("it has no signature")
		}
		size += int(page[26])
		page = o.in.Peek(size)
	}
	if len(page) >= size {
		for _, n := range page[oggHeaderSize:size] {
			size += int(n)
		}
		page = o.in.Peek(size)
	}
	if len(page) < size {
		return nil, fmt.Errorf("the Ogg stream is cut off in the page at byte %d: %w", o.offset, io.ErrUnexpectedEOF)
	}
	if o.checksum(page[:size]) != binary.LittleEndian.Uint32(page[22:]) {
		return nil, o.corrupt("it fails its CRC")
	}
	o.in.Discard(size)
	return page[:size], nil
}

// checksum returns a page's CRC, which is hash/crc32's with every bit order reversed and no inversions.
func (o *oggReader) checksum(page []byte) uint32 {
	o.reflected = append(o.reflected[:0], page...)
	reflected := o.reflected
	for i, b := range reflected {
		reflected[i] = bits.Reverse8(b)
	}
	clear(reflected[22:26]) // the CRC's own field
	return bits.Reverse32(^crc32.Update(^uint32(0), crc32.IEEETable, reflected))
}

// nextPacket returns up to limit bytes of the next packet, valid until the next call.
func (o *oggReader) nextPacket(limit int) ([]byte, error) {
	o.packet = o.packet[:0]
	for {
		for len(o.lacing) == 0 {
			if o.unfinished && o.flags&oggLast != 0 {
				return nil, o.corrupt("it ends the stream inside a packet")
			}
			if err := o.nextPage(); err != nil {
				return nil, err
			}
			if len(o.lacing) > 0 && o.unfinished != (o.flags&oggContinued != 0) {
				return nil, o.corrupt("its first packet does not fit the page before")
			}
		}
		n := int(o.lacing[0])
		o.packet = append(o.packet, o.body[:min(n, limit-len(o.packet))]...)
		o.lacing, o.body, o.unfinished = o.lacing[1:], o.body[n:], n == 255
		if !o.unfinished {
			return o.packet, nil
		}
	}
}
