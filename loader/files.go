package loader

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/internal/corpus"
)

// Files is a [TimedDataset] of audio files, from [LibriSpeech] or [ClassFolders].
// Both follow links, and pass over hidden names, files that are not named as
// audio, and folders without audio.
type Files struct {
	list corpus.List
	// For classes: their names, and the class of each folder.
	classes []string
	classOf []int32
	// For speech: each item's transcript, and what the listing found wrong.
	texts  []string
	faults map[int]error
}

// ClassFolders lists root/CLASS/CLIP, with clips at any depth below their
// class. An item's one label is the place of its class in [Files.Classes], and
// its text is the class's name.
func ClassFolders(root string) (*Files, error) {
	f := new(Files)
	err := corpus.Walk(root, ".", func(folder string, names ...string) {
		class, _, _ := strings.Cut(folder, "/")
		if class == "." {
			return
		}
		if len(f.classes) == 0 || f.classes[len(f.classes)-1] != class {
			f.classes = append(f.classes, class)
		}
		f.classOf = append(f.classOf, int32(len(f.classes)-1))
		f.list.Add(filepath.Join(root, folder), names...)
	})
	if err != nil {
		return nil, fmt.Errorf("loader: %w", err)
	}
	if f.Len() == 0 {
		return nil, fmt.Errorf("loader: %s has no audio files in folders named for their class", root)
	}
	return f, nil
}

// Classes returns the names of the classes, sorted by their bytes, or nil for transcribed speech.
func (f *Files) Classes() []string { return slices.Clone(f.classes) }

// Len returns the number of files.
func (f *Files) Len() int { return f.list.Len() }

// Name returns the path of file i.
func (f *Files) Name(i int) string {
	folder, name := f.list.At(i)
	return filepath.Clean(f.list.Folders[folder].Path + string(filepath.Separator) + name)
}

// Load decodes file i.
func (f *Files) Load(_ context.Context, dst *Item, i int) error {
	if err := f.faults[i]; err != nil {
		return err
	}
	if f.classes == nil {
		dst.Labels, dst.Text = dst.Labels[:0], f.texts[i]
	} else {
		folder, _ := f.list.At(i)
		class := f.classOf[folder]
		dst.Labels, dst.Text = append(dst.Labels[:0], class), f.classes[class]
	}
	return audiofile.LoadInto(&dst.Audio, f.Name(i))
}

// Duration reads the header of file i.
func (f *Files) Duration(i int) (time.Duration, error) {
	if err := f.faults[i]; err != nil {
		return 0, err
	}
	info, err := audiofile.Stat(f.Name(i))
	if err != nil {
		return 0, err
	}
	return playingTime(info), nil
}

func playingTime(info audiofile.Info) time.Duration {
	return seconds(float64(info.Length) / float64(info.SampleRate))
}
