package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/internal/corpus"
	"github.com/melspec-go/melspec/internal/progress"
)

// A job is the run of a command on a whole corpus.
type job struct {
	corpus.Job
	front   *frontEnd
	read    *audiofile.Options
	console console
	started time.Time
	// passedOver counts the input's files that are not named as audio, by extension.
	passedOver map[string]int
}

func newJob(flags *pflag.FlagSet, outputUsage, defaultPreset string) *job {
	j := new(job)
	flags.StringVarP(&j.Dir, "output", "o", "", outputUsage)
	flags.Func("shard", "do only part `I/N` of a corpus, where I counts from 0", j.Part.Set)
	flags.BoolVar(&j.Overwrite, "overwrite", false, "in a folder, replace output whose audio has changed, and other files that have an output's name")
	flags.BoolVar(&j.Prune, "prune", false, "in a folder, remove the output of clips that the input no longer has")
	j.read = newReadOptions(flags)
	j.front = newFrontEnd(flags, defaultPreset)
	return j
}

// begin comes before the input is listed.
func (j *job) begin(c console) error {
	if j.Dir == "" || j.Dir == "-" {
		return usagef("name the output folder after -o")
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20) // the heap is a few large buffers, and quick to trace
	}
	j.console, j.started, j.Meter = c, time.Now(), progress.New(c.err)
	j.Report = func(err error) { report(j.Meter, err) }
	c.err, j.front.Format1 = j.Meter, j.IsFormat1()
	return j.front.prepare(c)
}

// run opens the folder, does the work on so many clips, and sums it up. The
// record and the patterns, which are for [corpus.Job.Open], need not cover the Config.
func (j *job) run(record corpus.Record, patterns []string, clips int, work func() error) (err error) {
	if record["config"] == nil {
		if record["config"], err = j.front.record(); err != nil {
			return err
		}
	}
	if err = j.Open(record, append(patterns, configName)...); err == nil {
		err = j.front.saveConfigs(j.saveConfig)
	}
	if err == nil {
		if isTerminal(j.console.err) {
			j.Meter.Show(clips)
		}
		err = work()
	}
	err = j.Close(err)
	tally := j.Meter.Hide()
	if err != nil {
		return err
	}
	j.summarize(tally)
	if tally.Failed > 0 {
		return corpus.Bad(fmt.Errorf("left out %d of %s, for the errors above", tally.Failed, plural(clips, "clip")))
	}
	return nil
}

func (j *job) summarize(t progress.Tally) {
	summary := fmt.Sprintf("%s: wrote %s in %.1f s", j.Dir, plural(t.Made, "clip"), time.Since(j.started).Seconds())
	if t.Kept > 0 {
		summary += fmt.Sprintf("; %d done before", t.Kept)
	}
	if t.Mended > 0 {
		summary += "; mended " + plural(t.Mended, "damaged clip")
	}
	if j.Prune {
		summary += "; removed the output of " + plural(t.Removed, "clip")
	}
	if len(j.passedOver) > 0 {
		summary += "; " + describePassedOver(j.passedOver)
	}
	fmt.Fprintln(j.console.out, summary)
	if j.front.Format1 {
		fmt.Fprintf(j.console.out, "%s: begun by melspec 0.1, so it keeps that version's presets and padding\n", j.Dir)
	}
}

// describePassedOver names the commonest extensions, so that a user sees if one is audio's after all.
func describePassedOver(byExtension map[string]int) string {
	const named = 4
	extensions := slices.SortedFunc(maps.Keys(byExtension), func(a, b string) int {
		return cmp.Or(byExtension[b]-byExtension[a], strings.Compare(a, b))
	})
	total, counts := 0, []string{}
	for i, extension := range extensions {
		if total += byExtension[extension]; i < named {
			counts = append(counts, fmt.Sprintf("%d %s", byExtension[extension], cmp.Or(extension, "with no extension")))
		} else if i == named {
			counts = append(counts, "…")
		}
	}
	return fmt.Sprintf("passed over %s not named as audio (%s)", plural(total, "file"), strings.Join(counts, ", "))
}

const configName = "melspec-config.json"

func (j *job) saveConfig(c melspec.Config) error {
	name := configName
	if j.front.FollowsAudio() {
		name = fmt.Sprintf("melspec-config-%d.json", c.SampleRate)
	}
	return j.Save(name, c)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
