package corpus

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/melspec-go/melspec/internal/atomicfile"
)

const recordName = "melspec-job.json"

// A Record says how a folder's output is made: "command", and whatever else
// decides its bytes. All the jobs that share the folder have the same one.
type Record map[string]any

// Claim makes the folder that of the record, unless it holds other output.
// outputs has patterns for the files that the command writes, which Overwrite
// removes if the record differs.
func (j *Job) Claim(record Record, outputs ...string) error {
	text, err := marshal(record)
	if err != nil {
		return err
	}
	// Jobs write the record first, so looking in this order cannot race with them.
	var found string
	for found = range j.find(outputs...) {
		break
	}
	old, err := os.ReadFile(j.path(recordName))
	var conflict error
	switch {
	case err == nil:
		conflict = j.compare(old, text)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case found != "":
		conflict = fmt.Errorf("%s exists, and there is no %s to say how it was made", j.path(found), recordName)
	}
	if conflict != nil {
		if !j.Overwrite || errors.Is(conflict, errOtherCommand) {
			return advise(conflict)
		}
		if j.Part.Count > 1 { // one job would remove another's work
			return fmt.Errorf("%w; jobs with --shard cannot replace it, so empty the folder first", conflict)
		}
		if err := j.clear(outputs); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(j.path(stateDir), 0o777); err != nil {
		return err
	}
	if old != nil && conflict == nil {
		return nil
	}
	if err := j.publish(recordName, text, renameUnlessTaken); err != nil {
		return err
	}
	if old, err = os.ReadFile(j.path(recordName)); err != nil {
		return err
	}
	return advise(j.compare(old, text))
}

var errOtherCommand = errors.New("the output of another command")

func advise(conflict error) error {
	switch {
	case conflict == nil:
		return nil
	case errors.Is(conflict, errOtherCommand):
		return fmt.Errorf("%w; choose another folder", conflict)
	}
	return fmt.Errorf("%w; choose another folder, or replace it with --overwrite", conflict)
}

func (j *Job) compare(oldText, newText []byte) error {
	var before, now map[string]any
	if err := cmp.Or(json.Unmarshal(oldText, &before), json.Unmarshal(newText, &now)); err != nil {
		return fmt.Errorf("%s is damaged: %w", j.path(recordName), err)
	}
	if before["command"] != now["command"] {
		return fmt.Errorf("%s holds %w, %v", j.Dir, errOtherCommand, before["command"])
	}
	if changes := differences("", before, now); changes != nil {
		return fmt.Errorf("%s holds output of other settings or input (%s)", j.Dir, strings.Join(changes[:min(len(changes), 3)], "; "))
	}
	return nil
}

// differences names what differs between two JSON values.
func differences(name string, before, now any) (changes []string) {
	a, isObject := before.(map[string]any)
	b, bothAre := now.(map[string]any)
	if !isObject || !bothAre {
		if reflect.DeepEqual(before, now) {
			return nil
		}
		x, _ := json.Marshal(before)
		y, _ := json.Marshal(now)
		return []string{fmt.Sprintf("%s was %.60s and is now %.60s", name, x, y)}
	}
	all := maps.Clone(a)
	maps.Copy(all, b)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		changes = append(changes, differences(strings.TrimPrefix(name+"."+key, "."), a[key], b[key])...)
	}
	return changes
}

// find returns the files that match. It reads one folder at a time, for there may be millions.
func (j *Job) find(patterns ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		top := os.DirFS(j.Dir)
		for _, pattern := range patterns {
			folders, _ := fs.Glob(top, path.Dir(pattern)) // only a malformed pattern fails
			for _, folder := range folders {
				entries, _ := fs.ReadDir(top, folder)
				for _, entry := range entries {
					if matches, _ := path.Match(path.Base(pattern), entry.Name()); matches && !yield(path.Join(folder, entry.Name())) {
						return
					}
				}
			}
		}
	}
}

// clear removes the record last, so that a job which is killed clears again.
func (j *Job) clear(outputs []string) error {
	patterns := slices.Clone(outputs)
	for _, pattern := range outputs {
		patterns = append(patterns, path.Join(path.Dir(pattern), atomicfile.Partial(path.Base(pattern))))
	}
	for name := range j.find(patterns...) {
		if err := j.remove(name); err != nil {
			return err
		}
	}
	if err := j.readLedgers(func(_ int, name string, _ stamp) error { return j.remove(name) }); err != nil {
		return err
	}
	if err := os.RemoveAll(j.path(stateDir)); err != nil {
		return err
	}
	return j.remove(recordName)
}

func (j *Job) remove(name string) error {
	if err := os.Remove(j.path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Save writes a value as JSON beside the output. Any number of jobs may save
// the same one at once.
func (j *Job) Save(name string, value any) error {
	text, err := marshal(value)
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(j.path(name)); bytes.Equal(old, text) {
		return nil
	}
	return j.publish(name, text, os.Rename)
}

func (j *Job) publish(name string, text []byte, rename func(from, to string) error) error {
	draft, err := os.Create(j.path(stateDir, rand.Text()))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	// A record that a crash left empty would disown all the output.
	_, err = draft.Write(text)
	if err := cmp.Or(err, atomicfile.Sync(draft), draft.Close()); err != nil {
		return err
	}
	return rename(draft.Name(), j.path(name))
}

// renameUnlessTaken lets the first of several jobs win, where there are hard links.
func renameUnlessTaken(from, to string) error {
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(from, to)
}

// IsOutput reports whether Claim could remove the file at path.
func (j *Job) IsOutput(path string, outputs ...string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return SameFile(filepath.Dir(path), j.Dir) && slices.ContainsFunc(outputs, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, filepath.Base(path))
		return matches
	})
}

// SameFile reports whether two paths lead to one file.
func SameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
