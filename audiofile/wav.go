package audiofile

import (
	"encoding/binary"
	"fmt"
	"io"

	wav "github.com/tphakala/go-wav"
	"github.com/tphakala/go-wav/pcm"

	"github.com/melspec-go/melspec/internal/source"
)

// placeholderSizes are what programs that write to a pipe put for the size of the data, besides the
// 0 and 0xFFFFFFFF that go-wav knows: sox and espeak, GStreamer, LAME and mpg123, and arecord.
var placeholderSizes = [...]int64{0x7FFFF000, 0x7FFF0000, 0x7FFFFFFF, 0x80000000}

// wavDecoder has go-wav parse the header, and converts the samples where they lie in the input's window.
type wavDecoder struct {
	in      *source.Buffer
	header  pcm.Decoder
	convert func(dst []float32, src []byte)
	width   int   // bytes in one sample of one channel
	stride  int   // bytes in one sample of all channels
	start   int64 // the offset of the first sample
	end     int64 // the offset after the last, or toEnd for a stream that does not say
}

func (d *wavDecoder) open(in *source.Buffer) (Info, error) {
	err := d.header.Reset(in)
	if err == nil {
		_, err = d.header.SeekToFrame(0) // gives back what go-wav read ahead
	}
	if err != nil {
		return Info{}, fmt.Errorf("WAV header, before byte %d: %w", in.Offset(), err)
	}
	h := d.header.Info()
	d.in, d.start, d.end = in, in.Offset(), toEnd
	d.width = h.SourceBitDepth / 8
	d.stride = d.width * h.Channels
	if d.convert = converter(h.SourceFormat, h.SourceBitDepth); d.convert == nil {
		return Info{}, fmt.Errorf("%d-bit WAV: %w", h.SourceBitDepth, wav.ErrUnsupported)
	}

	info := Info{Format: "WAV", SampleRate: h.SampleRate, Channels: h.Channels, Length: -1}
	switch length := int64(h.TotalFrames); {
	case h.DataSizeKnown && !d.isPlaceholder(length):
		info.Length = length
	case startsTrailer(in.Peek(trailerSignLength)):
		info.Length = 0
	case in.Size() >= 0:
		info.Length = (in.Size() - d.start) / int64(d.stride)
	default:
		return info, nil
	}
	d.end = d.start + info.Length*int64(d.stride)
	if in.Size() >= 0 && in.Size() < d.end {
		return Info{}, d.cutOff(in.Size())
	}
	return info, nil
}

const trailerSignLength = 12

func startsTrailer(b []byte) bool {
	return len(b) >= 8 && string(b[:4]) == "LIST" && binary.LittleEndian.Uint32(b[4:]) < 1<<24
}

func (d *wavDecoder) isPlaceholder(length int64) bool {
	for _, size := range placeholderSizes {
		if length == size/int64(d.stride) {
			return true
		}
	}
	return false
}

func (d *wavDecoder) cutOff(size int64) error {
	return fmt.Errorf("WAV is cut off at byte %d, after %d of %d samples: %w",
		size, (size-d.start)/int64(d.stride), (d.end-d.start)/int64(d.stride), io.ErrUnexpectedEOF)
}

func (d *wavDecoder) Read(dst []float32) (int, error) {
	left := d.end - d.in.Offset()
	if left == 0 {
		return 0, io.EOF
	}
	src := d.in.Peek(d.stride)
	if len(src) < d.stride {
		if d.end == toEnd {
			return 0, io.EOF
		}
		return 0, d.cutOff(d.in.Offset() + int64(len(src)))
	}
	size := int(min(int64(len(src)), int64(len(dst))*int64(d.width), left))
	size -= size % d.stride
	d.convert(dst[:size/d.width], src[:size])
	d.in.Discard(size)
	return size / d.width, nil
}

func (d *wavDecoder) SeekSample(sample int64) error {
	return d.in.SeekTo(d.start + sample*int64(d.stride))
}
