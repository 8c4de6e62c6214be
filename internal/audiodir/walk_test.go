package audiodir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func putEmpty(t *testing.T, paths ...string) {
	for _, path := range paths {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, nil, 0o666))
	}
}

func link(t *testing.T, name, target string) {
	if err := os.Symlink(filepath.FromSlash(target), name); err != nil {
		t.Skip("this system has no links:", err)
	}
}

func listed(t *testing.T, arguments ...string) (paths []string) {
	_, clips, err := ListAll(arguments)
	require.NoError(t, err)
	for i := range clips.Len() {
		paths = append(paths, clips.Path(i))
	}
	return paths
}

func TestFoldersThatLinkToEachOtherListAClipOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	words := []string{"a", "b", "c", "d"}
	for _, word := range words {
		putEmpty(t, "in/"+word+"/x.wav")
		for _, other := range words {
			link(t, "in/"+word+"/to-"+other, "../"+other)
		}
	}
	want := []string{"a/x.wav", "b/x.wav", "c/x.wav", "d/x.wav"}
	assert.Equal(t, want, listed(t, "in"))
	assert.Equal(t, want, listed(t, "in/d", "in/c", "in/b", "in/a"))
	assert.Equal(t, []string{"x.wav", "to-b/x.wav", "to-b/to-c/x.wav", "to-b/to-c/to-d/x.wav"}, listed(t, "in/a"))
}

func TestLinksReachWhatNoNameDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	putEmpty(t, "in/.store/a.wav", "in/own/b.wav", "outside/c.wav")
	for name, target := range map[string]string{"in/alias": "own", "in/hidden": ".store", "in/one": "../outside", "in/two": "../outside", "in/up": ".."} {
		link(t, name, target)
	}
	assert.Equal(t, []string{"hidden/a.wav", "one/c.wav", "own/b.wav"}, listed(t, "in"))
}

func TestFilesPassedOverAreCounted(t *testing.T) {
	t.Chdir(t.TempDir())
	putEmpty(t, "in/w/a.wav", "in/w/a.txt", "in/w/b.TXT", "in/README", "in/.DS_Store", "in/.git/config", "notes.md")
	_, clips, err := ListAll([]string{"in", "notes.md"})
	require.NoError(t, err)
	assert.Equal(t, map[string]int{".txt": 2, "": 1, ".md": 1}, clips.PassedOver)
	classes, err := ListClasses("in")
	require.NoError(t, err)
	assert.Equal(t, map[string]int{".txt": 2, "": 1}, classes.PassedOver)
}
