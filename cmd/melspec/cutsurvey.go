package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/parallel"
	"github.com/melspec-go/melspec/lhotse"
)

// A survey is what must be known of a manifest before anything is written.
type survey struct {
	cuts      int
	digest    string
	rates     []int       // of the recordings
	firstLine map[int]int // with each rate
}

type idHash [16]byte

func hashID(id string) idHash {
	sum := sha256.Sum256([]byte(id))
	return idHash(sum[:])
}

// surveyCuts refuses a manifest with no usable cut, with an id twice, or, unless
// it is lenient, with anything that is not supported. Other faults are left for
// their cuts to report.
func surveyCuts(ctx context.Context, path string, lenient bool) (s survey, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return s, fmt.Errorf("%s is not a regular file, and a manifest is read more than once", path)
	}
	type parsed struct {
		cut *lhotse.Cut
		err error
	}
	var (
		ids        []idHash
		firstFault error
		digest     = sha256.New()
	)
	s.firstLine = map[int]int{}
	err = parallel.InOrder(ctx, 0, lhotse.ReadLines(path), make([]parsed, 64*parallel.Workers(0)),
		func(_ int, line lhotse.Line, p *parsed) {
			if p.cut, p.err = line.Cut(); p.err == nil {
				if _, p.err = p.cut.AudioFiles(); p.err != nil {
					p.err = fmt.Errorf("%s:%d: %w", path, line.Number, p.err)
				}
			}
		},
		func(line lhotse.Line, p *parsed) error {
			s.cuts++
			digest.Write(append(line.Text, '\n'))
			if errors.Is(p.err, errors.ErrUnsupported) && !lenient {
				return p.err
			}
			if firstFault = cmp.Or(firstFault, p.err); p.err != nil {
				return nil
			}
			ids = append(ids, hashID(p.cut.ID))
			if rate := p.cut.SampleRate(); s.firstLine[rate] == 0 {
				s.firstLine[rate], s.rates = line.Number, append(s.rates, rate)
			}
			return nil
		})
	if err == nil && len(ids) == 0 {
		err = cmp.Or(firstFault, fmt.Errorf("%s holds no cuts", path))
	}
	if err != nil {
		return s, err
	}
	s.digest = fmt.Sprintf("%x", digest.Sum(nil)[:16])
	slices.SortFunc(ids, func(a, b idHash) int { return bytes.Compare(a[:], b[:]) })
	for i := 1; i < len(ids); i++ {
		if ids[i] == ids[i-1] {
			return s, repeatedID(path, ids[i])
		}
	}
	return s, nil
}

func repeatedID(path string, id idHash) error {
	first := 0
	for line, err := range lhotse.ReadLines(path) {
		if err != nil {
			return err
		}
		if cut, err := line.Cut(); err == nil && hashID(cut.ID) == id {
			if first > 0 {
				return fmt.Errorf("%s: lines %d and %d both have the id %q, and Lhotse requires ids to differ", path, first, line.Number, cut.ID)
			}
			first = line.Number
		}
	}
	return fmt.Errorf("%s changed while it was read", path)
}

// describeRates sets x.kinds, and returns the Config for each rate of recording.
func (x *cutsCommand) describeRates(found survey) (map[int]melspec.Config, error) {
	if r := found.rates; len(r) > 1 && x.front.FollowsAudio() && !x.IsFormat1() {
		return nil, fmt.Errorf("the manifest has audio at %d Hz (line %d) and at %d Hz (line %d), whose bands would mean other frequencies; to resample, give --sr",
			r[0], found.firstLine[r[0]], r[1], found.firstLine[r[1]])
	}
	x.kinds = map[int]lhotse.Features{}
	configs := map[int]melspec.Config{}
	for _, rate := range found.rates {
		p, err := x.front.processor(rate)
		if err == nil {
			configs[rate] = p.Config()
			x.kinds[rate], err = x.describeFeatures(p, rate)
		}
		if err != nil {
			return nil, fmt.Errorf("for the recordings at %d Hz: %w", rate, err)
		}
	}
	return configs, nil
}

// describeFeatures returns what the features of all recordings at a rate share.
// It refuses a Config whose results Lhotse would not accept.
func (x *cutsCommand) describeFeatures(p *melspec.Processor, rate int) (f lhotse.Features, err error) {
	c := p.Config()
	switch {
	case c.SampleRate == rate:
	case x.front.SampleRate == nil:
		return f, fmt.Errorf("the config is for %d Hz; to resample, give --sr %[1]d", c.SampleRate)
	case c.Resampling == "":
		return f, fmt.Errorf("the config is for %d Hz, and has resampling off", c.SampleRate)
	}
	if channel, _ := c.Channel.Index(); channel > 0 {
		return f, fmt.Errorf("the settings choose channel %d, but each cut says which channel is its own", channel)
	}
	if err := checkFrameCount(p); err != nil {
		return f, err
	}
	if x.storage == lhotse.LilcomChunky && c.Log.Unit == "" && c.PCEN == (melspec.PCENConfig{}) {
		return f, errors.New("lilcom_chunky rounds to 1/64, which would wipe out the quiet values of linear features; give --storage numpy_files")
	}
	f = lhotse.Features{
		Type: featureType(c), NumFeatures: p.Bands(), SamplingRate: c.SampleRate,
		FrameShift: float64(c.STFT.HopLength) / float64(c.SampleRate), Location: lhotse.Location{StorageType: x.storage},
	}
	oneFrame := lhotse.Cut{ID: "of one frame", Type: lhotse.MonoCut, Duration: f.FrameShift, Channel: lhotse.Channels{IDs: []int{0}}}
	f.NumFrames = 1
	return f, oneFrame.SetFeatures(f)
}

func checkFrameCount(p *melspec.Processor) error {
	c := p.Config()
	hop := c.STFT.HopLength
	// Short clips show padding, a long one cutting, and a whole hop of lengths the rounding.
	for _, start := range []int{100 * hop, 1, 1 << 30} {
		for n := start; n <= start+hop; n++ {
			if got, want := p.NumFrames(n, c.SampleRate), (n+hop/2)/hop; got != want {
				return fmt.Errorf("these settings give %s for %s, and Lhotse's validation requires %d; "+
					`use --preset lhotse, or "framing": "%s" with nothing that pads, drops or stacks frames`,
					plural(got, "frame"), plural(n, "sample"), want, melspec.MidHop)
			}
		}
	}
	return nil
}

// featureType returns the nearest of the extractors that Lhotse knows by name.
func featureType(c melspec.Config) string {
	switch {
	case c.Cepstrum.Coefficients > 0:
		return "kaldi-mfcc"
	case c.Mel.Scale == melspec.ScaleKaldi:
		return "kaldi-fbank"
	}
	return "librosa-fbank"
}
