package lhotse

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/lilcom"
	"github.com/melspec-go/melspec/internal/rawfloat"
	"github.com/melspec-go/melspec/npy"
)

// The ways in which features are stored.
const (
	// LilcomChunky is one archive of compressed chunks. It is lossy: values
	// move by up to 1/64.
	LilcomChunky = "lilcom_chunky"
	// NumpyFiles is one lossless .npy file for each matrix.
	NumpyFiles = "numpy_files"
	// LilcomFiles is one compressed file for each matrix. It is only read.
	LilcomFiles = "lilcom_files"
)

// Lhotse stores neither of these; its readers assume the first.
const (
	chunkFrames = 500
	tickPower   = -5
)

// Location says where features are stored.
type Location struct {
	StorageType string `json:"storage_type"`
	// StoragePath is an archive or a folder.
	StoragePath string `json:"storage_path"`
	// StorageKey is byte ranges in the archive, or a file in the folder.
	StorageKey string `json:"storage_key"`
}

// End returns the size that an archive had after these features were appended.
// To resume, cut the archive to the End of its last recorded cut.
func (l Location) End() (int64, error) {
	if l.StorageType != LilcomChunky {
		return 0, fmt.Errorf("lhotse: %q is not an archive", l.StorageType)
	}
	bounds, err := appendChunkBounds(nil, l.StorageKey)
	if err != nil {
		return 0, fmt.Errorf("lhotse: %w", err)
	}
	return bounds[len(bounds)-1], nil
}

// appendChunkBounds turns a key, which is an offset and then lengths, into offsets.
func appendChunkBounds(bounds []int64, key string) ([]int64, error) {
	var at int64
	for field := range strings.SplitSeq(key, ",") {
		n, err := strconv.ParseInt(field, 10, 64)
		if at += n; err != nil || n < 0 || at < 0 || len(field) == len(key) {
			return nil, fmt.Errorf("storage_key %.60q is not an offset followed by lengths", key)
		}
		bounds = append(bounds, at)
	}
	return bounds, nil
}

// Chunks is one compressed matrix, ready for [Archive.Append].
type Chunks struct {
	blobs   []byte
	lengths []byte // the key after its offset
}

// Compressor makes [Chunks], which is nearly all the work of writing an
// archive. It keeps scratch memory between calls, so each goroutine needs its
// own. The zero value is ready to use.
type Compressor struct {
	encoder lilcom.Encoder
}

// Compress replaces dst with s, reusing its memory. It refuses an empty
// spectrogram, NaN and infinities, and values beyond ±2e7, which the format
// cannot hold.
func (c *Compressor) Compress(dst *Chunks, s *melspec.Spectrogram) error {
	blobs, lengths := dst.blobs[:0], dst.lengths[:0]
	*dst = Chunks{blobs: blobs, lengths: lengths}
	if err := checkCompressible(s); err != nil {
		return fmt.Errorf("lhotse: %w", err)
	}
	for from := 0; from < s.Frames; from += chunkFrames {
		to, before := min(from+chunkFrames, s.Frames), len(blobs)
		var err error
		if blobs, err = c.encoder.Append(blobs, s.Data[from*s.Bands:to*s.Bands], tickPower, to-from, s.Bands); err != nil {
			return fmt.Errorf("lhotse: %w", err)
		}
		lengths = strconv.AppendInt(append(lengths, ','), int64(len(blobs)-before), 10)
	}
	*dst = Chunks{blobs: blobs, lengths: lengths}
	return nil
}

func checkCompressible(s *melspec.Spectrogram) error {
	if len(s.Data) == 0 {
		return errors.New("there are no frames to store")
	}
	if err := rawfloat.CheckShape([]int{s.Frames, s.Bands}, len(s.Data)); err != nil {
		return err
	}
	for i, v := range s.Data {
		// Up to here a difference of ticks fits lilcom's int32. Past it, lilcom
		// would clamp the difference and silently store another value.
		const largest = 2e7
		if !(v >= -largest && v <= largest) {
			return fmt.Errorf("frame %d, band %d is %v, and %s holds only values within ±%v: use %s",
				i/s.Bands, i%s.Bands, v, LilcomChunky, largest, NumpyFiles)
		}
	}
	return nil
}

// Archive writes a [LilcomChunky] file, which is nothing but chunks end to end.
type Archive struct {
	w    io.Writer
	path string
	size int64
}

// NewArchive returns an Archive that appends to w, which holds size bytes
// already. path is the name that manifests will give for it; Lhotse's end in ".lca".
func NewArchive(w io.Writer, path string, size int64) *Archive {
	return &Archive{w: w, path: path, size: size}
}

// Append writes c with one call to the underlying writer.
func (a *Archive) Append(c *Chunks) (Location, error) {
	if len(c.blobs) == 0 {
		return Location{}, errors.New("lhotse: the chunks hold nothing")
	}
	location := ChunkSizes{string(c.lengths)}.At(a.path, a.size)
	n, err := a.w.Write(c.blobs)
	a.size += int64(n)
	if err != nil {
		return Location{}, err
	}
	return location, nil
}

// WriteNumpy stores the features of the cut with this id as [NumpyFiles], at
// [NumpyLocation]. The file appears, or is replaced, only when whole. Calls for
// different ids may overlap; it is for the caller to see that ids are unique.
func WriteNumpy(folder, id string, s *melspec.Spectrogram) (Location, error) {
	l := NumpyLocation(folder, id)
	path := l.file()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return Location{}, err
	}
	if err := writeWhole(path, func(w io.Writer) error { return npy.WriteSpectrogram(w, s) }); err != nil {
		return Location{}, err
	}
	return l, nil
}

const maxStem = 100

// device matches the names that Windows keeps for devices, with any extension.
var device = regexp.MustCompile(`^(con|prn|aux|nul|com[0-9]|lpt[0-9])$`)

// NumpyLocation returns where [WriteNumpy] puts the cut with this id. An id of
// lower-case ASCII letters, digits, "-" and "_" gets Lhotse's own key, such as
// "abc/abcdef.npy". Any other is reduced to those and joined to its hash. So
// the file is always inside the folder, and no two ids share one, even on a
// disk that ignores case or normalises Unicode.
func NumpyLocation(folder, id string) Location {
	stem := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(id))
	stem = stem[:min(len(stem), maxStem)]
	if stem != id || id == "" || device.MatchString(id) {
		sum := sha256.Sum256([]byte(id))
		stem = fmt.Sprintf("%s+%x", stem, sum[:16])
	}
	subfolder := stem[:min(len(stem), 3)]
	if device.MatchString(subfolder) {
		subfolder += "_"
	}
	return Location{StorageType: NumpyFiles, StoragePath: folder, StorageKey: subfolder + "/" + stem + ".npy"}
}

// file returns the path of the file that holds the features.
func (l Location) file() string {
	if l.StorageType == LilcomChunky {
		return l.StoragePath
	}
	return filepath.Join(l.StoragePath, l.StorageKey)
}
