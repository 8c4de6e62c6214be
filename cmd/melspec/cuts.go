package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/corpus"
	"github.com/melspec-go/melspec/internal/parallel"
	"github.com/melspec-go/melspec/lhotse"
)

type cutsCommand struct {
	*job
	storage string
	// storagePath is the archive or the folder, as the manifest names it.
	storagePath string
	kinds       map[int]lhotse.Features // by the recording's rate; only what a Config decides
	workers     []cutWorker

	manifest *gzip.Writer
	inMember bool
	line     []byte
}

type cutWorker struct {
	array  arrayWriter
	audio  lhotse.AudioReader
	chunks lhotse.ChunkWriter
}

// A pendingCut is a line on its way from one manifest to the other.
type pendingCut struct {
	line  lhotse.Line
	cut   *lhotse.Cut
	name  string // for messages
	sizes lhotse.ChunkSizes
}

func setUpCuts(flags *pflag.FlagSet) action {
	x := &cutsCommand{job: newJob(flags, "the `folder` to write to", "lhotse")}
	x.front.ownRate = true
	flags.Lookup("sr").Usage = "resample to this rate in `Hz` (default: the recordings' own)"
	flags.StringVar(&x.storage, "storage", lhotse.LilcomChunky, "the `kind`: lilcom_chunky, which is lossy (to 1/64), or numpy_files, which is exact")
	return x.start
}

func (x *cutsCommand) start(ctx context.Context, c console, args []string) error {
	if len(args) != 1 {
		return usagef("cuts takes one manifest, and the output folder after -o")
	}
	if x.storage != lhotse.LilcomChunky && x.storage != lhotse.NumpyFiles {
		return usagef("--storage is %q; it must be %s or %s", x.storage, lhotse.LilcomChunky, lhotse.NumpyFiles)
	}
	if err := x.begin(c); err != nil {
		return err
	}
	if !utf8.ValidString(x.Dir) {
		return fmt.Errorf("the manifest cannot name the folder %q, because JSON holds only UTF-8; choose another", x.Dir)
	}
	names := x.volumeNames()
	manifest := names[len(names)-1]
	if corpus.SameFile(args[0], filepath.Join(x.Dir, manifest)) {
		return fmt.Errorf("%s has the name of an output in %s; choose another folder", args[0], x.Dir)
	}
	// The first release took what is now refused, and its folders must still resume.
	found, err := surveyCuts(ctx, args[0], x.IsFormat1())
	if err != nil {
		return err
	}
	configs, err := x.describeRates(found)
	if err != nil {
		return err
	}
	record := corpus.Record{
		"command": "cuts", "storage": x.storage, "folder": filepath.Clean(x.Dir), "jobs": x.Part.Count,
		"config": configs,
		"input":  corpus.Record{"cuts": found.cuts, "lines": found.digest},
	}
	// The first release resampled without saying so in the recordings' entries.
	// Work that it left unfinished is done again, but finished work is the user's to give up.
	mayHaveOldEntries := x.IsFormat1() && slices.ContainsFunc(found.rates, x.resamples)
	if _, err := os.Lstat(filepath.Join(x.Dir, manifest)); mayHaveOldEntries && err != nil {
		x.Overwrite = true
	}
	from, to := x.Part.Range(found.cuts)
	err = x.run(record, names, to-from, func() error {
		return x.write(ctx, names, corpus.Slice(lhotse.ReadLines(args[0]), from, to))
	})
	if err != nil && mayHaveOldEntries && !x.Overwrite {
		return fmt.Errorf("%w; if melspec 0.1 finished this folder, its manifest gives the recordings' rates before resampling, and --overwrite makes it again", err)
	}
	if err == nil || corpus.IsBad(err) {
		accuracy := map[string]string{lhotse.LilcomChunky: "lossy, to 1/64", lhotse.NumpyFiles: "exact"}[x.storage]
		fmt.Fprintf(c.out, "%s: features in %s as %s (%s)\n", filepath.Join(x.Dir, manifest), x.storagePath, x.storage, accuracy)
	}
	return err
}

// volumeNames returns the names of the job's archive, if it has one, and manifest.
func (x *cutsCommand) volumeNames() []string {
	suffix := ""
	if x.Part.Count > 0 {
		suffix = fmt.Sprintf("-%d", x.Part.Index)
	}
	manifest := "cuts" + suffix + ".jsonl.gz"
	if x.storage == lhotse.NumpyFiles {
		return []string{manifest}
	}
	return []string{"feats" + suffix + ".lca", manifest}
}

func (x *cutsCommand) write(ctx context.Context, names []string, lines iter.Seq2[lhotse.Line, error]) (err error) {
	v := corpus.Volume[*pendingCut]{Names: names, Source: x.source, Append: x.append, Flush: x.flush}
	v.Make = func(worker int, p *pendingCut, dst *corpus.Result) error {
		return x.store(ctx, &x.workers[worker], p, dst)
	}
	x.storagePath = filepath.Join(x.Dir, names[0])
	if x.storage == lhotse.NumpyFiles {
		x.storagePath, v.ArrayName = filepath.Join(x.Dir, arrayFolder), (*pendingCut).arrayName
	}
	v.Clips = func(yield func(*pendingCut, error) bool) {
		for line, err := range lines {
			if !yield(&pendingCut{line: line}, err) {
				return
			}
		}
	}
	x.workers = make([]cutWorker, parallel.Workers(0))
	// Compression is the one step that cannot be spread over the cores.
	if x.manifest, err = gzip.NewWriterLevel(nil, gzip.BestSpeed); err == nil {
		_, err = v.Write(ctx, &x.Job)
	}
	return err
}

// resamples reports whether audio at this rate must be resampled.
func (x *cutsCommand) resamples(rate int) bool { return x.kinds[rate].SamplingRate != rate }

func (x *cutsCommand) source(p *pendingCut) (s corpus.Source, err error) {
	if p.cut, err = p.line.Cut(); err != nil {
		return s, err
	}
	if s.Files, err = p.cut.AudioFiles(); err != nil {
		return s, err
	}
	if x.resamples(p.cut.SampleRate()) {
		s.Detail = "resampled" // which sets it apart from the first release's output
	}
	for _, path := range s.Files {
		if _, err := os.Stat(path); err != nil { // the job would name only the file
			return s, fmt.Errorf("cut %q: %w", p.cut.ID, err)
		}
	}
	p.name = fmt.Sprintf("cut %q of %s", p.cut.ID, cmp.Or(strings.Join(s.Files, " and "), "silence"))
	return s, nil
}

// store gives the cut its features. Those for an archive get their place later.
func (x *cutsCommand) store(ctx context.Context, w *cutWorker, p *pendingCut, dst *corpus.Result) error {
	rate := p.cut.SampleRate()
	f := x.kinds[rate]
	processor, err := x.front.processor(rate)
	if err != nil {
		return err
	}
	if x.resamples(rate) {
		if err := p.cut.Resample(f.SamplingRate); err != nil {
			return corpus.Bad(err)
		}
	}
	if dst.Frames = lhotse.NumFrames(p.cut.Duration, f.FrameShift, f.SamplingRate); dst.Frames == 0 {
		return blame(p.name, fmt.Errorf("its %v s are too short for a frame", p.cut.Duration))
	}
	if f.NumFrames = int(dst.Frames); x.storage == lhotse.NumpyFiles {
		f.Location = lhotse.NumpyLocation(x.storagePath, p.cut.ID)
	}
	given := *p.cut // a mix loses its tracks when it gets features
	if err := p.cut.SetFeatures(f); err != nil || p.cut.Type == lhotse.PaddingCut {
		return corpus.Bad(err)
	}
	w.audio.Options, w.audio.Resampling = *x.read, processor.Config().Resampling
	if err := w.audio.StartContext(ctx, &given); err != nil {
		return corpus.Bad(err)
	}
	err = x.writeFeatures(ctx, w, processor, p, dst)
	w.audio.Close()
	dst.Mended = mendedWarning(p.name, w.audio.Repairs())
	return err
}

func (x *cutsCommand) writeFeatures(ctx context.Context, w *cutWorker, processor *melspec.Processor, p *pendingCut, dst *corpus.Result) (err error) {
	extract := func(emit emitter) error {
		return emitFeatures(ctx, processor, &w.audio, x.Dir, withFrames(dst.Frames, emit))
	}
	if x.storage == lhotse.NumpyFiles {
		return dst.WriteArray(p.arrayName(), func(file *os.File) error { return blame(p.name, extract(w.array.to(file, false))) })
	}
	w.chunks.Reset(dst)
	if err = extract(func(piece *melspec.Spectrogram, _ int64) error { return w.chunks.Write(piece) }); err == nil {
		p.sizes, err = w.chunks.Finish()
	}
	return blame(p.name, err)
}

// arrayFolder holds the features of numpy_files, within the output folder.
const arrayFolder = "feats"

// arrayName is "" for a PaddingCut, which stores nothing.
func (p *pendingCut) arrayName() string {
	if p.cut.Type == lhotse.PaddingCut {
		return ""
	}
	return arrayFolder + "/" + lhotse.NumpyLocation(arrayFolder, p.cut.ID).StorageKey
}

// withFrames drops the last frame, or repeats it as Lhotse does on loading, so
// that there are want. The count from the samples can differ from that from the
// seconds when a duration is half a sample.
func withFrames(want int64, emit emitter) emitter {
	var seen int64
	return func(piece *melspec.Spectrogram, total int64) error {
		if total == 0 || total < want-1 || total > want+1 {
			return fmt.Errorf("it has %d frames, and Lhotse requires %d", total, want)
		}
		if piece.Frames == 0 {
			return nil
		}
		fitted := *piece
		if seen += int64(piece.Frames); seen == total && total > want {
			fitted.Frames--
			fitted.Data = fitted.Data[:fitted.Frames*fitted.Bands]
		} else if seen == total && total < want {
			fitted.Frames++
			fitted.Data = append(fitted.Data, piece.Frame(piece.Frames-1)...)
		}
		return emit(&fitted, want)
	}
}

func (x *cutsCommand) append(files []*corpus.File, p *pendingCut, r *corpus.Result) (err error) {
	if x.storage == lhotse.LilcomChunky && p.cut.Type != lhotse.PaddingCut {
		p.cut.Features.Location = p.sizes.At(x.storagePath, files[0].Size)
		if err := r.CopyTo(files[0]); err != nil {
			return err
		}
	}
	if x.line, err = p.cut.AppendLine(x.line[:0]); err == nil {
		_, err = x.member(files).Write(x.line)
	}
	return err
}

// member returns the open gzip member of the manifest. Each checkpoint ends one.
func (x *cutsCommand) member(files []*corpus.File) io.WriteCloser {
	if !x.inMember {
		x.manifest.Reset(files[len(files)-1])
		x.inMember = true
	}
	return x.manifest
}

func (x *cutsCommand) flush(files []*corpus.File, _ bool) error {
	defer func() { x.inMember = false }()
	return x.member(files).Close()
}
