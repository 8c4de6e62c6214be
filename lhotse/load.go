package lhotse

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/lilcom"
	"github.com/melspec-go/melspec/npy"
)

const (
	// maxValues is 1 GiB, or 9 hours of 80 bands every 10 ms.
	maxValues = 1 << 28
	// startTolerance is how long before its features Lhotse lets a cut start.
	startTolerance = 1e-3
)

// FeatureReader reads stored features. It keeps scratch memory between calls,
// so each goroutine needs its own, and it keeps no file open. The zero value is
// ready to use.
type FeatureReader struct {
	decoder lilcom.Decoder
	blob    []byte
	bounds  []int64
	// tracks holds a mix's track for each depth of mixes inside mixes.
	tracks [maxMixDepth]melspec.Spectrogram
}

// Read fills dst with the cut's features, reusing its memory, as Lhotse's
// load_features does. For a cut that is narrower than its features, only the
// chunks or rows that it needs are read. If the stored matrix ends one frame
// early, its last frame is repeated. A MixedCut is mixed from the features of
// its tracks, which is near to the features of its audio but not the same.
func (r *FeatureReader) Read(dst *melspec.Spectrogram, c *Cut) error {
	err := c.checkFeatures()
	if err == nil {
		err = r.read(dst, c, 0)
	}
	if err != nil {
		dst.Reset()
	}
	return c.blame(err)
}

// HasFeatures reports whether c has stored features, or for a mix whether its
// first track that is not padding has.
func (c *Cut) HasFeatures() bool {
	main := c.mainCut()
	return main.Features != nil || main.Padding != nil && main.Padding.NumFrames != nil
}

// CheckFeatures returns the error that [FeatureReader.Read] would give for what
// the manifest says of c. It opens nothing.
func (c *Cut) CheckFeatures() error { return c.blame(c.checkFeatures()) }

func (c *Cut) checkFeatures() error {
	if c.Type == MixedCut || c.Type == PaddingCut {
		return c.checkMixedFeatures()
	}
	if _, _, err := c.frameRange(); err != nil {
		return err
	}
	if kind := c.Features.StorageType; !slices.Contains([]string{LilcomChunky, NumpyFiles, LilcomFiles}, kind) {
		return unsupported("the storage type", kind, "only lilcom_chunky, numpy_files and lilcom_files are")
	}
	return nil
}

// read takes a cut that has passed checkFeatures.
func (r *FeatureReader) read(dst *melspec.Spectrogram, c *Cut, depth int) error {
	dst.Reset()
	switch c.Type {
	case MixedCut:
		return r.readMix(dst, c, depth)
	case PaddingCut:
		fillFrames(dst, *c.Padding.NumFrames, *c.Padding.NumFeatures, float32(c.Padding.FeatValue))
		return nil
	}
	from, to, err := c.frameRange()
	if err != nil {
		return err
	}
	f := c.Features
	info, err := os.Stat(f.file())
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return fmt.Errorf("%s is not a regular file", f.file())
	}
	file, err := os.Open(f.file())
	if err != nil {
		return err
	}
	defer file.Close()
	if err := r.readFrames(dst, io.NewSectionReader(file, 0, info.Size()), f, from, to); err != nil {
		return fmt.Errorf("%s: %w", f.file(), err)
	}
	return nil
}

// frameRange returns the rows of the stored matrix that belong to c.
func (c *Cut) frameRange() (from, to int, err error) {
	f := c.Features
	if f == nil {
		return 0, 0, errors.New("it has no features")
	}
	if err := c.checkExtent(); err != nil {
		return 0, 0, err
	}
	if err := f.checkSizes(); err != nil {
		return 0, 0, fmt.Errorf("features: %w", err)
	}
	if c.Start < f.Start-startTolerance {
		return 0, 0, fmt.Errorf("it starts at %v s, before its features at %v s", c.Start, f.Start)
	}
	first := NumFrames(max(0, c.Start-f.Start), f.FrameShift, f.SamplingRate)
	count := NumFrames(c.Duration, f.FrameShift, f.SamplingRate)
	if max(count, chunkFrames) > int64(maxValues/f.NumFeatures) || first+count > math.MaxInt32-chunkFrames {
		return 0, 0, fmt.Errorf("frames %d to %d of %d bands are above the limit of %d values", first, first+count, f.NumFeatures, maxValues)
	}
	return int(first), int(first + count), nil
}

func (r *FeatureReader) readFrames(dst *melspec.Spectrogram, file *io.SectionReader, f *Features, from, to int) (err error) {
	dst.Bands = f.NumFeatures
	switch f.StorageType {
	case NumpyFiles:
		if err = npy.ReadFrames(dst, file, from, to); err == nil {
			err = checkShape([]int{dst.Frames, dst.Bands}, f.NumFeatures)
		}
	case LilcomFiles:
		err = r.appendBlob(dst, file, 0, file.Size(), min(f.NumFrames, maxValues/f.NumFeatures))
		keepFrames(dst, from, to)
	default:
		err = r.readChunks(dst, file, f.StorageKey, from, to)
	}
	if err != nil {
		return err
	}
	if dst.Frames > 0 && dst.Frames == to-from-1 {
		dst.Data = append(dst.Data, dst.Frame(dst.Frames-1)...)
		dst.Frames++
	}
	if dst.Frames != to-from {
		return fmt.Errorf("the cut needs frames %d to %d, but only %d of them are stored", from, to, dst.Frames)
	}
	return nil
}

func (r *FeatureReader) readChunks(dst *melspec.Spectrogram, file *io.SectionReader, key string, from, to int) (err error) {
	if r.bounds, err = appendChunkBounds(r.bounds[:0], key); err != nil {
		return err
	}
	first, chunks := from/chunkFrames, len(r.bounds)-1
	for i := first; i < chunks && i*chunkFrames < to; i++ {
		if err := r.appendBlob(dst, file, r.bounds[i], r.bounds[i+1], chunkFrames); err != nil {
			return fmt.Errorf("chunk at byte %d: %w", r.bounds[i], err)
		}
		if i < chunks-1 && dst.Frames%chunkFrames != 0 {
			return fmt.Errorf("the chunk at byte %d is not the last, but has fewer than %d frames", r.bounds[i], chunkFrames)
		}
	}
	keepFrames(dst, from-first*chunkFrames, to-first*chunkFrames)
	return nil
}

// appendBlob decodes the bytes [start, end) of the file.
func (r *FeatureReader) appendBlob(dst *melspec.Spectrogram, file *io.SectionReader, start, end int64, maxFrames int) error {
	if end > file.Size() {
		return fmt.Errorf("the file is cut short: it has %d bytes, and the features end at %d", file.Size(), end)
	}
	limit := maxFrames * dst.Bands
	const mostBytesPerValue, headerBytes = 5, 64
	if end-start > int64(limit)*mostBytesPerValue+headerBytes {
		return fmt.Errorf("%d bytes are too many for %d frames", end-start, maxFrames)
	}
	r.blob = slices.Grow(r.blob[:0], int(end-start))[:end-start]
	if _, err := file.ReadAt(r.blob, start); err != nil {
		return err
	}
	data, shape, err := r.decoder.Append(dst.Data, r.blob, limit)
	if err != nil {
		return err
	}
	if err := checkShape(shape, dst.Bands); err != nil {
		return err
	}
	dst.Data, dst.Frames = data, dst.Frames+shape[0]
	return nil
}

func checkShape(shape []int, bands int) error {
	if len(shape) != 2 || shape[1] != bands {
		return fmt.Errorf("the stored shape %v is not frames × the manifest's %d features", shape, bands)
	}
	return nil
}

// keepFrames leaves those of the frames [from, to) that s has.
func keepFrames(s *melspec.Spectrogram, from, to int) {
	from, to = min(from, s.Frames), min(to, s.Frames)
	s.Data, s.Frames = slices.Delete(s.Data[:to*s.Bands], 0, from*s.Bands), to-from
}
