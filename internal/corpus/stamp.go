package corpus

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"sync"
)

// A stamp changes when a file does. Reading all of every finished clip would
// cost nearly as much as starting again, so it covers the size, the time of the
// last change and a sample of the content. The sample tells apart the twins in
// corpora of clean and noisy speech.
type stamp uint64

// The log also has stamps that stand for no audio.
const (
	unknown stamp = iota // a job was replacing the file, so it is to be made again
	removed              // the name is no longer a job's
	noAudio              // the file describes the folder, or its clip is silence
)

// then returns the stamp of s followed by next.
func (s stamp) then(next stamp) stamp {
	const odd = 0x9e3779b97f4a7c15
	s = (s ^ next) * odd
	return s ^ s>>32
}

// A Source is what one clip's output is made from, apart from the settings.
type Source struct {
	// Files are the paths of the audio.
	Files []string
	// Detail is whatever else the folder's Record does not cover, such as the
	// part of a file that a list selects.
	Detail string
}

func (s Source) stamp() (stamp, error) {
	sum := noAudio
	for i, path := range s.Files {
		content, modified, err := examine(path)
		if err != nil {
			return unknown, err
		}
		if i > 0 {
			content = sum.then(content)
		}
		sum = content.then(modified)
	}
	if s.Detail != "" {
		sum = sum.then(stamp(crc32.ChecksumIEEE([]byte(s.Detail))))
	}
	return sum, nil
}

// Sample returns the part of a file's stamp that a copy shares, or "" if it
// cannot be read.
func Sample(path string) string {
	content, _, err := examine(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%016x", content)
}

const sampleBytes = 4096

var samples = sync.Pool{New: func() any { return new([sampleBytes]byte) }}

func examine(path string) (content, modified stamp, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, 0, err
	}
	if !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return 0, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	sample := samples.Get().(*[sampleBytes]byte)
	defer samples.Put(sample)
	size := min(info.Size(), sampleBytes)
	n, err := file.ReadAt(sample[:size], (info.Size()-size)/2)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, 0, err
	}
	return stamp(0).then(stamp(info.Size())).then(stamp(crc32.ChecksumIEEE(sample[:n]))), stamp(info.ModTime().UnixNano()), nil
}
