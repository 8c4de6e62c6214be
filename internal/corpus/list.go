package corpus

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/melspec-go/melspec/audiofile"
)

// A List holds the paths of clips, in little more than the bytes of their names.
type List struct {
	Folders []Folder
	clips   int
}

// A Folder is a run of clips in a List.
type Folder struct {
	// Path is relative, with slashes, and "." for the top.
	Path  string
	first int
	names string
	ends  []int
}

// Len returns the number of clips.
func (l *List) Len() int { return l.clips }

// Add appends clips of one folder.
func (l *List) Add(folder string, names ...string) {
	f := Folder{Path: folder, first: l.clips, names: strings.Join(names, ""), ends: make([]int, len(names))}
	end := 0
	for i, name := range names {
		end += len(name)
		f.ends[i] = end
	}
	l.Folders, l.clips = append(l.Folders, f), l.clips+len(names)
}

// At returns the place in Folders, and the name, of clip i.
func (l *List) At(i int) (folder int, name string) {
	folder = sort.Search(len(l.Folders), func(f int) bool { return l.Folders[f].first > i }) - 1
	f, start := &l.Folders[folder], 0
	if i -= f.first; i > 0 {
		start = f.ends[i-1]
	}
	return folder, f.names[start:f.ends[i]]
}

// Path returns the relative path of clip i, with slashes.
func (l *List) Path(i int) string {
	folder, name := l.At(i)
	return path.Join(l.Folders[folder].Path, name)
}

// Digest identifies the paths and their order.
func (l *List) Digest() string {
	h := sha256.New()
	for i := range l.clips {
		h.Write([]byte(l.Path(i) + "\x00"))
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

// ListAll returns the clips among files and folders, relative to the deepest
// folder that holds them all. Their order does not matter, and a clip that is
// named twice counts once. Files whose names are not those of audio are passed
// over, as a shell's "*" needs, unless there is nothing else. A missing path is
// a bad clip if it is named as audio and there is other input, and otherwise an
// error, lest a mistyped folder pass for one whose clips are gone.
func ListAll(paths []string) (root string, clips *List, err error) {
	const separator = string(filepath.Separator)
	// Ending in a separator, a folder sorts right before what it holds.
	full, missing := make([]string, len(paths)), 0
	for i, p := range paths {
		if _, err := os.Stat(p); errors.Is(err, fs.ErrNotExist) {
			if missing++; missing == len(paths) || !audiofile.IsAudioName(p) {
				return "", nil, err
			}
		}
		if p, err = filepath.Abs(p); err != nil {
			return "", nil, err
		}
		folder := p
		if !IsFolder(p) {
			folder = filepath.Dir(p)
		}
		for root = cmp.Or(root, folder); !isWithin(root, folder) && root != filepath.Dir(root); {
			root = filepath.Dir(root)
		}
		full[i] = strings.TrimSuffix(p, separator) + separator
	}
	slices.Sort(full)
	anyAudio := slices.ContainsFunc(paths, func(p string) bool { return audiofile.IsAudioName(p) || IsFolder(p) })
	clips, last := new(List), ""
	for _, p := range full {
		if last != "" && strings.HasPrefix(p, last) {
			continue
		}
		last = p
		relative, err := filepath.Rel(root, p)
		if err != nil {
			return "", nil, err
		}
		relative = filepath.ToSlash(relative)
		if info, statErr := os.Stat(filepath.Clean(p)); statErr == nil && info.IsDir() {
			err = Walk(root, relative, clips.Add)
		} else if statErr != nil || !anyAudio || audiofile.IsAudioName(relative) {
			clips.Add(path.Dir(relative), path.Base(relative))
		}
		if err != nil {
			return "", nil, err
		}
	}
	return shorten(root), clips, nil
}

func isWithin(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// shorten makes a path in the working directory relative, for messages.
func shorten(path string) string {
	if here, err := os.Getwd(); err == nil && isWithin(here, path) {
		path, _ = filepath.Rel(here, path)
	}
	return path
}

// Walk calls visit with the sorted names of the audio files in root/folder, if
// there are any, and then for each folder within, in sorted order. It follows
// links, and passes over what is hidden.
func Walk(root, folder string, visit func(folder string, names ...string)) error {
	return walk(root, folder, nil, visit)
}

func walk(root, folder string, above []fs.FileInfo, visit func(string, ...string)) error {
	dir := filepath.Join(root, filepath.FromSlash(folder))
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	if slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return nil // a link back up
	}
	clips, folders, err := readFolder(dir)
	if err != nil {
		return err
	}
	if len(clips) > 0 {
		visit(folder, clips...)
	}
	for _, name := range folders {
		if err := walk(root, path.Join(folder, name), append(above, info), visit); err != nil {
			return err
		}
	}
	return nil
}

func readFolder(dir string) (clips, folders []string, err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	for {
		entries, err := file.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			slices.Sort(clips)
			slices.Sort(folders)
			return clips, folders, nil
		} else if err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			switch name := entry.Name(); {
			case strings.HasPrefix(name, ".") || name == "lost+found":
			case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && IsFolder(filepath.Join(dir, name)):
				folders = append(folders, name)
			case audiofile.IsAudioName(name):
				clips = append(clips, name)
			}
		}
	}
}

// IsFolder reports whether path is a folder or a link to one.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
