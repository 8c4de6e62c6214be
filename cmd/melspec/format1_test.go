package main

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/npy"
)

// unpackFormat1 enters a folder with what testdata/make_format1.py made.
func unpackFormat1(t *testing.T) {
	compressed, err := gzip.NewReader(strings.NewReader(get(t, "testdata/format1.tar.gz")))
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	for archive := tar.NewReader(compressed); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			require.NoError(t, err)
			put(t, header.Name, string(content))
			require.NoError(t, os.Chtimes(header.Name, time.Time{}, header.ModTime))
		}
	}
}

// allFeatures returns every value in out, in an order that depends only on the clips.
func allFeatures(t *testing.T) (values []float32) {
	for _, path := range glob(t, "out/*/*.npy") {
		s, err := npy.ReadFile(path)
		require.NoError(t, err)
		values = append(values, s.Data...)
	}
	if shards := "out/*.tar"; len(glob(t, shards)) > 0 {
		for _, s := range readShards(t, shards) {
			values = append(values, s.Spectrogram.Data...)
		}
	}
	for _, manifest := range glob(t, "out/cuts.jsonl.gz") {
		for _, c := range readCuts(t, manifest) {
			values = append(values, c.features.Data...)
		}
	}
	require.NotEmpty(t, values)
	return values
}

func TestFoldersOfFormat1ResumeWithTheirOwnValues(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the manifests name their features by Unix paths")
	}
	unpackFormat1(t)
	var jobs map[string]string
	require.NoError(t, json.Unmarshal([]byte(get(t, "jobs.json")), &jobs))
	for name, line := range jobs {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, os.RemoveAll("out"))
			require.NoError(t, os.Rename(name+".finished", "out"))
			want, files := allFeatures(t), tree(t, "out")
			assert.Regexp(t, "(?s)wrote 0 clips.*begun by melspec 0.1", succeed(t, line))
			fail(t, 1, line+" --fmin 70 --overwrite", "other settings")
			assert.Equal(t, files, tree(t, "out"))
			succeed(t, "clean out")
			if name != "arrays" { // which format 1 did not log
				assert.Empty(t, treeWithState(t, "out"))
			}

			require.NoError(t, os.RemoveAll("out"))
			require.NoError(t, os.Rename(name+".interrupted", "out"))
			summary := succeed(t, line)
			assert.NotContains(t, summary, "wrote 0 clips")
			if least := map[string]int{"extract": 5, "whisper": 5, "shards": 256, "cuts": 256}[name]; least > 0 {
				assert.Equal(t, least, doneBefore(t, summary))
			}
			assert.ElementsMatch(t, slices.Collect(maps.Keys(files)), slices.Collect(maps.Keys(tree(t, "out"))))
			// Another kind of CPU rounds differently, which lilcom can make a whole step.
			assert.InDeltaSlice(t, want, allFeatures(t), map[bool]float64{true: 2 * lilcomError, false: 5e-3}[name == "cuts"])
			assert.Contains(t, succeed(t, line), "wrote 0 clips")
		})
	}
}

func TestCommandLinesOfFormat1GiveTheirConfigs(t *testing.T) {
	unpackFormat1(t)
	var records map[string]struct{ Config melspec.Config }
	require.NoError(t, json.Unmarshal([]byte(get(t, "records.json")), &records))
	require.Greater(t, len(records), 100)
	for line, record := range records {
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		j := newJob(flags, "", "")
		require.NoError(t, flags.Parse(strings.Fields(line)))
		if j.front.Format1 = true; j.front.configPath != "" {
			j.front.Config = []byte(get(t, j.front.configPath))
		}
		config, err := j.front.Resolve(0)
		require.NoError(t, err, line)
		assert.Equal(t, record.Config, config, line)
	}
}
