package torchfile

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"

	"github.com/melspec-go/melspec/internal/rawfloat"
)

const (
	maxPickleBytes = 1 << 16
	// maxExpanded bounds a tensor that is larger than its storage, as
	// Tensor.expand makes them, since a tiny file can describe one.
	maxExpanded = 1 << 22
)

// Tensor is a view of a storage, as PyTorch saves it. Its element [i, j, ...]
// is Storage[i*Strides[0]+j*Strides[1]+...], which [Tensor.Read] has checked to
// exist. [rawfloat.Gather] copies it out in any order of axes.
type Tensor struct {
	Storage        []float32
	Shape, Strides []int
}

// Read replaces t with the tensor in file, reusing the memory of t.Storage.
func (t *Tensor) Read(file []byte) error {
	if err := t.read(file); err != nil {
		return fmt.Errorf("torchfile: %w", err)
	}
	return nil
}

func (t *Tensor) read(file []byte) error {
	a, err := openArchive(file)
	if err != nil {
		return err
	}
	pickle, err := a.entry("data.pkl", maxPickleBytes)
	if err != nil {
		return err
	}
	v, err := parseView(pickle)
	if err != nil {
		return err
	}
	order, err := a.byteOrder()
	if err != nil {
		return err
	}
	raw, err := a.entry("data/"+v.storageKey, 4*MaxValues)
	if err != nil {
		return err
	}
	from, to, err := v.span(len(raw) / 4)
	if err != nil {
		return err
	}
	*t = Tensor{Storage: rawfloat.Resize(t.Storage, to-from), Shape: v.shape, Strides: v.strides}
	rawfloat.Decode(t.Storage, raw[4*from:], order)
	return nil
}

// span returns the part of the storage that the view touches.
func (v view) span(stored int) (from, to int, err error) {
	n, err := rawfloat.Count(v.shape, max(stored, maxExpanded))
	if n == 0 {
		return 0, 0, err
	}
	last := int64(v.offset) // cannot overflow: the sizes' product is bounded
	for axis, size := range v.shape {
		last += int64(size-1) * int64(v.strides[axis])
	}
	if last >= int64(stored) {
		return 0, 0, fmt.Errorf("the tensor reaches outside its storage of %d values", stored)
	}
	return v.offset, int(last) + 1, nil
}

type archive struct {
	file    []byte
	entries []*zip.File
	folder  string
}

func openArchive(file []byte) (archive, error) {
	if len(file) > 0 && file[0] == opProto {
		return archive{}, errors.New("this is a bare pickle, as PyTorch wrote before 1.6: save it again with torch.save")
	}
	r, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil || len(r.File) == 0 {
		return archive{}, errors.New("not a whole zip archive, as torch.save writes")
	}
	folder, _, _ := strings.Cut(r.File[0].Name, "/")
	return archive{file: file, entries: r.File, folder: folder + "/"}, nil
}

func (a archive) byteOrder() (binary.ByteOrder, error) {
	switch name, err := a.entry("byteorder", 16); {
	case errors.Is(err, fs.ErrNotExist) || string(name) == "little":
		return binary.LittleEndian, nil
	case err != nil:
		return nil, err
	case string(name) == "big":
		return binary.BigEndian, nil
	default:
		return nil, fmt.Errorf("unknown byte order %q", name)
	}
}

// entry returns the content of an entry, which may share memory with the file.
func (a archive) entry(name string, limit uint64) ([]byte, error) {
	content, err := []byte(nil), fs.ErrNotExist
	for _, f := range a.entries {
		if f.Name == a.folder+name {
			content, err = a.content(f, limit)
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("entry %.100q: %w", name, err)
	}
	return content, nil
}

func (a archive) content(f *zip.File, limit uint64) ([]byte, error) {
	if f.UncompressedSize64 > limit {
		return nil, fmt.Errorf("%d bytes are above the limit of %d", f.UncompressedSize64, limit)
	}
	if f.Method != zip.Store {
		r, err := f.Open() // fails past the size just checked
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return io.ReadAll(r)
	}
	start, err := f.DataOffset()
	end := start + int64(f.UncompressedSize64)
	if err != nil || start < 0 || end < start || end > int64(len(a.file)) {
		return nil, zip.ErrFormat
	}
	content := a.file[start:end]
	// After set_crc32_options(False), PyTorch writes 0.
	if f.CRC32 != 0 && f.CRC32 != crc32.ChecksumIEEE(content) {
		return nil, zip.ErrChecksum
	}
	return content, nil
}
