package lhotse

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"golang.org/x/text/encoding/unicode"
)

// everyField has each optional field, and values that are easily lost.
const everyField = `{"id":"c","start":0,"duration":1,"channel":[2,3],"supervisions":[{"id":"s","recording_id":"r","start":-0.5,` +
	`"duration":2,"channel":[2],"text":"","language":"<é>","speaker":12345678901234567890,"gender":"f","custom":{},` +
	`"alignment":{"word":[["a",0.0,0.5,null]]}}],"recording":{"id":"r","sources":[{"type":"file","channels":[0],"source":"a.wav"},` +
	`{"type":"file","channels":[3,2],"source":"b.mp4","video":{"fps":25.0}}],"sampling_rate":8000,"num_samples":8000,"duration":1,` +
	`"channel_ids":[0,2,3],"transforms":[]},"custom":{"big":9007199254740993,"none":null,"real":1.0},"type":"MultiCut"}`

func readAll(path string) (cuts []*Cut, err error) {
	for c, err := range ReadCuts(path) {
		if err != nil {
			return nil, err
		}
		cuts = append(cuts, c)
	}
	return cuts, nil
}

func cutsOf(t testing.TB, path string) []*Cut {
	cuts, err := readAll(path)
	require.NoError(t, err)
	require.NotEmpty(t, cuts)
	return cuts
}

func textOf(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func save(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func lineOf(t testing.TB, c *Cut) string {
	line, err := c.AppendLine(nil)
	require.NoError(t, err)
	return string(line)
}

// edited parses line after replacing one piece of it.
func edited(t testing.TB, line, old, replacement string) (*Cut, error) {
	require.Contains(t, line, old)
	return ParseCut([]byte(strings.Replace(line, old, replacement, 1)))
}

func TestLhotsesManifestsSurvive(t *testing.T) {
	for _, name := range []string{"cuts.jsonl", "cuts_feats.jsonl.gz", "cuts_sliced.jsonl", "cuts_npy.jsonl", "derived/cuts.jsonl", "derived/feature_mixes.jsonl"} {
		lines := 0
		for line, err := range ReadLines(filepath.Join("testdata", name)) {
			require.NoError(t, err)
			c, err := line.Cut()
			require.NoError(t, err)
			assert.NoError(t, c.Validate())
			assert.JSONEq(t, string(line.Text), lineOf(t, c))
			lines++
		}
		assert.Positive(t, lines)
	}
}

func TestEveryFieldIsKept(t *testing.T) {
	c, err := ParseCut([]byte(everyField))
	require.NoError(t, err)
	assert.NoError(t, c.Validate())
	assert.Equal(t, everyField+"\n", lineOf(t, c))
}

func TestNullsAreLeftOut(t *testing.T) {
	c, err := edited(t, everyField, `"transforms":[]}`, `"transforms":null},"features":null`)
	require.NoError(t, err)
	assert.Equal(t, strings.Replace(everyField, `,"transforms":[]`, "", 1)+"\n", lineOf(t, c))
}

func TestOldManifest(t *testing.T) {
	line := strings.Replace(lineOf(t, cutsOf(t, "testdata/cuts_npy.jsonl")[0]), MonoCut, "Cut", 1)
	c, err := edited(t, line, `"frame_shift":0.01,`, "")
	require.NoError(t, err)
	assert.Equal(t, 0.01, c.Features.FrameShift)
	assert.NoError(t, c.Validate())
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	clean := textOf(t, "testdata/cuts.jsonl")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, text := range []string{"\uFEFF" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), strings.TrimSpace(clean)} {
		assert.Equal(t, cutsOf(t, "testdata/cuts.jsonl"), cutsOf(t, save(t, "cuts.jsonl", text)))
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for _, test := range []struct{ old, replacement, want string }{
		{`"id":"c"`, `"id":"c","note":1`, `unknown field "note"`},
		{`"gender"`, `"accent"`, `unknown field "accent"`},
		{`"id":"c",`, ``, "no id"},
		{`"start":0,`, ``, "needs a start"},
		{`"start":-0.5,`, ``, `supervision "s" has no start`},
		{`"id":"c"`, `"id":"c","features":{}`, "features have no start"},
		{`,"type":"MultiCut"`, ``, "no type"},
		{`[2,3]`, `"left"`, `not "left"`},
		{`8000`, `"8k"`, `"sampling_rate" cannot be a JSON string`},
		{`é`, "\xe9", "not UTF-8"},
		{`"MultiCut"}`, `"MultiCut"} {}`, "one cut a line"},
		{`{"id":"c"`, `[{"id":"c"`, ".jsonl"},
	} {
		_, err := edited(t, everyField, test.old, test.replacement)
		assert.ErrorContains(t, err, test.want)
	}
	for want, line := range map[string]string{
		"VideoCut":     `{"id":"v","frames":[],"type":"VideoCut"}`,
		"recordings":   `{"id":"r","sources":[]}`,
		"features":     `{"type":"kaldi-fbank","num_features":80,"storage_key":"0,1"}`,
		"supervisions": `{"id":"s","recording_id":"r"}`,
	} {
		_, err := ParseCut([]byte(line))
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
	}
}

func TestReadNamesThePlace(t *testing.T) {
	_, err := readAll(save(t, "cuts.jsonl", everyField+"\n\n{\n"))
	assert.ErrorContains(t, err, "cuts.jsonl:3: ")
	whole := textOf(t, "testdata/cuts_feats.jsonl.gz")
	for _, n := range []int{20, len(whole) / 2, len(whole) - 1} {
		_, err = readAll(save(t, "cuts.jsonl.gz", whole[:n]))
		assert.ErrorContains(t, err, "cut short")
	}
	_, err = readAll(save(t, "cuts.jsonl.gz", everyField))
	assert.ErrorContains(t, err, "not the gzip file")
}

func TestWriteCuts(t *testing.T) {
	want := cutsOf(t, "testdata/cuts.jsonl")
	for _, name := range []string{"cuts.jsonl", "cuts.jsonl.gz"} {
		path := filepath.Join(t.TempDir(), name)
		require.NoError(t, WriteCuts(path, ReadCuts("testdata/cuts.jsonl")))
		written := textOf(t, path)
		assert.Equal(t, slices.Concat(want, want), cutsOf(t, save(t, name, written+written)), "joined with cat")

		require.NoError(t, WriteCuts(path, ReadCuts(path)))
		assert.Equal(t, written, textOf(t, path))

		require.Error(t, WriteCuts(path, ReadCuts(save(t, "bad.jsonl", everyField+"\n{"))))
		assert.Equal(t, written, textOf(t, path), "a failure leaves the old file")
		hidden, _ := filepath.Glob(filepath.Join(filepath.Dir(path), ".*"))
		assert.Empty(t, hidden)
	}
}

func FuzzParseCut(f *testing.F) {
	f.Add([]byte(everyField))
	f.Add([]byte(textOf(f, "testdata/cuts_npy.jsonl")))
	lines := derivedLines(f)
	for _, id := range []string{"down-faster", "padded", "nested", "silence"} {
		f.Add([]byte(lines[id]))
	}
	f.Add([]byte(lineOf(f, cutsOf(f, "testdata/derived/feature_mixes.jsonl")[1])))
	f.Fuzz(func(t *testing.T, line []byte) {
		c, err := ParseCut(line)
		if err != nil {
			return
		}
		resampled := *c
		_, _, _ = c.Validate(), c.CheckFeatures(), resampled.Resample(8000)
		if p, err := c.planAudio(); err == nil {
			require.GreaterOrEqual(t, p.length, int64(0))
			for _, span := range p.channels {
				require.True(t, span.Start >= 0 && span.Length >= 0)
			}
		}
		if from, to, err := c.frameRange(); err == nil {
			require.True(t, 0 <= from && from <= to)
		}
		again, err := ParseCut([]byte(lineOf(t, c)))
		require.NoError(t, err)
		require.Equal(t, lineOf(t, c), lineOf(t, again))
	})
}

func BenchmarkManifest(b *testing.B) {
	c := cutsOf(b, "testdata/cuts_feats.jsonl.gz")[0]
	line := []byte(lineOf(b, c))
	b.Run("parse", func(b *testing.B) {
		for b.Loop() {
			_, err := ParseCut(line)
			require.NoError(b, err)
		}
	})
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			line, _ = c.AppendLine(line[:0])
		}
	})
}
