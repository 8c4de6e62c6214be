package loader_test

import (
	"archive/tar"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/loader"
)

// shard returns a tar file of names and contents in turn.
func shard(t *testing.T, members ...string) string {
	var content strings.Builder
	w := tar.NewWriter(&content)
	for member := range slices.Chunk(members, 2) {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}))
		_, err := io.WriteString(w, member[1])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return content.String()
}

func withTexts(texts ...string) *memory {
	data := mixedClips(len(texts))
	for i, text := range texts {
		data.items[i].Text = text
	}
	return data
}

func TestALetterOutsideTheAlphabetFailsTheItem(t *testing.T) {
	data, p := withTexts("Don’t, no!", "привет мир", "room 101", "cafe\u0301", "caf\xe9"), newProcessor(t)
	b, skipped := whole(t, data, p, loader.Options{})
	assert.Equal(t, loader.English().Encode(nil, "DON'T  NO "), b.Labels)
	require.Len(t, skipped, 4)
	for i, want := range []string{`"привет мир" has 'п', which the alphabet lacks; use an alphabet made from`, "has '1'", "has 'é'", "is not UTF-8"} {
		assert.ErrorContains(t, skipped[i], want)
	}
	b, skipped = whole(t, data, p, loader.Options{Tokenizer: loader.NoLabels})
	assert.Empty(t, skipped)
	assert.Equal(t, "привет мир", b.Texts[1])
	assert.Zero(t, b.LabelWidth)
}

func TestAlphabetOf(t *testing.T) {
	data := withTexts("Привет, МИР!", "CAFE\u0301 l’été", "Σας 2 µ", "İıI ßẞ", "कि")
	alphabet, err := loader.AlphabetOf(struct{ loader.Dataset }{data})
	require.NoError(t, err)
	assert.Equal(t, " '2acfiltßéİıαμσвеимпртकि", alphabet.String())
	assert.Equal(t, alphabet.Encode(nil, "café"), alphabet.Encode(nil, "cafe\u0301"))
	_, skipped := whole(t, data, newProcessor(t), loader.Options{Tokenizer: alphabet})
	assert.Empty(t, skipped)
	stored, err := loader.NewAlphabet(alphabet.String())
	require.NoError(t, err)
	assert.Equal(t, alphabet, stored)

	_, err = loader.AlphabetOf(withTexts("?!"))
	assert.ErrorContains(t, err, "no letters")
}

func TestWhereAShardKeepsItsText(t *testing.T) {
	clip, p := wav(t, noise(1, 800, 16000, 1)), newProcessor(t)
	path := filepath.Join(tree(t, map[string]string{"s.tar": shard(t,
		"a.wav", clip, "a.json", "\ufeff"+`{"speaker": 3, "sentence": "in json"}`,
		"b.v1.2.wav", clip, "b.v1.2.txt", "dotted key",
		"c.wav", clip, "c.wav.json", `{"text": "longer name"}`,
		"unlabelled.wav", clip,
		"d.wav", clip, "d.json", `{"words": "other key"}`,
		"e.wav", clip, "e.original.txt", "1", "e.words.txt", "one",
		"f.wav", clip, "f.words", "other file",
	)}), "s.tar")
	data, err := loader.ShardAudio(path)
	require.NoError(t, err)
	b, skipped := whole(t, data, p, loader.Options{})
	assert.Equal(t, []string{"in json", "dotted key", "longer name", ""}, b.Texts)
	require.Len(t, skipped, 3)
	for i, want := range []string{`its json has the keys ["words"]`, `several txt files: ["original.txt" "words.txt"]`, `none of its files ["wav" "words"]`} {
		assert.ErrorContains(t, skipped[i], want)
		assert.ErrorContains(t, skipped[i], "TextField")
	}
	_, skipped = whole(t, data, p, loader.Options{Tokenizer: loader.NoLabels})
	assert.Empty(t, skipped)

	data, err = loader.OpenShards(path, loader.ShardOptions{TextField: "words"})
	require.NoError(t, err)
	b, _ = whole(t, data, p, loader.Options{})
	assert.Equal(t, []string{"other key", "other file"}, b.Texts)
}
