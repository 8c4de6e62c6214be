package loader

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/melspec-go/melspec/audiofile"
)

// Files is a [TimedDataset] of audio files, from [LibriSpeech] or [ClassFolders].
type Files struct {
	files   []file
	classes []string
}

type file struct {
	path, text string
	class      int32 // if the Files has classes
	// err is what the listing found wrong with this item.
	err error
}

// ClassFolders lists root/CLASS/CLIP, with clips at any depth below their
// class. An item's one label is the place of its class in [Files.Classes], and
// its text is the class's name. Hidden names, files that are not named as audio
// and folders without a clip are passed over, and links are followed.
func ClassFolders(root string) (*Files, error) {
	f := new(Files)
	err := walk(root, func(folder string, names []string) error {
		below, err := filepath.Rel(root, folder)
		if err != nil || below == "." {
			return err
		}
		class, _, _ := strings.Cut(below, string(filepath.Separator))
		for _, name := range names {
			if !audiofile.IsAudioName(name) {
				continue
			}
			if len(f.classes) == 0 || f.classes[len(f.classes)-1] != class {
				f.classes = append(f.classes, class)
			}
			f.files = append(f.files, file{path: filepath.Join(folder, name), text: class, class: int32(len(f.classes) - 1)})
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("loader: %w", err)
	}
	if len(f.files) == 0 {
		return nil, fmt.Errorf("loader: %s has no audio files in folders named for their class", root)
	}
	return f, nil
}

// Classes returns the names of the classes, sorted by their bytes, or nil for transcribed speech.
func (f *Files) Classes() []string { return slices.Clone(f.classes) }

// Len returns the number of files.
func (f *Files) Len() int { return len(f.files) }

// Name returns the path of file i.
func (f *Files) Name(i int) string { return f.files[i].path }

// Load decodes file i.
func (f *Files) Load(_ context.Context, dst *Item, i int) error {
	file := &f.files[i]
	if file.err != nil {
		return file.err
	}
	dst.Text, dst.Labels = file.text, dst.Labels[:0]
	if f.classes != nil {
		dst.Labels = append(dst.Labels, file.class)
	}
	return audiofile.LoadInto(&dst.Audio, file.path)
}

// Duration reads the header of file i.
func (f *Files) Duration(i int) (time.Duration, error) {
	if err := f.files[i].err; err != nil {
		return 0, err
	}
	info, err := audiofile.Stat(f.files[i].path)
	if err != nil {
		return 0, err
	}
	return playingTime(info), nil
}

func playingTime(info audiofile.Info) time.Duration {
	return seconds(float64(info.Length) / float64(info.SampleRate))
}

// walk calls visit with the files of each folder, all in sorted order. Corpora
// are often put together from links, so it follows those, but not round a loop.
func walk(root string, visit func(folder string, names []string) error) error {
	return walkBelow(nil, root, visit)
}

func walkBelow(parents []fs.FileInfo, folder string, visit func(string, []string) error) error {
	info, err := os.Stat(folder)
	if err != nil || slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }) {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var names, folders []string
	for _, entry := range entries {
		kind := entry.Type()
		if kind&fs.ModeSymlink != 0 {
			kind = 0 // a broken link counts as a file, and fails when it is read
			if target, err := os.Stat(filepath.Join(folder, entry.Name())); err == nil {
				kind = target.Mode().Type()
			}
		}
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case kind.IsDir():
			folders = append(folders, filepath.Join(folder, entry.Name()))
		case kind.IsRegular():
			names = append(names, entry.Name())
		}
	}
	err = visit(folder, names)
	for i := 0; err == nil && i < len(folders); i++ {
		err = walkBelow(append(parents, info), folders[i], visit)
	}
	return err
}
