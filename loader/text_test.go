package loader

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnglish(t *testing.T) {
	a := English()
	labels := a.Encode(nil, "' AZaz9é\xff\t")
	assert.Equal(t, []int32{0, 1, 2, 27, 2, 27, 1, 1, 1, 1}, labels)
	text, err := a.Decode(labels)
	require.NoError(t, err)
	assert.Equal(t, "' AZAZ    ", text)

	text, err = a.Decode(slices.Compact([]int32{28, 20, 20, 6, 28, 6, 6, 28}))
	require.NoError(t, err)
	assert.Equal(t, "SEE", text)
	for _, label := range []int32{-1, 29} {
		_, err = a.Decode([]int32{2, label})
		assert.ErrorContains(t, err, "label 1 is")
	}
}

func TestOtherAlphabets(t *testing.T) {
	a, err := NewAlphabet("ßσ 語")
	require.NoError(t, err)
	assert.Equal(t, []int32{0, 1, 1, 1, 3, 2}, a.Encode(nil, "ẞΣσς語a"))
	assert.EqualValues(t, 4, a.Blank())
	for characters, want := range map[string]string{"abc": "include a space", "a A": "'A' twice", " \xff": "must be UTF-8"} {
		_, err := NewAlphabet(characters)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzTranscript(f *testing.F) {
	for _, seed := range []string{"1-2-3 IT'S A\r\n\n4\tB", "\ufeffa", "\xff\xfea\x00 \x00b\x00", "a b\na c", "\xc9", "\ufeff\xbf"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		texts, again := map[string]string{}, map[string]string{}
		if parseTranscript(texts, content) != nil {
			return
		}
		var clean strings.Builder
		for id, text := range texts {
			clean.WriteString("\n" + id + " " + text)
			labels := English().Encode(nil, text)
			require.Len(t, labels, utf8.RuneCountInString(text))
			decoded, err := English().Decode(labels)
			require.NoError(t, err)
			require.Equal(t, labels, English().Encode(nil, decoded))
		}
		require.NoError(t, parseTranscript(again, []byte(clean.String())))
		require.Equal(t, texts, again)
	})
}
