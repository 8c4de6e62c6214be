package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	textencoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/melspec-go/melspec/audiofile"
)

var (
	errNoTranscript = errors.New("no .trans.txt file in its folder has a line for it")
	errNoRecording  = fmt.Errorf("a transcript names it, but there is no audio: %w", fs.ErrNotExist)
)

// LibriSpeech lists the utterances below each root, which may be the corpus, a
// split such as train-clean-100, or any folder inside one. An utterance is a
// line "ID TEXT" of a *.trans.txt file, with ID.flac or other audio named ID in
// the same folder. They are in order of root, folder and ID.
//
// A line without audio, and audio without a line, are items that fail to load.
func LibriSpeech(roots ...string) (*Files, error) {
	f := new(Files)
	for _, root := range roots {
		before := len(f.files)
		if err := walk(root, f.addChapter); err != nil {
			return nil, fmt.Errorf("loader: %w", err)
		}
		if !slices.ContainsFunc(f.files[before:], func(f file) bool { return f.err == nil }) {
			return nil, fmt.Errorf("loader: %s has no audio with a line in a .trans.txt file beside it", root)
		}
	}
	return f, nil
}

func (f *Files) addChapter(folder string, names []string) error {
	texts, utterances := map[string]string{}, map[string]file{}
	for _, name := range names {
		path, extension := filepath.Join(folder, name), filepath.Ext(name)
		id := strings.TrimSuffix(name, extension)
		if strings.HasSuffix(name, ".trans.txt") {
			if err := readTranscript(texts, path); err != nil {
				return err
			}
		} else if _, seen := utterances[id]; audiofile.IsAudioName(name) && (!seen || extension == ".flac") {
			// A copy that was converted in place is the same utterance.
			utterances[id] = file{path: path, err: errNoTranscript}
		}
	}
	for id, text := range texts {
		if found, ok := utterances[id]; ok {
			utterances[id] = file{path: found.path, text: text}
		} else {
			utterances[id] = file{path: filepath.Join(folder, id+".flac"), err: errNoRecording}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(utterances)) {
		f.files = append(f.files, utterances[id])
	}
	return nil
}

func readTranscript(texts map[string]string, path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := parseTranscript(texts, content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// parseTranscript adds the text of each ID to texts.
func parseTranscript(texts map[string]string, content []byte) error {
	decoded, err := decodeText(content)
	for line := range strings.FieldsFuncSeq(decoded, func(c rune) bool { return c == '\n' || c == '\r' }) {
		id, text := strings.TrimSpace(line), ""
		if end := strings.IndexFunc(id, unicode.IsSpace); end >= 0 {
			id, text = id[:end], strings.TrimSpace(id[end:])
		}
		if earlier, ok := texts[id]; ok && earlier != text {
			return fmt.Errorf("%.60q has two different transcripts", id)
		}
		if id != "" {
			texts[id] = text
		}
	}
	return err
}

// decodeText reads UTF-8, or what a byte order mark announces.
func decodeText(content []byte) (string, error) {
	text, _, err := transform.Bytes(textencoding.BOMOverride(encoding.UTF8Validator), content)
	return string(text), err
}
