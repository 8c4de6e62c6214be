package lhotse

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/atomicfile"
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

// WriteNumpy stores the features of the cut with this id as [NumpyFiles], at
// [NumpyLocation]. The file appears, or is replaced, only when whole. Calls for
// different ids may overlap; it is for the caller to see that ids are unique.
func WriteNumpy(folder, id string, s *melspec.Spectrogram) (Location, error) {
	l := NumpyLocation(folder, id)
	path := l.file()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return Location{}, err
	}
	if err := atomicfile.Write(path, func(f *os.File) error { return npy.WriteSpectrogram(f, s) }); err != nil {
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
