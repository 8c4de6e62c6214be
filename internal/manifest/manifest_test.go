package manifest

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	_ "github.com/melspec-go/melspec/internal/seeded"
)

type row struct {
	Path, ID, Text, Class string
	Offset, Duration, End float64
	Channel               int16 // counted from 1, so that 0 is none
}

func rowsOf(m *Manifest) (rows []row) {
	for i := range m.Len() {
		n := m.Numbers(i)
		rows = append(rows, row{m.Path(i), m.ID(i), m.Text(i), m.Class(i), n.Offset, n.Duration, n.End, n.Channel + 1})
	}
	return rows
}

// save writes files, given as names and contents by turns, and returns their folder.
func save(t testing.TB, files ...string) string {
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(folder, files[i])
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(files[i+1]), 0o666))
	}
	return folder
}

func read(t testing.TB, name, content string, columns Columns) ([]row, error) {
	m, err := Read(filepath.Join(save(t, name, content), name), columns)
	if err != nil {
		return nil, err
	}
	return rowsOf(m), nil
}

func TestCorporaAsTheyCome(t *testing.T) {
	for _, test := range []struct {
		name, content string
		columns       Columns
		want          []row
	}{
		{
			"common-voice.tsv", "client_id\tpath\tsentence_id\tsentence\tup_votes\tsegment\n" +
				"c\ta.mp3\ts\t\"Never closed\t2\t\nc\tb.mp3\ts\t\"Yes,\" she said, \"go.\"\t2\t\n" +
				"c\tc.mp3\ts\t\"All of it.\"\t2\nc\td.mp3\ts\t\"Saved \"\"again\"\"\"\t2\t\nc\te.mp3\ts\tA\rB\t2\t\n",
			Columns{},
			[]row{
				{Path: "a.mp3", Text: `"Never closed`}, {Path: "b.mp3", Text: `"Yes," she said, "go."`},
				{Path: "c.mp3", Text: `"All of it."`}, {Path: "d.mp3", Text: `Saved "again"`}, {Path: "e.mp3", Text: "A\rB"},
			},
		},
		{
			"esc50.csv", "filename,fold,target,category,esc10,src_file,take\n1-1-A-14.wav,1,14,chirping_birds,False,1,A\n",
			Columns{}, []row{{Path: "1-1-A-14.wav", Class: "14", Text: "chirping_birds"}},
		},
		{"esc50.csv", "filename,target,category\na.wav,14,birds\n", Columns{Class: "Category"}, []row{{Path: "a.wav", Class: "birds"}}},
		{"kinds.csv", "file,category\na.wav,birds\n", Columns{}, []row{{Path: "a.wav", Class: "birds"}}},
		{"remark.csv", "file,category,text\na.wav,news,hello\n", Columns{}, []row{{Path: "a.wav", Text: "hello"}}},
		{"both.csv", "file,label,text\na.wav,sad,hello\n", Columns{}, []row{{Path: "a.wav", Text: "hello", Class: "sad"}}},
		{"both.csv", "file,label,text\na.wav,sad,hello\n", Columns{Text: "text"}, []row{{Path: "a.wav", Text: "hello"}}},
		{
			"metadata.csv", "file_name,transcription\ndata/a.wav,\"One, \"\"two\"\"\n\nthree\"\nb.wav,a 5\" nail\n",
			Columns{}, []row{{Path: "data/a.wav", Text: "One, \"two\"\n\nthree"}, {Path: "b.wav", Text: `a 5" nail`}},
		},
		{
			"parts.csv", "ID,wav,start,end,duration,channel\nu,a.wav,1.5,2.25,0.8,1.0\nv,a.wav,3,-1,,\n",
			Columns{}, []row{{Path: "a.wav", ID: "u", Offset: 1.5, End: 2.25, Channel: 2}, {Path: "a.wav", ID: "v", Offset: 3, End: math.Inf(1)}},
		},
		{
			"own.csv", "clip,start_ms,path,words\na.wav,500,elsewhere,hello\n",
			Columns{Path: "clip", Offset: NoColumn, Text: "words"}, []row{{Path: "a.wav", Text: "hello"}},
		},
		{
			"nemo.json", `{"audio_filepath": "a.wav", "duration": 1.5, "text": "caf\u00e9 \"x\"", "words": [{"text": "}"}]}` + "\n" +
				`{"text":null,"offset":"2","audio_filepath":"b\/c.wav","label":7}`,
			Columns{}, []row{{Path: "a.wav", Duration: 1.5, Text: `café "x"`}, {Path: "b/c.wav", Offset: 2, Class: "7"}},
		},
	} {
		rows, err := read(t, test.name, test.content, test.columns)
		require.NoError(t, err, test.name)
		assert.Equal(t, test.want, rows, test.name)
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "file_name,duration,text\na.wav,1.5,café\nb.wav,2,\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err = w.Write([]byte(clean))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	for name, content := range map[string]string{
		"bom.csv":       "\uFEFF" + clean,
		"utf16.csv":     utf16,
		"zipped.csv.gz": zipped.String(),
		"crlf.csv":      strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr.csv":        strings.ReplaceAll(clean, "\n", "\r"),
		"unended.csv":   strings.TrimSpace(clean),
		"tabs.csv":      strings.ReplaceAll(clean, ",", "\t"),
		"commas.tsv":    clean,
		"bars.csv":      strings.ReplaceAll(clean, ",", "|"),
		"spaces.csv":    strings.ReplaceAll(clean, ",", " , "),
		"german.csv":    "sep=;\nFile Name;DURATION;Text\na.wav;1,5;café\nb.wav;2;\n",
		"empty.csv":     "\nOur clips,,\n,,\n" + strings.ReplaceAll(clean, "\n", "\n\n,,\n"),
		"wider.csv":     strings.ReplaceAll(clean, "\n", ",,\n"),
		"index.csv":     ",file_name,duration,text\n0,a.wav,1.5,café\n1,b.wav,2.0,\n",
		"joined.csv":    strings.Replace(clean, "b.wav", "file_name,duration,text\nb.wav", 1),
		"quoted.tsv":    "\"file_name\"\t\"duration\"\t\"text\"\n\"a.wav\"\t\"1.5\"\t\"café\"\n\"b.wav\"\t2\t\"\"\n",
	} {
		rows, err := read(t, name, content, Columns{})
		require.NoError(t, err, name)
		assert.Equal(t, []row{{Path: "a.wav", Duration: 1.5, Text: "café"}, {Path: "b.wav", Duration: 2}}, rows, name)
	}
}

func TestABadRowIsNamed(t *testing.T) {
	const table, object = "path,duration,text\na.wav,1,\"two\nlines\"\n", `{"path":"a.wav"}` + "\n\n"
	for _, test := range [][2]string{
		{table + "b.wav,1,one, two\n", "a.csv:4: it has 4 fields, and the header has 3"},
		{table + "b.wav,1\n", "a.csv:4: it has 2 of the header's 3 fields"},
		{table + ",1,x\n", "a.csv:4: the path is empty"},
		{table + "b.wav,\"1,5\",x\n", `a.csv:4: the duration is "1,5"`},
		{table + "b.wav,NaN,x\n", `a.csv:4: the duration is "NaN"`},
		{table + "b.wav,-1,x\n", `a.csv:4: the duration is "-1"`},
		{table + "b.wav,1,caf\xe9\n", `a.csv:4: the text "caf\xe9" is not UTF-8`},
		{table + "b.wav,1,\"x\nc.wav,1,y\n", "a.csv:4: a quote is never closed"},
		{table + "b.wav,1,\"x\" y\n", "a.csv:4: text follows a closing quote"},
		{"path,start,end\na.wav,2,2\n", "a.csv:2: it ends at 2 s"},
		{"wav,duration,start,stop\na.wav,3,0,48000\n", "a.csv:2: the duration is 3, but it goes from 0 to 48000"},
		{"path,channel\na.wav,BBC\n", `a.csv:2: the channel is "BBC"`},
		{"path,start_ms\na.wav,500\n", `a.csv:1: "start_ms" may say where a clip starts`},
		{"path,text,Text\na.wav,x,y\n", `a.csv:1: two columns are called "text"`},
		{"a.wav;hello\nb.wav;there\n", `a.csv:1: no column has a usual name for the audio's path, such as path or file_name; add a header, or name one of ["a.wav" "hello"]`},
		{"path\ttext\tage\na.wav\t\"two\nlines\"\t30\n", "a.tsv:2: a quote seems to go on in the next line"},
		{"path,text\n", "a.csv lists no clips"},
		{"", "a.csv lists no clips"},
		{object + `{"path":"b.wav"`, "a.jsonl:3: it is not one whole JSON object"},
		{object + `[{"path":"b.wav"}]`, "a.jsonl:3: it is not a JSON object"},
		{object + `{"text":"x"}`, "a.jsonl:3: no column has a usual name"},
		{object + `{"path":["l.wav","r.wav"]}`, `a.jsonl:3: "path" is ["l.wav","r.wav"]`},
		{object + "{\"path\":\"\xe9\\n\"}", "a.jsonl:3: the path"},
	} {
		name, _, _ := strings.Cut(strings.Fields(test[1])[0], ":")
		_, err := read(t, name, test[0], Columns{})
		assert.ErrorContains(t, err, test[1])
	}
	for name, content := range map[string]string{"a.csv": table, "a.jsonl": object} {
		_, err := read(t, name, content, Columns{Class: "speaker"})
		assert.ErrorContains(t, err, `there is no column "speaker" for the class; there are ["path"`)
	}
	assert.ErrorContains(t, new(Columns).Set("speaker", "x"), "it can be for path, id,")
}

func TestKaldi(t *testing.T) {
	files := []string{"wav.scp", "r2 /my audio/b.wav\r\n\r\nr1\ta.wav\r\n", "text", "\uFEFFr1 ONE  TWO \nr2\n", "utt2spk", "r2 ann\nr1 bo\n"}
	m, err := ReadKaldi(save(t, files...), Columns{Class: "utt2spk"})
	require.NoError(t, err)
	assert.Equal(t, []row{{Path: "/my audio/b.wav", ID: "r2", Class: "ann"}, {Path: "a.wav", ID: "r1", Text: "ONE  TWO", Class: "bo"}}, rowsOf(m))

	files = append(files, "segments", "u1 r1 0.5 1.25\nu2 r2 0 -1 1\n", "text", "u1 A\nu2 B\n")
	m, err = ReadKaldi(save(t, files...), Columns{})
	require.NoError(t, err)
	assert.Equal(t, []row{
		{Path: "a.wav", ID: "u1", Text: "A", Offset: 0.5, End: 1.25},
		{Path: "/my audio/b.wav", ID: "u2", Text: "B", End: math.Inf(1), Channel: 2},
	}, rowsOf(m))

	for _, test := range [][2]string{
		{"r1 a.wav\nr2 sox b.sph -t wav - |\n", `wav.scp:2: "sox b.sph -t wav - |" is a piped command`},
		{"r1 a.ark:17\n", `wav.scp:1: "a.ark:17" is a place in a Kaldi archive`},
		{"r1 a.wav\nr2 b.wav\nr1 c.wav\n", `wav.scp:3: "r1" is on line 1 too`},
		{"r1\n", "wav.scp:1: the path is empty"},
		{"u1 r1 0\n", "segments:1: a segment is"},
		{"u1 r3 0 1\n", `segments:1: wav.scp has no recording "r3"`},
		{"u1 r1 0 1,5\n", `segments:1: the end is "1,5"`},
		{"u1 r1 0 1\nu2 r1 0 1\nu0 r1 0 1\n", `segments:3: "u0" has no line in`},
		{"u1 A\nu2 B\nu3 C\n", `text:3: "u3" has no line in`},
		{"u1 A\nu2 \xe9\n", "text:2: it is not UTF-8"},
	} {
		name, _, _ := strings.Cut(test[1], ":")
		_, err := ReadKaldi(save(t, append(files, name, test[0])...), Columns{})
		assert.ErrorContains(t, err, test[1])
	}
	_, err = ReadKaldi(save(t, files...), Columns{Path: "x"})
	assert.ErrorContains(t, err, "only the text and the class can be named")
}

func TestFindRoot(t *testing.T) {
	const list = "path\ngone.wav\na.wav\n"
	for audio, want := range map[string]string{
		"meta/a.wav": "meta", "meta/clips/a.wav": "meta/clips", "audio/a.wav": "audio", "a.wav": ".", "nowhere/a.wav": "meta",
	} {
		t.Chdir(save(t, "meta/list.csv", list, audio, ""))
		m, err := Read("meta/list.csv", Columns{})
		require.NoError(t, err)
		assert.Equal(t, filepath.FromSlash(want), m.FindRoot())
	}
}

func TestWhatLibrariesWriteIsReadBack(t *testing.T) {
	folder := t.TempDir()
	text := rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("ab/é\"',;|\\{}:\t\n ")), 0, 9, -1), strings.TrimSpace)
	rapid.Check(t, func(t *rapid.T) {
		var table, lines bytes.Buffer
		w := csv.NewWriter(&table)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;|")).Draw(t, "delimiter"), rapid.Bool().Draw(t, "crlf")
		records, want := [][]string{{"other", "path", "text"}}, []row{}
		some := rapid.SliceOfN(text, 1, 9).Draw(t, "texts")
		for i := range rapid.SampledFrom([]int{1, 9, blockRows, 2*blockRows + 1}).Draw(t, "rows") {
			r := row{Path: fmt.Sprint(some[i/7%len(some)], i), Text: some[i%len(some)]}
			records, want = append(records, []string{r.Text, r.Path, r.Text}), append(want, r)
			require.NoError(t, json.NewEncoder(&lines).Encode(map[string]any{"other": some, "path": r.Path, "text": r.Text}))
		}
		require.NoError(t, w.WriteAll(records))
		for name, content := range map[string][]byte{"a.csv": table.Bytes(), "a.jsonl": lines.Bytes()} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o666))
			m, err := Read(filepath.Join(folder, name), Columns{})
			require.NoError(t, err)
			require.Equal(t, want, rowsOf(m))
		}
	})
}

func checkRows(t *testing.T, m *Manifest, err error) {
	if err != nil {
		return
	}
	for _, r := range rowsOf(m) {
		require.NotEmpty(t, r.Path)
		require.True(t, r.Offset >= 0 && r.Duration >= 0 && (r.End == 0 || r.End > r.Offset && r.Duration == 0), r)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("path;start;end;text\r\na;1,5;2;\"x\"\"\ny\"\r\n")
	f.Add("path\tsentence\tlabel\na\t\"x\t1\n")
	f.Add(`{"audio_filepath":"a\u00e9","duration":1,"x":[{"y":"\""}],"channel":0}`)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"a.csv", "a.jsonl"} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666))
			m, err := Read(filepath.Join(folder, name), Columns{})
			checkRows(t, m, err)
		}
	})
}

func FuzzReadKaldi(f *testing.F) {
	f.Add("r a.wav\n", "u r 0 1 0\nv r 1 -1\n", "v x\nu y\n")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, audio, segments, text string) {
		for name, content := range map[string]string{kaldiAudio: audio, "segments": segments, "text": text} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666))
		}
		m, err := ReadKaldi(folder, Columns{})
		checkRows(t, m, err)
	})
}

func FuzzMembers(f *testing.F) {
	for _, seed := range []string{`{}`, `{"a":1,}`, `{ "a\"" : [1, {"b": "]"}] , "c":"d\\", "e":null }`, `{"a":"b"}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var m members
		var want map[string]json.RawMessage
		isObject, valid := m.split(text), json.Unmarshal(text, &want) == nil && want != nil
		if !valid && bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' }) || !utf8.Valid(text) {
			return
		}
		require.Equal(t, valid, isObject)
		if valid {
			got := map[string]json.RawMessage{}
			for i, key := range m.keys {
				got[string(unquote(key))] = m.values[i]
			}
			require.Equal(t, want, got)
		}
	})
}
