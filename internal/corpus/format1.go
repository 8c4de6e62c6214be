package corpus

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
)

// The first release kept its state in files of two kinds, which are read as the
// start of the log and never changed. The lines of a job's ledger are entries as
// they stand. Each line of a volume's journal is a checkpoint.

// IsFormat1 reports whether the folder was begun by the first release.
func (j *Job) IsFormat1() bool {
	record, _ := j.readRecord() // Open reports the error
	return record != nil && record.format() == 1
}

func isFormat1Log(name string) bool {
	return strings.HasSuffix(name, ".ledger") || strings.HasSuffix(name, ".journal")
}

// parserFor returns what reads the lines of the log's file with this name.
func parserFor(file string) func(line string) (entry, bool) {
	name, isJournal := strings.CutSuffix(file, ".journal")
	if !isJournal {
		return parseEntry
	}
	return func(line string) (entry, bool) {
		var old struct {
			checkpoint
			Stamp stamp `json:"stamp"`
		}
		err := json.Unmarshal([]byte(line), &old)
		point := &old.checkpoint
		point.stamp, point.Names = old.Stamp, []string{name}
		if len(point.Sizes) == 2 {
			point.Names = []string{strings.NewReplacer("cuts", "feats", ".jsonl.gz", ".lca").Replace(name), name}
		}
		return entry{old.Stamp, name, point}, err == nil && point.isValid()
	}
}

var format1Config = regexp.MustCompile(`^melspec-config(-[0-9]+)?\.json$`)

// format1Descriptions returns the JSON files that format 1 wrote and did not log.
func (j *Job) format1Descriptions(record Record) (names []string) {
	if record == nil || record.format() != 1 {
		return nil
	}
	entries, _ := os.ReadDir(j.Dir)
	for _, e := range entries {
		if format1Config.MatchString(e.Name()) || e.Name() == "words.json" && record["command"] == "shards" {
			names = append(names, e.Name())
		}
	}
	return names
}
