package audiodir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/melspec-go/melspec/audiofile"
)

// ListAll returns the clips among files and folders, relative to the deepest
// folder that holds them all. Their order does not matter, and a clip that is
// named twice counts once. Files whose names are not those of audio are passed
// over, as a shell's "*" needs, unless there is nothing else. A missing path is
// a bad clip if it is named as audio and there is other input, and otherwise an
// error, so that a mistyped folder is not taken for one whose clips are gone.
func ListAll(paths []string) (root string, clips *List, err error) {
	const separator = string(filepath.Separator)
	// Ending in a separator, a folder sorts right before what it holds.
	full, missing := make([]string, len(paths)), 0
	var folders []string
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
		if IsFolder(p) {
			folders = append(folders, p)
		} else {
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
	w := newWalker(root, folders, clips.Add)
	clips.PassedOver = w.passedOver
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
			err = w.start(relative)
		} else if statErr != nil || !anyAudio || audiofile.IsAudioName(relative) {
			clips.Add(path.Dir(relative), path.Base(relative))
		} else {
			w.passOver(relative)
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
