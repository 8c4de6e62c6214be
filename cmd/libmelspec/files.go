package main

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/audiofile"
)

// A file is a melspec_file: a path, or a name for content.
type file struct {
	path    string
	content []byte
}

// A part is a melspec_part.
type part struct {
	offset, duration float64
	channel          int64
}

func (f file) open() (*audiofile.Reader, error) {
	if f.content != nil {
		return audiofile.NewReader(bytes.NewReader(f.content), f.path)
	}
	return audiofile.Open(f.path)
}

func (f file) read(dst *melspec.Audio, wanted part) error {
	r, err := f.open()
	if err != nil {
		return err
	}
	defer r.Close()
	if wanted.channel != -1 {
		err = r.SelectChannel(int(max(min(wanted.channel, melspec.MaxChannels), -1)))
	}
	if err == nil && (wanted.offset != 0 || wanted.duration != 0) {
		err = r.SelectSeconds(wanted.offset, wanted.duration)
	}
	if err != nil {
		return err
	}
	return r.ReadAll(dst)
}

// results holds the features of files until the caller has made room for them.
type results struct {
	processor *processor
	lock      sync.Mutex
	features  []*melspec.Spectrogram
}

// spareFeatures is apart from scratches so that a batch holds the audio of only
// one file for each worker.
var spareFeatures = sync.Pool{New: func() any { return new(melspec.Spectrogram) }}

func (p *processor) processFiles(files []file, wanted part, workers int64) (*results, error) {
	if err := checkWorkers(workers); err != nil {
		return nil, err
	}
	r := &results{processor: p, features: make([]*melspec.Spectrogram, len(files))}
	errs := make([]error, len(files))
	var next atomic.Int64
	work := func() {
		s := borrow()
		defer s.release()
		for i := int(next.Add(1)) - 1; i < len(files); i = int(next.Add(1)) - 1 {
			r.features[i] = spareFeatures.Get().(*melspec.Spectrogram)
			if err := guard(func() error { return p.processFile(r.features[i], s, files[i], wanted) }); err != nil {
				errs[i] = &melspec.ClipError{Clip: i, Err: err}
				next.Store(int64(len(files))) // every earlier file has been started, so the first error is found
			}
		}
	}
	var group sync.WaitGroup
	for range min(cmp.Or(int(workers), runtime.GOMAXPROCS(0)), len(files)) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
	return r, cmp.Or(errs...)
}

func (p *processor) processFile(dst *melspec.Spectrogram, s *scratch, f file, wanted part) error {
	if err := f.read(&s.audio, wanted); err != nil {
		return err
	}
	mel, err := p.at(int64(s.audio.SampleRate))
	if err == nil {
		err = mel.ProcessInto(dst, s.audio)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return nil
}

func (r *results) collect(out *batch) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	out.lengths = make([]int, len(r.features))
	for i, s := range r.features {
		out.lengths[i] = s.Frames
	}
	if err := out.measure(r.processor.first.Bands()); err != nil || out.data == nil {
		return err
	}
	return (&melspec.Batch{Data: out.data}).Collate(r.features, out.options(r.processor.melMajor))
}

func (r *results) release() {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, s := range r.features {
		if cap(s.Data) <= mostKept {
			spareFeatures.Put(s)
		}
	}
	r.features = nil
}
