//go:build unix

package loader_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/melspec-go/melspec/loader"
)

func TestAFIFOIsAnErrorAndNoHang(t *testing.T) {
	root := tree(t, map[string]string{"yes/1.wav": wav(t, noise(1, 800, 16000, 1))})
	for _, name := range []string{"yes/x.wav", "yes/x.trans.txt", "s.tar"} {
		require.NoError(t, unix.Mkfifo(filepath.Join(root, name), 0o666))
	}
	files, err := loader.ClassFolders(root)
	require.NoError(t, err)
	for _, o := range []loader.Options{{}, {BatchDuration: time.Hour}} {
		b, _ := whole(t, files, newProcessor(t), o)
		assert.Equal(t, 1, b.Len())
	}
	shards, err := loader.ShardStream(filepath.Join(root, "s.tar"), loader.ShardOptions{})
	require.NoError(t, err)
	for _, stream := range []loader.Stream{shards, streamOf([]loader.Item{{File: loader.File{Path: filepath.Join(root, "yes/x.wav")}}})} {
		_, err = drain(newStreaming(t, stream, newProcessor(t), loader.Options{BatchSize: 1}).Epoch(t.Context(), 0))
		assert.ErrorContains(t, err, "not a regular file")
	}
	_, err = loader.LibriSpeech(root)
	assert.ErrorContains(t, err, "x.trans.txt: not a regular file")
	_, err = loader.ShardAudio(filepath.Join(root, "s.tar"))
	assert.ErrorContains(t, err, "not a regular file")
}
