package audiodir

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

// Classes is the clips of a folder that has a folder for each class.
type Classes struct {
	List
	// Names is sorted by bytes, which for UTF-8 is as Python sorts.
	Names []string
	// Loose holds the audio files beside the classes' folders, which are no clips.
	Loose []string

	ofFolder []int32
}

// ListClasses lists root/CLASS/CLIP, with clips at any depth below their class.
// A folder without audio is no class.
func ListClasses(root string) (*Classes, error) {
	c, direct := new(Classes), false
	passedOver, err := Walk(root, func(folder string, names ...string) {
		class, _, nested := strings.Cut(folder, "/")
		if class == "." {
			c.Loose = names
			return
		}
		if len(c.Names) == 0 || c.Names[len(c.Names)-1] != class {
			c.Names = append(c.Names, class)
		}
		c.ofFolder, direct = append(c.ofFolder, int32(len(c.Names)-1)), direct || !nested
		c.Add(folder, names...)
	})
	c.PassedOver = passedOver
	switch {
	case err != nil:
		return nil, err
	case len(c.Names) == 0:
		return nil, fmt.Errorf("%s has no audio files in folders named for their class", root)
	case len(c.Names) == 1 && !direct: // as from giving en for en/clips
		return nil, fmt.Errorf("every clip in %s would have the class %q; if the classes are the folders in %s, give that",
			root, c.Names[0], filepath.Join(root, c.Names[0]))
	}
	return c, nil
}

// Of returns the class of clip i, and its path within the class's folder, with slashes.
func (c *Classes) Of(i int) (class int, name string) {
	folder, name := c.At(i)
	_, below, _ := strings.Cut(c.Folders[folder].Path, "/")
	return int(c.ofFolder[folder]), path.Join(below, name)
}
