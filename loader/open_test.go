package loader_test

import (
	"archive/tar"
	"bytes"
	"errors"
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
)

// stereoSecond is the audio of every file that inCorpus makes.
var stereoSecond = noise(1, 8000, 8000, 2)

// inCorpus goes to a new folder of files, each given as "name" for audio or as "name=content".
func inCorpus(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for _, file := range files {
		name, content, isText := strings.Cut(file, "=")
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		if isText {
			require.NoError(t, os.WriteFile(name, []byte(content), 0o666))
		} else {
			require.NoError(t, audiofile.Save(name, stereoSecond))
		}
	}
}

func loadAll(t *testing.T, data loader.Dataset) (items []loader.Item) {
	for i := range data.Len() {
		var item loader.Item
		require.NoError(t, data.Load(t.Context(), &item, i))
		items = append(items, item)
	}
	return items
}

func shardOfText(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "a.wav")
	require.NoError(t, audiofile.Save(path, stereoSecond))
	audio, err := os.ReadFile(path)
	require.NoError(t, err)
	var shard bytes.Buffer
	w := tar.NewWriter(&shard)
	for name, content := range map[string][]byte{"a.wav": audio, "a.txt": []byte(text)} {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := w.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return shard.String()
}

func TestOpenKnowsEachKind(t *testing.T) {
	const cut = `{"id":"c","start":0,"duration":1,"channel":0,"type":"MonoCut","supervisions":[{"id":"s","recording_id":"r","start":0,"duration":1,"text":"cut"}],` +
		`"recording":{"id":"r","sources":[{"type":"file","channels":[0,1],"source":"flat/a.wav"}],"sampling_rate":8000,"num_samples":8000,"duration":1}}`
	inCorpus(t,
		"cv/clips/a.wav", "cv/train.tsv=path\tsentence\na.wav\t\"voice\n", "cv/test.tsv=",
		"esc/audio/a.wav", "esc/meta/esc50.csv=filename,target,category\na.wav,3,cow\n",
		"hf/train/a.wav", "hf/train/metadata.csv=file_name,text\na.wav,face\n",
		"splits/a/x.wav", "splits/b/x.wav", "splits/a/metadata.csv=", "splits/b/metadata.csv=",
		`nemo.json={"audio_filepath":"flat/a.wav","duration":1,"text":"nemo","recording_id":"r","start":0}`,
		"data/train/wav.scp=u flat/a.wav", "data/train/text=u kaldi",
		"libri/1/2/1-2-0.wav", "libri/1/2/1-2.trans.txt=1-2-0 BOOK",
		"words/no/a.wav", "words/yes/a.wav", "words/stray.wav", "words/notes.csv=a,b",
		"flat/a.wav", "flat/b.wav", "flat/more/c.wav",
		"fbank/cuts.jsonl="+cut, `recordings.jsonl={"id":"r","sources":[]}`,
		"tars/0.tar="+shardOfText(t, "zero"), "tars/1.tar="+shardOfText(t, "one"), "empty/notes.md=",
	)
	for path, want := range map[string][]string{
		"cv/train.tsv": {`"voice`}, "esc": {"cow"}, "esc/meta/esc50.csv": {"cow"}, "hf": {"face"}, "hf/train": {"face"},
		"nemo.json": {"nemo"}, "data/train": {"kaldi"}, "libri": {"BOOK"}, "libri/1/2": {"BOOK"}, "words": {"no", "yes"},
		"flat": {"", "", ""}, "flat/a.wav": {""}, "fbank": {"cut"}, "fbank/cuts.jsonl": {"cut"},
		"tars": {"zero", "one"}, "tars/{0..1}.tar": {"zero", "one"}, "tars/1.tar": {"one"},
	} {
		data, err := loader.Open(path, loader.OpenOptions{})
		require.NoError(t, err, path)
		var texts []string
		for i, item := range loadAll(t, data) {
			texts = append(texts, item.Text)
			assert.Len(t, item.Audio.Samples, 8000*item.Audio.Channels, path)
			duration, err := data.Duration(i)
			require.NoError(t, err)
			assert.Equal(t, time.Second, duration)
		}
		assert.Equal(t, want, texts, path)
	}
	all, err := loader.Open("words", loader.OpenOptions{Unlabelled: true})
	require.NoError(t, err)
	assert.Equal(t, 3, all.Len())

	for _, test := range []struct {
		path, want string
		options    loader.OpenOptions
	}{
		{path: "cv", want: "has 2 lists of clips; give the one to read"},
		{path: "splits", want: "has 2 lists of clips"},
		{path: "empty", want: "has no audio, list of clips or shards"},
		{path: "empty/notes.md", want: "is not named as a data set"},
		{path: "recordings.jsonl", want: `a manifest of "recordings" is not supported`},
		{path: "gone.csv", want: "gone.csv"},
		{path: "esc", want: "needs a Processor", options: loader.OpenOptions{Features: true}},
		{path: "words", want: "are for lists of clips", options: loader.OpenOptions{AudioRoot: "x"}},
		{path: "fbank", want: "are for lists of clips", options: loader.OpenOptions{Columns: loader.Columns{Text: "x"}}},
		{path: "esc", want: `esc50.csv:2: its class "3" is not one of the 1 that were given`, options: loader.OpenOptions{Classes: []string{"cow"}}},
	} {
		data, err := loader.Open(test.path, test.options)
		assert.ErrorContains(t, err, test.want)
		assert.True(t, data == nil)
	}
}

func TestARowSelectsItsPart(t *testing.T) {
	inCorpus(t, "far/a.wav", "list.csv=path,offset,duration,end,channel\na.wav,0.2501,0.5,,1\na.wav,0.2501,,0.5,\ngone.wav,,,,\na.wav,0,3000,,\n")
	data, err := loader.Open("list.csv", loader.OpenOptions{AudioRoot: "far"})
	require.NoError(t, err)
	right := melspec.Audio{SampleRate: 8000, Channels: 1}
	for i := 2000; i < 6000; i++ {
		right.Samples = append(right.Samples, stereoSecond.Samples[2*i+1])
	}
	rounded := melspec.Audio{Samples: stereoSecond.Samples[2*2001 : 2*4000], SampleRate: 8000, Channels: 2}

	var skipped []error
	p := newProcessor(t)
	batch := epoch(t, newLoader(t, data, p, loader.Options{BatchSize: 4, Skip: func(err *loader.ItemError) { skipped = append(skipped, err) }}), 0)[0]
	assert.Equal(t, process(t, p, right).Data, features(&batch, 0))
	assert.Equal(t, process(t, p, rounded).Data, features(&batch, 1))
	require.Len(t, skipped, 2)
	assert.ErrorContains(t, skipped[0], "list.csv:4: gone.wav")
	assert.ErrorContains(t, skipped[1], "list.csv:5: a.wav")
	assert.ErrorIs(t, skipped[1], audiofile.ErrRange)
}

func TestATextThatIsNotFoundIsNoEmptyLabel(t *testing.T) {
	inCorpus(t, "a.wav", "odd.csv=path,words\na.wav,hi\n", "bare.csv=path\na.wav\n", "empty.csv=path,text\na.wav,\n",
		`gap.jsonl={"path":"a.wav","text":"hi"}`+"\n"+`{"path":"a.wav"}`)
	for _, test := range []struct {
		path, column, want string
		tokenizer          loader.Tokenizer
	}{
		{path: "odd.csv", want: `name one of ["words"] as the column for "text" or "class"`},
		{path: "odd.csv", column: "words"}, {path: "odd.csv", column: "-"}, {path: "odd.csv", tokenizer: loader.NoLabels},
		{path: "bare.csv"}, {path: "empty.csv"},
		{path: "gap.jsonl", want: "gap.jsonl:2: a.wav: it has no text"},
	} {
		data, err := loader.Open(test.path, loader.OpenOptions{Columns: loader.Columns{Text: test.column}})
		require.NoError(t, err)
		_, err = drain(newLoader(t, data, newProcessor(t), loader.Options{BatchSize: 2, Tokenizer: test.tokenizer}).Epoch(t.Context(), 0))
		if test.want == "" {
			assert.NoError(t, err, test.path)
		} else {
			assert.ErrorContains(t, err, test.want)
		}
	}
}

func TestListsNumberTheirClasses(t *testing.T) {
	inCorpus(t, "a.wav")
	audio, err := os.ReadFile("a.wav")
	require.NoError(t, err)
	clipsOf := func(classes ...string) (clips []loader.Clip) {
		for _, class := range classes {
			clips = append(clips, loader.Clip{File: loader.File{Bytes: audio}, Class: class})
		}
		return clips
	}
	for _, test := range []struct {
		clips, given, names []string
		labels              []int32
	}{
		{clips: []string{"dog", "cat", "dog"}, names: []string{"cat", "dog"}, labels: []int32{1, 0, 1}},
		{clips: []string{"3", "1.0"}, names: []string{"0", "1", "2", "3"}, labels: []int32{3, 1}},
		{clips: []string{"7", "007"}, names: []string{"007", "7"}, labels: []int32{1, 0}},
		{clips: []string{"cat"}, given: []string{"dog", "cat"}, names: []string{"dog", "cat"}, labels: []int32{1}},
		{clips: []string{""}},
	} {
		list, err := loader.NewList(clipsOf(test.clips...), test.given)
		require.NoError(t, err)
		var labels []int32
		for _, item := range loadAll(t, list) {
			labels = append(labels, item.Labels...)
		}
		assert.Equal(t, test.labels, labels)
		assert.Equal(t, test.names, list.Classes())
	}
	_, err = loader.NewList(clipsOf("cat", ""), nil)
	assert.ErrorContains(t, err, "clip 1: its class is missing")
	_, err = loader.NewList(clipsOf("cat"), []string{"cat", "cat"})
	assert.ErrorContains(t, err, `"cat" is given twice`)
	_, err = loader.NewList([]loader.Clip{{Text: "x"}}, nil)
	assert.ErrorContains(t, err, "clip 0 has neither a path nor bytes")
}

func TestDerivedCutsGiveLhotsesFeatures(t *testing.T) {
	t.Chdir("../lhotse/testdata")
	audio, err := loader.CutAudio("derived/cuts.jsonl")
	require.NoError(t, err)
	stored, err := loader.CutFeatures("derived/cuts_feats.jsonl.gz")
	require.NoError(t, err)
	fbank, err := melspec.New(melspec.Lhotse(16000))
	require.NoError(t, err)
	options := loader.Options{BatchSize: audio.Len()}
	got, want := epoch(t, newLoader(t, audio, fbank, options), 0)[0], epoch(t, newLoader(t, stored, nil, options), 0)[0]
	require.Equal(t, want.Lengths, got.Lengths)
	assert.Equal(t, want.Texts, got.Texts)
	assert.Contains(t, got.Texts, "two right")
	last := audio.Len() - 1 // a PaddingCut, whose stored features are a constant
	require.Equal(t, "silence", audio.Name(last))
	for i := range last {
		assert.InDeltaSlice(t, features(&want, i), features(&got, i), 2e-3, audio.Name(i))
	}
}

func TestUnsupportedCutsAreRefusedAtOnce(t *testing.T) {
	var lines []string
	for line, err := range lhotse.ReadLines("../lhotse/testdata/derived/cuts.jsonl") {
		require.NoError(t, err)
		lines = append(lines, strings.Replace(string(line.Text), `"Volume"`, `"ReverbWithImpulseResponse"`, 1))
	}
	inCorpus(t, "cuts.jsonl="+strings.Join(lines, "\n"))
	_, err := loader.CutAudio("cuts.jsonl")
	assert.ErrorContains(t, err, `cuts.jsonl:5: lhotse: cut "louder": the transform "ReverbWithImpulseResponse" is not supported`)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}
