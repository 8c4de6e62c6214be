package loader

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/webdataset"
)

// Shards is a [TimedDataset] of the samples in WebDataset shards. They are
// indexed when opened and then read in any order, so a shuffle covers the whole
// corpus; they must not be gzipped. A sample's cls file is its one label, and
// its txt file, or else the word that is stored with features, is its text.
type Shards struct {
	paths   []string
	indexes []*webdataset.Index
	// ends[s] counts the samples in shards 0 to s.
	ends   []int
	stored bool

	frameShift time.Duration
	sizing     func() (sizing, error)
}

// ShardAudio opens shards whose samples each have one audio file, such as
// KEY.flac. The pattern is that of [webdataset.Expand].
func ShardAudio(pattern string) (*Shards, error) { return openShards(pattern) }

// ShardFeatures opens shards whose samples have their features in KEY.pt.
// Shards do not record the time between frames: give it as frameShift, or 0 if
// no durations are needed.
func ShardFeatures(pattern string, frameShift time.Duration) (*Shards, error) {
	s, err := openShards(pattern)
	if err != nil {
		return nil, err
	}
	s.stored, s.frameShift, s.sizing = true, frameShift, sync.OnceValues(s.findSizing)
	return s, nil
}

func openShards(pattern string) (*Shards, error) {
	paths, err := webdataset.Expand(pattern)
	if err != nil {
		return nil, err
	}
	s := &Shards{paths: paths, indexes: make([]*webdataset.Index, len(paths))}
	failed := forEach(runtime.GOMAXPROCS(0), len(paths), func(i int) (err error) {
		s.indexes[i], err = webdataset.NewIndex(paths[i])
		return err
	})
	if _, err := firstError(failed); err != nil {
		return nil, err
	}
	for _, index := range s.indexes {
		s.ends = append(s.ends, s.Len()+index.Len())
	}
	return s, nil
}

// Len returns the number of samples.
func (s *Shards) Len() int {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

func (s *Shards) locate(i int) (shard, record int) {
	shard, _ = slices.BinarySearch(s.ends, i+1)
	return shard, i - s.ends[shard] + s.indexes[shard].Len()
}

func (s *Shards) record(i int) (webdataset.Record, error) {
	shard, record := s.locate(i)
	return s.indexes[shard].Record(record)
}

// Name returns the path of the shard with sample i, and its place there from 0.
func (s *Shards) Name(i int) string {
	shard, record := s.locate(i)
	return fmt.Sprintf("%s: record %d", s.paths[shard], record)
}

// Load reads sample i.
func (s *Shards) Load(_ context.Context, dst *Item, i int) error {
	record, err := s.record(i)
	if err != nil {
		return err
	}
	if s.stored {
		err = decodeFeatures(dst, record)
	} else {
		err = decodeAudio(&dst.Audio, record)
	}
	if err != nil {
		return err
	}
	if err := decodeLabels(dst, record); err != nil {
		return fmt.Errorf("sample %q: %w", record.Key, err)
	}
	return nil
}

var shardDecoders = sync.Pool{New: func() any { return new(webdataset.Decoder) }}

func decodeFeatures(dst *Item, record webdataset.Record) error {
	decoder := shardDecoders.Get().(*webdataset.Decoder)
	defer shardDecoders.Put(decoder)
	sample := webdataset.Sample{Spectrogram: dst.Features}
	err := decoder.Decode(&sample, record)
	dst.Features, dst.Text = sample.Spectrogram, sample.Word
	return err
}

func decodeLabels(dst *Item, record webdataset.Record) error {
	dst.Labels = dst.Labels[:0]
	if field, ok := record.Fields["cls"]; ok {
		class, err := strconv.ParseInt(string(bytes.TrimSpace(field)), 10, 32)
		if err != nil {
			return fmt.Errorf("cls holds %.40q, not a 32-bit integer", field)
		}
		dst.Labels = append(dst.Labels, int32(class))
	}
	if field, ok := record.Fields["txt"]; ok {
		text, err := decodeText(field)
		if err != nil {
			return fmt.Errorf("txt: %w", err)
		}
		dst.Text = strings.TrimSpace(text)
	}
	return nil
}

func openAudio(record webdataset.Record) (*audiofile.Reader, error) {
	var found []string
	for field := range record.Fields {
		if audiofile.IsAudioName("key." + field) {
			found = append(found, field)
		}
	}
	if len(found) != 1 {
		slices.Sort(found)
		return nil, fmt.Errorf("sample %q needs one audio file, and has %q", record.Key, found)
	}
	return audiofile.NewReader(bytes.NewReader(record.Fields[found[0]]), record.Key+"."+found[0])
}

func decodeAudio(dst *melspec.Audio, record webdataset.Record) error {
	reader, err := openAudio(record)
	if err != nil {
		return err
	}
	defer reader.Close()
	return reader.ReadAll(dst)
}

// Duration returns how long sample i lasts. For audio it reads the sample. For
// features it reads nothing, and goes by the sample's size in the shard, which
// is right to within the frames that fit in about two kilobytes.
func (s *Shards) Duration(i int) (time.Duration, error) {
	if !s.stored {
		return s.audioDuration(i)
	}
	z, err := s.sizing()
	if err != nil {
		return 0, err
	}
	return time.Duration(max((s.size(i)-z.overhead)/z.frame, 1)) * s.frameShift, nil
}

func (s *Shards) audioDuration(i int) (time.Duration, error) {
	record, err := s.record(i)
	if err != nil {
		return 0, err
	}
	reader, err := openAudio(record)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	info := reader.Info()
	if info.Length < 0 {
		var audio melspec.Audio
		err = reader.ReadAll(&audio)
		info.Length = int64(len(audio.Samples) / info.Channels)
	}
	return playingTime(info), err
}

func (s *Shards) size(i int) int64 {
	shard, record := s.locate(i)
	return s.indexes[shard].Size(record)
}

// sizing holds the bytes that a sample takes for each frame, and for the rest.
type sizing struct{ frame, overhead int64 }

// findSizing measures the first sample that can be read.
func (s *Shards) findSizing() (sizing, error) {
	if s.frameShift <= 0 {
		return sizing{}, fmt.Errorf("durations need a frame shift, but ShardFeatures was given %v", s.frameShift)
	}
	const tries, valueBytes = 100, 4
	var first error
	for i := range min(s.Len(), tries) {
		var item Item
		err := s.Load(context.Background(), &item, i)
		if err == nil && item.Features.Bands > 0 {
			frame := int64(item.Features.Bands) * valueBytes
			return sizing{frame, s.size(i) - frame*int64(item.Features.Frames)}, nil
		}
		first = cmp.Or(first, err)
	}
	return sizing{}, cmp.Or(first, errors.New("the first samples have no bands"))
}
