package main

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec/internal/audiodir"
	"github.com/melspec-go/melspec/internal/corpus"
	"github.com/melspec-go/melspec/internal/settings"
)

type extractCommand struct {
	*job
	part               *excerpt
	add, keepExtension bool
}

func setUpExtract(flags *pflag.FlagSet) func(console, []string) error {
	x := &extractCommand{job: newJob(flags, "the .npy file to write or, for several inputs, the folder (`path`)", "librosa")}
	x.part = newExcerpt(flags)
	flags.Func("layout", "the `order` of the axes: time-major or mel-major (default: as the preset's reference)", x.front.SetLayout)
	flags.BoolVar(&x.keepExtension, "keep-extension", false, "in a folder, name the output of a.wav a.wav.npy, not a.npy")
	flags.BoolVar(&x.add, "add", false, "add to a folder that holds the output of other clips")
	return x.start
}

func (x *extractCommand) start(c console, args []string) error {
	if len(args) == 0 || slices.Contains(args, "") || x.Dir == "" {
		return usagef("extract takes one or more inputs, and the output after -o")
	}
	if err := x.part.check(); err != nil {
		return err
	}
	if len(args) > 1 || audiodir.IsFolder(args[0]) || x.Dir != "-" && audiodir.IsFolder(x.Dir) || os.IsPathSeparator(x.Dir[len(x.Dir)-1]) {
		return x.mirror(c, args)
	}
	if x.Part.Count > 0 || x.add || x.keepExtension {
		return usagef("--shard, --add and --keep-extension need a folder as the output")
	}
	if err := checkExtension(x.Dir, ".npy"); err != nil {
		return err
	}
	if err := x.front.prepare(c); err != nil {
		return err
	}
	return x.front.convert(x.Dir, args[0], *x.part, func(out *os.File, in input) error {
		return new(arrayWorker).write(out, in.processor, in.clip(), x.front.MelMajor())
	})
}

func (x *extractCommand) mirror(c console, args []string) error {
	if slices.Contains(args, "-") {
		return usagef("standard input must be the only input, with a file as the output")
	}
	if strings.HasSuffix(x.Dir, ".npy") && !audiodir.IsFolder(x.Dir) {
		return usagef("several inputs need a folder as the output, not %s", x.Dir)
	}
	if err := x.begin(c); err != nil {
		return err
	}
	root, clips, err := audiodir.ListAll(args)
	if err != nil {
		return err
	}
	if clips.Len() == 0 {
		return fmt.Errorf("there are no audio files in %s", strings.Join(args, ", "))
	}
	workers, melMajor := make([]arrayWorker, corpus.Workers()), x.front.MelMajor()
	m := corpus.Mirror{Clips: clips.Len(), Add: x.add, IsWhole: isWholeArray}
	m.Audio = func(i int) string { return filepath.Join(root, clips.Path(i)) }
	m.Name = func(i int) string {
		name := clips.Path(i)
		if !x.keepExtension {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
		return name + ".npy"
	}
	m.Make = func(worker, i int, dst *os.File) error {
		in, err := x.front.open(m.Audio(i), *x.part)
		if err != nil {
			return err
		}
		defer in.Close()
		return blame(m.Audio(i), workers[worker].write(dst, in.processor, in.clip(), melMajor))
	}
	if err := m.Prepare(); err != nil {
		return fmt.Errorf("%w; --keep-extension tells different files apart", err)
	}
	record := corpus.Record{
		"command": "extract", "layout": settings.LayoutName(melMajor), "keep_extension": x.keepExtension,
		"offset": x.part.offset, "duration": x.part.duration,
	}
	return x.run(record, nil, x.Part.Share(clips.Len()), func() error { return m.Write(&x.Job) })
}
