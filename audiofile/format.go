package audiofile

import "github.com/melspec-go/melspec/internal/source"

// decoders holds one decoder of each format, so that their memory is reused.
type decoders struct {
	wav wavDecoder
}

func (d *decoders) open(in *source.Buffer) (decoder, Info, error) {
	if head := in.Peek(12); len(head) < 12 || string(head[8:12]) != "WAVE" {
		return nil, Info{}, ErrUnknownFormat
	}
	info, err := d.wav.open(in)
	return &d.wav, info, err
}

func (d *decoders) close() {}
