package corpus

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/melspec-go/melspec/internal/atomicfile"
)

const (
	recordName = "melspec-job.json"
	// currentFormat is that of new folders. A record that states none has format 1.
	currentFormat = 2
	// SampleKey names the entry of a Record's "input" that is the [Sample] of a clip.
	// A job that does only some volumes cannot tell otherwise that the rest were
	// made from different audio under the same names. It is not a setting, and may change.
	SampleKey = "middle_clip"
)

// A Record says how a folder's output is made: "command", and whatever else
// decides its bytes. All the jobs that share the folder have the same one.
type Record map[string]any

func (r Record) format() int {
	stated, _ := r["format"].(float64)
	return max(int(stated), 1)
}

// readRecord returns nil if the folder has none.
func (j *Job) readRecord() (r Record, err error) {
	text, err := os.ReadFile(j.path(recordName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; %s", j.path(recordName), err, j.adviseClean())
	}
	return r, nil
}

func (j *Job) adviseClean() string {
	return "choose another folder, or first remove this one's output with: melspec clean " + j.Dir
}

// checkRecord refuses a folder that is not for this record. It returns the
// folder's own, if it has one, and sets the record's format to the folder's.
func (j *Job) checkRecord(record Record, patterns []string) (stored Record, err error) {
	// Jobs write the record first, so a file that is found before it is missed is no job's.
	var found []string
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(j.Dir), pattern) // only a malformed pattern fails
		found = append(found, names...)
	}
	record["format"] = currentFormat
	switch stored, err = j.readRecord(); {
	case err != nil:
		return nil, err
	case stored == nil && found != nil && !j.Overwrite:
		return nil, errInTheWay(j.path(found[0]))
	case stored == nil:
		return nil, nil
	case stored.format() > currentFormat:
		return nil, fmt.Errorf("%s was written by a later version of melspec", j.Dir)
	case stored["command"] != record["command"]:
		return nil, fmt.Errorf("%s holds the output of another command, %v; %s", j.Dir, stored["command"], j.adviseClean())
	}
	record["format"], j.ownsUnlogged = stored["format"], stored.format() == 1 && stored["command"] == "cuts"
	changes := differences("", asJSON(stored), asJSON(record))
	advice := j.adviseClean()
	if len(changes) == 1 && strings.HasPrefix(changes[0], "input."+SampleKey+" ") {
		if advice = "choose another folder, or give every job --overwrite"; j.Overwrite || j.Part.Count <= 1 {
			changes, j.newRecord = nil, record
		}
	}
	if changes != nil {
		return nil, fmt.Errorf("%s holds output of other settings or input (%s); %s", j.Dir, strings.Join(changes[:min(len(changes), 3)], "; "), advice)
	}
	return stored, nil
}

// writeRecord gives the folder its record. Of jobs that start together with
// different ones, the first wins and the others are refused.
func (j *Job) writeRecord(record Record, patterns []string) error {
	logs, err := logFiles(j.path(stateDir))
	if err != nil {
		return err
	}
	if stored, err := j.checkRecord(record, patterns); err != nil || stored != nil {
		return err
	}
	// A log that was there before the record, as after "rm out/*", tells of unknown settings.
	for _, path := range logs {
		if _, err := remove(path); err != nil {
			return err
		}
	}
	if err := j.writeJSON(recordName, record, renameUnlessTaken); err != nil {
		return err
	}
	_, err = j.checkRecord(record, nil)
	return err
}

// Save writes a value as JSON beside the output, unless it is there already. Any
// number of jobs may save the same one at once. It never replaces another, which
// could be the user's, or describe output that is there.
func (j *Job) Save(name string, value any) error {
	if text, err := os.ReadFile(j.path(name)); err == nil {
		if differences("", asJSON(json.RawMessage(text)), asJSON(value)) != nil {
			return fmt.Errorf("%s is not as this job would write it; move it away, or choose another folder", j.path(name))
		}
		return nil
	}
	if err := j.log.add(entry{name: name, stamp: noAudio}); err != nil {
		return err
	}
	return j.writeJSON(name, value, renameUnlessTaken)
}

func (j *Job) writeJSON(name string, value any, rename func(from, to string) error) error {
	draft := j.path(stateDir, rand.Text())
	defer os.Remove(draft)
	err := atomicfile.WriteSynced(draft, func(file *os.File) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
	if err != nil {
		return err
	}
	return rename(draft, j.path(name))
}

// renameUnlessTaken lets the first of several jobs win, where there are hard links.
func renameUnlessTaken(from, to string) error {
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return os.Rename(from, to)
}

// asJSON returns the maps, slices and scalars that a value is in JSON, or nil if it has no JSON form.
func asJSON(value any) (plain any) {
	text, _ := json.Marshal(value)
	_ = json.Unmarshal(text, &plain)
	return plain
}

// differences names what differs between two results of asJSON.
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
