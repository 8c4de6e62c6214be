// Package mp3 decodes MPEG-1, MPEG-2 and MPEG-2.5 audio of Layer III.
//
// Samples and length are those of libsndfile, up to float32 rounding, with
// LAME's gapless trim. Where libsndfile would lose audio silently the two
// differ: a damaged or cut-off file is an error, files joined end to end are
// all decoded, each with its own trim, and so is all of a file without a Xing
// header, where libsndfile stops at a length guessed from the first frame. Nor
// does the decoder copy libsndfile's faults with MPEG-2 mixed blocks under
// intensity stereo, or with frames that hold only three bytes of audio.
//
// A frame's CRC does not cover its audio, so damage that leaves every frame
// well formed goes unseen. The LAME tag's checksum is not used, since tools
// that edit frames in place leave it stale.
package mp3

import (
	"errors"
	"io"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/source"
)

// warmUp is how many samples must be decoded before the output is exact: a
// granule for the transform's overlap and one for the filter bank's history.
const warmUp = 2 * granuleSize

// A Decoder reads one stream in a fixed amount of memory. Its calls must not
// overlap. The zero value is ready for Reset.
type Decoder struct {
	scanner scanner
	start   int64 // the stream's offset in the scanner's input

	format       header
	summary      summary // of the first file
	summaryStart int64
	length       int64 // -1 until measured

	next frame // the frame to decode next, unless err is set
	err  error

	unpacker unpacker
	bank     *filterBank
	pcm      [2 * batchSize]float32
	ready    []float32 // decoded and not yet read
}

// Reset starts on the stream at the current offset of in, keeping d's memory, and reads as far as
// the first frame of audio. For Layers I and II the error wraps ErrUnsupportedLayer.
func (d *Decoder) Reset(in *source.Buffer) error {
	if d.bank == nil {
		kernels, err := kernel.Default()
		if err != nil {
			return err
		}
		d.bank = newFilterBank(kernels)
	}
	d.scanner, d.start, d.length, d.ready = scanner{input: input{in}}, in.Offset(), -1, nil
	d.unpacker.codebooks = sharedCodebooks()
	d.unpacker.forget()
	d.bank.reset()
	d.next, d.err = d.scanner.next()
	d.format, d.summary, d.summaryStart = d.scanner.format, d.scanner.summary, d.scanner.summaryStart
	if errors.Is(d.err, io.EOF) { // a summary and no audio
		return nil
	}
	return d.err
}

// SampleRate returns the rate in Hz.
func (d *Decoder) SampleRate() int { return d.format.sampleRate() }

// Channels returns 1 or 2.
func (d *Decoder) Channels() int { return d.format.channels() }

// Read fills dst with interleaved samples, nominally within ±1 and not clipped,
// and returns how many values it wrote. That is len(dst) unless there is an
// error, which is io.EOF at the end of a whole stream. Errors persist. How a
// stream is split into reads changes no value.
func (d *Decoder) Read(dst []float32) (int, error) {
	n := 0
	for n < len(dst) {
		switch {
		case len(d.ready) > 0:
			copied := copy(dst[n:], d.ready)
			d.ready = d.ready[copied:]
			n += copied
		case d.err != nil:
			return n, d.err
		case len(dst)-n >= batchSize*d.Channels():
			n += d.decodeBatch(dst[n:])
		default:
			d.ready = d.pcm[:d.decodeBatch(d.pcm[:])]
		}
	}
	return n, nil
}

// Skip passes over n samples of each channel and returns how many there were,
// which is n unless there is an error, as for Read. It decodes only the last
// few frames, and the samples that follow are exactly those of a full decode.
func (d *Decoder) Skip(n int64) (int64, error) {
	channels, left := int64(d.Channels()), n
	for left > 0 {
		switch kept := int64(d.next.to - d.next.from); {
		case len(d.ready) > 0:
			step := min(left, (int64(len(d.ready))+channels-1)/channels)
			d.ready = d.ready[min(step*channels, int64(len(d.ready))):]
			left -= step
		case d.err != nil:
			return n - left, d.err
		case left-kept >= warmUp:
			if d.load() {
				left -= kept
				d.next, d.err = d.scanner.next()
			}
		default:
			d.ready = d.pcm[:d.decodeBatch(d.pcm[:])]
		}
	}
	return n - left, nil
}

// decodeBatch decodes a few frames into dst, which must have room for
// batchSize samples of each channel, and returns how many values it kept.
func (d *Decoder) decodeBatch(dst []float32) int {
	channels, frameSamples := d.Channels(), d.format.samples()
	var kept [batchGranules]struct{ from, to int }
	frames := 0
	for (frames+1)*frameSamples <= batchSize && d.err == nil && d.load() && d.transform(frames) {
		kept[frames].from, kept[frames].to = d.next.from, d.next.to
		// Damage that hits a header has most likely begun in the frame before it.
		if d.next, d.err = d.scanner.next(); !errors.Is(d.err, ErrCorrupt) {
			frames++
		}
	}
	d.bank.synthesize(dst, channels, frames*d.format.granules())

	n := 0
	for i, k := range kept[:frames] {
		from, to := (i*frameSamples+k.from)*channels, (i*frameSamples+k.to)*channels
		if from != n {
			copy(dst[n:], dst[from:to])
		}
		n += to - from
	}
	return n
}

// load hands the next frame to the unpacker and reports whether it is sound.
func (d *Decoder) load() bool {
	if d.next.opensFile {
		// The polyphase history can stay: it fades within the samples that the trim drops.
		d.unpacker.forget()
		d.bank.forgetOverlap()
	}
	return d.accept(d.unpacker.load(d.next))
}

// transform takes the loaded frame as far as subband samples, at the given place in the batch.
func (d *Decoder) transform(place int) bool {
	granules := d.format.granules()
	for gr := range granules {
		if !d.accept(d.unpacker.unpack(d.bank.spectra, gr, d.bank.kernels)) {
			return false
		}
		for ch := range d.Channels() {
			g := &d.unpacker.side.granules[gr][ch]
			d.bank.add(ch, place*granules+gr, g.block, g.mixed)
		}
	}
	return true
}

// accept reports whether fault is nil, and otherwise ends the stream with it.
func (d *Decoder) accept(fault error) bool {
	if fault != nil {
		d.err = errorAt(ErrCorrupt, d.next.offset, "%v", fault)
	}
	return fault == nil
}
