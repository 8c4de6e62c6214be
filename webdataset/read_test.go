package webdataset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/internal/torchfile"
)

func collect(sequence iter.Seq2[Record, error]) (records []Record, err error) {
	for record, err := range sequence {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

func recordsOf(shard []byte) ([]Record, error) { return collect(ReadStream(bytes.NewReader(shard))) }

func decodeAll(t *testing.T, shard []byte) []Sample {
	records, err := recordsOf(shard)
	require.NoError(t, err)
	var d Decoder
	samples := make([]Sample, len(records))
	for i, record := range records {
		require.NoError(t, d.Decode(&samples[i], record))
	}
	return samples
}

// tarOf makes each name a file that holds "x", or a folder if it ends in "/".
func tarOf(t testing.TB, names ...string) []byte {
	var shard bytes.Buffer
	archive := tar.NewWriter(&shard)
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			require.NoError(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name}))
		} else {
			require.NoError(t, startMember(archive, name, []byte("x"), 0))
		}
	}
	require.NoError(t, archive.Close())
	return shard.Bytes()
}

func gzipped(t testing.TB, content []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, err := w.Write(content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return file.Bytes()
}

func TestReadsPythonShard(t *testing.T) {
	theirs, err := os.ReadFile("testdata/python.tar")
	require.NoError(t, err)
	samples := decodeAll(t, theirs)
	require.Len(t, samples, 2)
	for class, key := range []string{"apple_0000", "zebra_0001"} {
		s := samples[class]
		assert.Equal(t, []any{key, class, key[:5], 32, 128}, []any{s.Key, s.Class, s.Word, s.Spectrogram.Frames, s.Spectrogram.Bands})
	}

	// Python's hashes vouch for every value, and for what ours cover.
	hashes := func(shard []byte) (sums []string) {
		records, err := recordsOf(shard)
		require.NoError(t, err)
		for _, record := range records {
			var labels struct{ MD5 string }
			require.NoError(t, json.Unmarshal(record.Fields["json"], &labels))
			require.Len(t, labels.MD5, 32)
			sums = append(sums, labels.MD5)
		}
		return sums
	}
	assert.Equal(t, hashes(theirs), hashes(shardOf(t, samples...)))
	assert.Equal(t, samples, decodeAll(t, gzipped(t, theirs)))
}

func TestGroupsMembersIntoRecords(t *testing.T) {
	shard := tarOf(t, "v1.0/", "v1.0/a.cls", "v1.0/._a.PT", "README", "v1.0/a.b.PT", "__meta__/x.json", "b.cls", "v1.0/a.cls", "LICENSE")
	x := []byte("x")
	want := []Record{
		{"v1.0/a", map[string][]byte{"cls": x, "b.pt": x}},
		{"b", map[string][]byte{"cls": x}},
		{"v1.0/a", map[string][]byte{"cls": x}},
	}
	got, err := recordsOf(shard)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.Equal(t, want, indexed(t, shard))
}

func indexed(t *testing.T, shard []byte) []Record {
	index, err := NewIndex(save(t, shard))
	require.NoError(t, err)
	records := make([]Record, index.Len())
	for i := range slices.Backward(records) {
		records[i], err = index.Record(i)
		require.NoError(t, err)
	}
	return records
}

func TestIndex(t *testing.T) {
	shard := shardOf(t, awkwardSamples()...)
	want, err := recordsOf(shard)
	require.NoError(t, err)
	assert.Equal(t, want, indexed(t, shard))

	_, err = NewIndex(save(t, gzipped(t, shard)))
	assert.ErrorIs(t, err, ErrCompressed)

	path := save(t, shard)
	index, err := NewIndex(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, 2*blockBytes))
	_, err = index.Record(0)
	assert.ErrorContains(t, err, "has changed")
}

func TestFaultsAreErrors(t *testing.T) {
	shard := shardOf(t, awkwardSamples()[:2]...)
	for n := 0; n < len(shard)-blockBytes; n += blockBytes / 4 {
		_, err := recordsOf(shard[:n])
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "the first %d bytes", n)
		_, err = findBounds(bytes.NewReader(shard[:n]))
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "the first %d bytes", n)
	}
	var huge bytes.Buffer
	require.NoError(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "a.pt", Size: 1 << 40}))
	badSum := gzipped(t, shard)
	badSum[len(badSum)-5] ^= 1
	for want, file := range map[string][]byte{
		"two cls files":    tarOf(t, "a.cls", "a.CLS"),
		"not a tar file":   bytes.Repeat([]byte("text"), 200),
		"above the limit":  huge.Bytes(),
		"invalid checksum": badSum,
	} {
		path := save(t, file)
		_, err := collect(ReadFiles([]string{path}, ReadOptions{ShuffleBuffer: 10}))
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, path)
	}
	_, err := collect(Read("testdata/missing.tar", ReadOptions{}))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestDecodeOtherWritersRecords(t *testing.T) {
	tensor := func(shape ...int) []byte {
		file, err := torchfile.Append(nil, []float32{1, 2, 3, 4}, shape...)
		require.NoError(t, err)
		return file
	}
	var d Decoder
	s := newSample("stale", 3, 9, 9)
	require.NoError(t, d.Decode(&s, Record{"k", map[string][]byte{"pth": tensor(1, 2, 2)}}))
	assert.Equal(t, []any{"k", NoClass, "", []float32{1, 3, 2, 4}}, []any{s.Key, s.Class, s.Word, s.Spectrogram.Data})
	for want, fields := range map[string]map[string][]byte{
		"no pt or pth":       {"wav": nil},
		"not bands × frames": {"pt": tensor(4)},
		"not an integer":     {"pt": tensor(2, 2), "cls": []byte("cat")},
		"json":               {"pt": tensor(2, 2), "json": []byte("{")},
	} {
		assert.ErrorContains(t, d.Decode(&s, Record{"k", fields}), want)
	}
}

func TestShuffle(t *testing.T) {
	dir := t.TempDir()
	for n := range 4 {
		var names []string
		for i := range 25 {
			names = append(names, fmt.Sprintf("%02d.cls", 25*n+i))
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, ShardName(n)), tarOf(t, names...), 0o644))
	}
	pattern := filepath.Join(dir, "shard-{000000..000003}.tar")
	keys := func(o ReadOptions, most int) (keys []string) {
		for record, err := range Read(pattern, o) {
			require.NoError(t, err)
			if keys = append(keys, record.Key); len(keys) == most {
				break
			}
		}
		return keys
	}
	stored := keys(ReadOptions{}, -1)
	require.Len(t, stored, 100)
	assert.True(t, slices.IsSorted(stored))
	for _, size := range []int{1, 10, 1000} {
		o := ReadOptions{ShuffleBuffer: size, Seed: 1}
		shuffled := keys(o, -1)
		assert.ElementsMatch(t, stored, shuffled)
		assert.NotEqual(t, shuffled, keys(ReadOptions{ShuffleBuffer: size, Seed: 2}, -1))
		for _, most := range []int{1, 25, 95, 100} {
			assert.Equal(t, shuffled[:most], keys(o, most))
		}
	}
}

func TestExpand(t *testing.T) {
	for pattern, want := range map[string]string{
		"a.tar":             "a.tar",
		"s-{008..010}.tar":  "s-008.tar s-009.tar s-010.tar",
		"{9..10}::{2..0}":   "9 10 2 1 0",
		"{a,b{1..2},}{x,y}": "ax ay b1x b1y b2x b2y x y",
		`C:\{old}\{0..1}`:   `C:\{old}\0 C:\{old}\1`,
	} {
		got, err := Expand(pattern)
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(want), got)
	}
	for pattern, want := range map[string]string{
		"a::pipe:cat a.tar": `"pipe:" is not supported`,
		"s3://bucket/a.tar": `"s3://" is not supported`,
		"s-{0..1.tar":       "not closed",
		"{0..99999999999}":  "above the limit",
		"{0..999}{0..1000}": "above the limit",
	} {
		_, err := Expand(pattern)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("{a,b{01..03},}{x}::c")
	f.Fuzz(func(t *testing.T, pattern string) {
		if paths, err := Expand(pattern); err == nil {
			require.NotEmpty(t, paths)
		}
	})
}

// FuzzRead checks that streaming and random access agree.
func FuzzRead(f *testing.F) {
	f.Add(shardOf(f, newSample("é", 0, 1, 1)))
	f.Add(tarOf(f, "d/", "a.cls", "README", "b.cls"))
	f.Add(gzipped(f, tarOf(f, "a.cls")))
	f.Fuzz(func(t *testing.T, shard []byte) {
		records, streamErr := recordsOf(shard)
		bounds, indexErr := findBounds(bytes.NewReader(shard))
		if streamErr != nil || indexErr != nil {
			return
		}
		require.Len(t, bounds, len(records)+1)
		for i, want := range records {
			got, err := readRecord(io.NewSectionReader(bytes.NewReader(shard), bounds[i], bounds[i+1]-bounds[i]))
			require.NoError(t, err)
			require.Equal(t, want, got)
			_ = new(Decoder).Decode(new(Sample), got)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	samples := make([]Sample, 500)
	for i := range samples {
		samples[i] = newSample("apple", i, 32, 128)
	}
	path := save(b, shardOf(b, samples...))
	index, err := NewIndex(path)
	require.NoError(b, err)
	var d Decoder
	var s Sample
	run := func(name string, wholeShard func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, wholeShard())
			}
			b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N*len(samples)), "µs/sample")
		})
	}
	run("stream", func() error {
		for record, err := range ReadFiles([]string{path}, ReadOptions{}) {
			require.NoError(b, err)
			require.NoError(b, d.Decode(&s, record))
		}
		return nil
	})
	run("index", func() error {
		_, err := NewIndex(path)
		return err
	})
	run("random", func() error {
		for i := range index.Len() {
			record, err := index.Record(i * 7 % index.Len())
			require.NoError(b, err)
			require.NoError(b, d.Decode(&s, record))
		}
		return nil
	})
}
