package audiofile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
)

// benchFiles are those that MELSPEC_BENCH_FILES matches, or else one small file of each format.
func benchFiles(b *testing.B) []string {
	pattern := os.Getenv("MELSPEC_BENCH_FILES")
	if pattern == "" {
		pattern = "testdata/speech.*"
	}
	paths, err := filepath.Glob(pattern)
	require.NoError(b, err)
	return paths
}

func BenchmarkLoadInto(b *testing.B) {
	for _, path := range benchFiles(b) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			var a melspec.Audio
			require.NoError(b, audiofile.LoadInto(&a, path))
			for b.Loop() {
				if err := audiofile.LoadInto(&a, path); err != nil {
					b.Fatal(err)
				}
			}
			seconds := float64(len(a.Samples)/a.Channels) / float64(a.SampleRate)
			b.ReportMetric(seconds*float64(b.N)/b.Elapsed().Seconds(), "audio-s/s")
		})
	}
}

func BenchmarkStat(b *testing.B) {
	for _, path := range benchFiles(b) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			for b.Loop() {
				if _, err := audiofile.Stat(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkMiddle opens a file and reads three seconds from its middle.
func BenchmarkMiddle(b *testing.B) {
	for _, path := range benchFiles(b) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			info, err := audiofile.Stat(path)
			require.NoError(b, err)
			var a melspec.Audio
			for b.Loop() {
				r, err := audiofile.Open(path)
				require.NoError(b, err)
				require.NoError(b, r.SelectSeconds(float64(info.Length/2)/float64(info.SampleRate), 3))
				require.NoError(b, r.ReadAll(&a))
				require.NoError(b, r.Close())
			}
		})
	}
}
