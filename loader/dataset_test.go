package loader_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/lhotse"
	"github.com/melspec-go/melspec/loader"
	"github.com/melspec-go/melspec/webdataset"
)

func wav(t *testing.T, a melspec.Audio) string {
	path := filepath.Join(t.TempDir(), "clip.wav")
	require.NoError(t, audiofile.Save(path, a))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func tree(t *testing.T, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	return root
}

// whole returns a data set as one batch, and the items that were skipped.
func whole(t *testing.T, data loader.Dataset, p *melspec.Processor, o loader.Options) (b *loader.Batch, skipped []*loader.ItemError) {
	t.Helper()
	o.BatchSize, o.Skip = data.Len(), func(err *loader.ItemError) { skipped = append(skipped, err) }
	return &epoch(t, newLoader(t, data, p, o), 0)[0], skipped
}

func duration(t *testing.T, data loader.TimedDataset, i int) time.Duration {
	d, err := data.Duration(i)
	require.NoError(t, err)
	return d
}

func TestLibriSpeech(t *testing.T) {
	short, long, p := noise(1, 1600, 16000, 1), noise(2, 4000, 8000, 2), newProcessor(t)
	root := tree(t, map[string]string{
		"README.TXT":              "stray",
		"dev/1/2/1-2.trans.txt":   "\ufeff1-2-0001\tIT'S  B \r\n\r\n1-2-0000 A\r\n1-2-0002\r\n",
		"dev/1/2/._1-2.trans.txt": "\xff\x00",
		"dev/1/2/._1-2-0000.flac": "\x00",
		"dev/1/2/1-2-0000.aiff":   "a copy",
		"dev/1/2/1-2-0000.flac":   wav(t, short),
		"dev/1/2/1-2-0001.wav":    wav(t, long),
		"dev/1/2/1-2-0002.WAV":    wav(t, short),
		"test/3/4/3-4.trans.txt":  "\xff\xfex\x00 \x00Z\x00",
		"test/3/4/x.wav":          wav(t, short),
	})
	data, err := loader.LibriSpeech(root)
	require.NoError(t, err)
	b, skipped := whole(t, data, p, loader.Options{})
	assert.Empty(t, skipped)
	assert.Equal(t, []string{"A", "IT'S  B", "", "Z"}, b.Texts)
	assert.Equal(t, []int32{10, 21, 0, 20, 1, 1, 3}, b.ClipLabels(1))
	assert.Equal(t, process(t, p, long).Data, features(b, 1))
	assert.Equal(t, 500*time.Millisecond, duration(t, data, 1))
	assert.Nil(t, data.Classes())

	data, err = loader.LibriSpeech(filepath.Join(root, "test"), filepath.Join(root, "dev/1/2"))
	require.NoError(t, err)
	assert.Equal(t, 4, data.Len())
	assert.Equal(t, filepath.Join(root, "dev/1/2/1-2-0000.flac"), data.Name(1))
}

func TestLibriSpeechFaults(t *testing.T) {
	clip, p := wav(t, noise(1, 1600, 16000, 1)), newProcessor(t)
	root := tree(t, map[string]string{
		"c/c.trans.txt": "a A\nb B\nc C\ne E\n../out X\n",
		"c/a.flac":      clip, "c/c.flac": "not audio at all", "c/d.flac": clip, "c/e.flac": clip,
		"out.flac": clip,
	})
	data, err := loader.LibriSpeech(filepath.Join(root, "c"))
	require.NoError(t, err)
	for _, o := range []loader.Options{{}, {BatchDuration: time.Hour}} {
		b, skipped := whole(t, data, p, o)
		assert.Equal(t, []string{"A", "E"}, b.Texts)
		require.Len(t, skipped, 4)
		assert.ErrorIs(t, skipped[0], fs.ErrNotExist)
		assert.ErrorContains(t, skipped[1], "b.flac: a transcript names it")
		assert.ErrorIs(t, skipped[2], audiofile.ErrUnknownFormat)
		assert.Equal(t, 1, strings.Count(skipped[2].Error(), filepath.Join(root, "c/c.flac")))
		assert.ErrorContains(t, skipped[3], "d.flac: no .trans.txt file")
	}
	_, err = loader.New(data, p, loader.Options{BatchDuration: time.Hour})
	assert.ErrorContains(t, err, "item 0: ")

	for want, files := range map[string]map[string]string{
		"has no audio with a line":             {"a.flac": clip},
		`a.trans.txt: "a" has two different`:   {"a.flac": clip, "a.trans.txt": "a A\na B"},
		"a.trans.txt: encoding: invalid UTF-8": {"a.flac": clip, "a.trans.txt": "a CAF\xc9 NOIR"},
	} {
		_, err := loader.LibriSpeech(tree(t, files))
		assert.ErrorContains(t, err, want)
	}
	_, err = loader.LibriSpeech(filepath.Join(root, "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestClassFolders(t *testing.T) {
	clip := wav(t, noise(1, 1600, 16000, 1))
	root := tree(t, map[string]string{
		"yes/1.wav": clip, "yes/more/2.wav": clip, "yes-no/1.wav": clip, "Öl. a/1.wav": clip, "no/1.wav": clip,
		"no/.DS_Store": "", "no/notes.txt": "", "stray.wav": clip, ".cache/1.wav": clip, "docs/README": "",
	})
	data, err := loader.ClassFolders(root)
	require.NoError(t, err)
	assert.Equal(t, []string{"no", "yes", "yes-no", "Öl. a"}, data.Classes())
	b, _ := whole(t, data, newProcessor(t), loader.Options{})
	assert.Equal(t, []int32{0, 1, 1, 2, 3}, b.Labels)
	assert.Equal(t, []string{"no", "yes", "yes", "yes-no", "Öl. a"}, b.Texts)

	_, err = loader.ClassFolders(filepath.Join(root, "no"))
	assert.ErrorContains(t, err, "no audio files in folders named for their class")
	_, err = loader.ClassFolders(tree(t, map[string]string{"clips/yes/1.wav": clip, "clips/no/1.wav": clip}))
	assert.ErrorContains(t, err, `would have the class "clips"`)
}

func TestShardFeatures(t *testing.T) {
	p, files := newProcessor(t), map[string]string{}
	var want []*melspec.Spectrogram
	for shard, count := range []int{2, 0, 3} {
		var content bytes.Buffer
		w := webdataset.NewWriter(&content)
		for range count {
			i := len(want)
			want = append(want, process(t, p, noise(1, 40000-7000*i, 16000, 1)))
			require.NoError(t, w.Write(&webdataset.Sample{Key: fmt.Sprint(i), Class: 2 * i, Word: fmt.Sprint("w", i), Spectrogram: *want[i]}))
		}
		require.NoError(t, w.Close())
		files[webdataset.ShardName(shard)] = content.String()
	}
	root := tree(t, files)
	pattern := filepath.Join(root, "shard-{000000..000002}.tar")
	const shift = 12500 * time.Microsecond
	data, err := loader.ShardFeatures(pattern, shift)
	require.NoError(t, err)
	b, _ := whole(t, data, nil, loader.Options{})
	assert.Equal(t, []int32{0, 2, 4, 6, 8}, b.Labels)
	assert.Equal(t, []string{"w0", "w1", "w2", "w3", "w4"}, b.Texts)
	for i, s := range want {
		assert.Equal(t, s.Data, features(b, i))
		assert.InDelta(t, s.Frames, float64(duration(t, data, i)/shift), 512/(20*4)+1, "tar rounds to 512 bytes")
	}
	assert.Equal(t, filepath.Join(root, "shard-000002.tar")+": record 0", data.Name(2))

	data, err = loader.ShardFeatures(pattern, 0)
	require.NoError(t, err)
	_, err = loader.New(data, nil, loader.Options{BatchDuration: time.Hour, Skip: func(*loader.ItemError) {}})
	assert.ErrorContains(t, err, "durations need a frame shift")
	_, err = loader.ShardFeatures(filepath.Join(root, "shard-00000{2,3}.tar"), 0)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestShardFromPython(t *testing.T) {
	const path = "../webdataset/testdata/python.tar"
	data, err := loader.ShardFeatures(path, 0)
	require.NoError(t, err)
	b, skipped := whole(t, data, nil, loader.Options{})
	require.Empty(t, skipped)
	i := 0
	for record, err := range webdataset.Read(path, webdataset.ReadOptions{}) {
		require.NoError(t, err)
		var sample webdataset.Sample
		require.NoError(t, new(webdataset.Decoder).Decode(&sample, record))
		assert.Equal(t, sample.Spectrogram.Data, features(b, i))
		assert.EqualValues(t, sample.Class, b.Labels[i])
		i++
	}
	assert.Equal(t, i, b.Len())
}

func TestShardAudio(t *testing.T) {
	a, p := noise(1, 4000, 8000, 2), newProcessor(t)
	clip := wav(t, a)
	content := shard(t,
		"a.wav", clip, "a.txt", "Hi\n",
		"b.cls", "7\n", "b.audio.WAV", clip, "b.json", "[]",
		"c.txt", "no audio",
		"d.wav", clip, "d.flac", clip,
		"e.wav", clip, "e.cls", "seven",
	)
	data, err := loader.ShardAudio(filepath.Join(tree(t, map[string]string{"s.tar": content}), "s.tar"))
	require.NoError(t, err)
	b, skipped := whole(t, data, p, loader.Options{})
	assert.Equal(t, []int32{9, 10, 7, 0}, b.Labels)
	assert.Equal(t, process(t, p, a).Data, features(b, 1))
	assert.Equal(t, 500*time.Millisecond, duration(t, data, 0))
	require.Len(t, skipped, 3)
	assert.ErrorContains(t, skipped[0], `s.tar: record 2: sample "c" needs one audio file, and has []`)
	assert.ErrorContains(t, skipped[1], `has ["flac" "wav"]`)
	assert.ErrorContains(t, skipped[2], `cls holds "seven"`)
}

func TestCutAudio(t *testing.T) {
	a, p := noise(1, 16000, 16000, 1), newProcessor(t)
	line := `{"id": %q, "start": 0.25, "duration": 0.5, "channel": 0, "type": "MonoCut", "supervisions": [
		{"id": "2", "recording_id": "r", "start": 0.3, "duration": 0.1, "text": "later"},
		{"id": "0", "recording_id": "r", "start": 0.2, "duration": 0.1},
		{"id": "1", "recording_id": "r", "start": 0.1, "duration": 0.1, "text": "sooner"}],
		"recording": {"id": "r", "sources": [{"type": "file", "channels": [0], "source": %q}],
		"sampling_rate": 16000, "num_samples": 16000, "duration": 1}}`
	line = strings.ReplaceAll(line, "\n", "") + "\n"
	t.Chdir(tree(t, map[string]string{
		"r.wav": wav(t, a), "cuts.jsonl": fmt.Sprintf(line, "good", "r.wav") + fmt.Sprintf(line, "lost", "gone.wav"),
	}))
	data, err := loader.CutAudio("cuts.jsonl")
	require.NoError(t, err)
	b, skipped := whole(t, data, p, loader.Options{})
	a.Samples = a.Samples[4000:12000]
	assert.Equal(t, process(t, p, a).Data, features(b, 0))
	assert.Equal(t, []string{"sooner later"}, b.Texts)
	assert.Equal(t, 500*time.Millisecond, duration(t, data, 0))
	require.Len(t, skipped, 1)
	assert.Equal(t, "lost", skipped[0].Name)
	assert.ErrorContains(t, skipped[0], "gone.wav")

	_, err = loader.CutFeatures("cuts.jsonl")
	assert.ErrorContains(t, err, "no cut in cuts.jsonl has stored features")
}

func TestCutFeatures(t *testing.T) {
	t.Chdir("../lhotse/testdata")
	manifests := []string{"cuts_feats.jsonl.gz", "cuts_npy.jsonl", "cuts_sliced.jsonl"}
	data, err := loader.CutFeatures(manifests...)
	require.NoError(t, err)
	b, skipped := whole(t, data, nil, loader.Options{Tokenizer: loader.NoLabels})
	require.Empty(t, skipped)
	assert.Equal(t, "The kettle is singing on the stove.", b.Texts[0])
	i := 0
	for _, manifest := range manifests {
		for cut, err := range lhotse.ReadCuts(manifest) {
			require.NoError(t, err)
			var want melspec.Spectrogram
			require.NoError(t, new(lhotse.FeatureReader).Read(&want, cut))
			assert.Equal(t, want.Data, features(b, i))
			i++
		}
	}
	assert.Equal(t, i, b.Len())
}
