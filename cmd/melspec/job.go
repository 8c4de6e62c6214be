package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/corpus"
)

// A job is the run of a command on a whole corpus.
type job struct {
	corpus.Job
	front   *frontEnd
	console console
	started time.Time
}

const configPattern = "melspec-config*.json"

func newJob(flags *pflag.FlagSet, outputUsage, defaultPreset string) *job {
	j := new(job)
	flags.StringVarP(&j.Dir, "output", "o", "", outputUsage)
	flags.Func("shard", "do only part `I/N` of a corpus, where I counts from 0", j.Part.Set)
	flags.BoolVar(&j.Overwrite, "overwrite", false, "replace a folder's output of other settings or input")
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
	j.console, j.started = c, time.Now()
	j.Progress = corpus.NewProgress(c.err, report)
	c.err = j.Progress
	return j.front.prepare(c)
}

// run claims the folder, does the work on so many clips, and sums it up. The
// record and the patterns for the outputs need not cover the Config.
func (j *job) run(record corpus.Record, outputs []string, clips int, work func() error) error {
	if record["config"] == nil {
		config, err := j.front.record()
		if err != nil {
			return err
		}
		record["config"] = config
	}
	if err := j.Claim(record, append(outputs, configPattern)...); err != nil {
		return err
	}
	if err := j.front.saveConfigs(j.saveConfig); err != nil {
		return err
	}
	if isTerminal(j.console.err) {
		j.Show(clips)
	}
	err := cmp.Or(work(), j.Wait())
	t := j.Hide()
	if err != nil {
		return err
	}
	summary := fmt.Sprintf("%s: wrote %s in %.1f s", j.Dir, plural(t.Made, "clip"), time.Since(j.started).Seconds())
	if t.Kept > 0 {
		summary += fmt.Sprintf("; %d done before", t.Kept)
	}
	fmt.Fprintln(j.console.out, summary)
	if t.Failed > 0 {
		return corpus.Bad(fmt.Errorf("left out %d of %s, for the errors above", t.Failed, plural(clips, "clip")))
	}
	return nil
}

func (j *job) saveConfig(c melspec.Config) error {
	rate := ""
	if j.front.FollowsAudio() {
		rate = fmt.Sprintf("-%d", c.SampleRate)
	}
	return j.Save(strings.Replace(configPattern, "*", rate, 1), c)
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
