package webdataset

import (
	"archive/tar"
	"bytes"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/melspec-go/melspec/internal/rawfloat"
	"github.com/melspec-go/melspec/internal/torchfile"
)

const blockBytes = 512 // tar's unit

// ShardName returns the usual name of shard n, such as "shard-000012.tar".
func ShardName(n int) string { return fmt.Sprintf("shard-%06d.tar", n) }

// Encoder turns samples into the bytes that they take in a shard, which is
// nearly all the work of writing one. It keeps scratch memory between calls, so
// each goroutine needs its own. The zero value is ready to use.
type Encoder struct {
	transposed []float32
	tensorFile []byte
}

// Append appends to dst the tar members of s, for [Writer.WriteEncoded]. The
// bytes depend on s alone: not on the clock, the user or the place in a shard.
func (e *Encoder) Append(dst []byte, s *Sample) ([]byte, error) {
	members := bytes.NewBuffer(dst)
	if err := e.encode(members, s); err != nil {
		return dst, fmt.Errorf("webdataset: sample %q: %w", s.Key, err)
	}
	return members.Bytes(), nil
}

func (e *Encoder) encode(members io.Writer, s *Sample) error {
	if !utf8.ValidString(s.Word) {
		return fmt.Errorf("the word %q is not UTF-8, which JSON needs", s.Word)
	}
	mel := &s.Spectrogram
	shape := []int{mel.Bands, mel.Frames}
	if err := errors.Join(checkKey(s.Key), rawfloat.CheckShape(shape, len(mel.Data))); err != nil {
		return err
	}
	e.transposed = rawfloat.Resize(e.transposed, len(mel.Data))
	rawfloat.Gather(e.transposed, mel.Data, shape, []int{1, mel.Bands})
	var err error
	if e.tensorFile, err = torchfile.Append(e.tensorFile[:0], e.transposed, shape...); err != nil {
		return err
	}
	sum := md5.Sum(rawfloat.Bytes(e.transposed))
	labels, err := json.Marshal(struct {
		MD5  string `json:"md5"`
		Word string `json:"word"`
	}{hex.EncodeToString(sum[:]), s.Word})
	if err != nil {
		return err
	}
	archive := tar.NewWriter(members)
	return errors.Join(
		writeMember(archive, s.Key+".cls", strconv.AppendInt(nil, int64(s.Class), 10)),
		writeMember(archive, s.Key+".json", labels),
		writeMember(archive, s.Key+".pt", e.tensorFile),
		archive.Flush(),
	)
}

func writeMember(archive *tar.Writer, name string, content []byte) error {
	header := tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content)), Mode: 0o644}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

// Writer writes one shard, with one call to the underlying writer for each
// sample. Adjacent samples must have different keys.
//
// A shard is its samples' bytes end to end and then what Close writes, so an
// unfinished shard can be cut after any whole sample and taken up by a new Writer.
type Writer struct {
	w       io.Writer
	encoder Encoder
	members []byte
	lastKey string
}

// NewWriter returns a Writer that writes a shard to w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write encodes and writes one sample. It refuses the key of the sample that
// it wrote last, since readers would take the two for one.
func (w *Writer) Write(s *Sample) (err error) {
	if w.members, err = w.encoder.Append(w.members[:0], s); err != nil {
		return err
	}
	if s.Key == w.lastKey {
		return fmt.Errorf("webdataset: two adjacent samples have the key %q", s.Key)
	}
	err = w.WriteEncoded(w.members)
	w.lastKey = s.Key
	return err
}

// WriteEncoded writes any number of samples from [Encoder.Append].
func (w *Writer) WriteEncoded(members []byte) error {
	w.lastKey = ""
	_, err := w.w.Write(members)
	return err
}

// Close ends the shard. It does not close the underlying writer.
func (w *Writer) Close() error {
	return w.WriteEncoded(make([]byte, 2*blockBytes))
}
