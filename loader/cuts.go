package loader

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/melspec-go/melspec/lhotse"
)

// Cuts is a [TimedDataset] of the cuts in Lhotse manifests, which it holds in
// memory. An item's text is that of its supervisions, in order of their start
// and joined by spaces. Relative paths start from the working directory.
type Cuts struct {
	cuts   []cut
	stored bool
}

type cut struct {
	*lhotse.Cut
	text string
}

// CutAudio reads manifests whose items are the cuts' audio. Any stored features are ignored.
func CutAudio(manifests ...string) (*Cuts, error) { return readCuts(manifests, false) }

// CutFeatures reads manifests whose items are the cuts' stored features.
func CutFeatures(manifests ...string) (*Cuts, error) { return readCuts(manifests, true) }

func readCuts(manifests []string, stored bool) (*Cuts, error) {
	c := &Cuts{stored: stored}
	for _, path := range manifests {
		usable := false
		for one, err := range lhotse.ReadCuts(path) {
			if err != nil {
				return nil, err
			}
			c.cuts = append(c.cuts, cut{one, transcript(one.Supervisions)})
			// What is never read need not be held.
			if one.Supervisions, one.Custom = nil, nil; stored {
				one.Recording = nil
			} else {
				one.Features = nil
			}
			usable = usable || one.Features != nil || one.Recording != nil
		}
		if !usable && stored {
			return nil, fmt.Errorf("loader: no cut in %s has stored features; CutAudio reads recordings", path)
		} else if !usable {
			return nil, fmt.Errorf("loader: no cut in %s has a recording; CutFeatures reads stored features", path)
		}
	}
	return c, nil
}

func transcript(supervisions []lhotse.Supervision) string {
	slices.SortStableFunc(supervisions, func(a, b lhotse.Supervision) int { return cmp.Compare(a.Start, b.Start) })
	var texts []string
	for _, s := range supervisions {
		if s.Text != nil && *s.Text != "" {
			texts = append(texts, *s.Text)
		}
	}
	return strings.Join(texts, " ")
}

// Len returns the number of cuts.
func (c *Cuts) Len() int { return len(c.cuts) }

// Name returns the id of cut i.
func (c *Cuts) Name(i int) string { return c.cuts[i].ID }

// Duration returns the manifest's duration for cut i.
func (c *Cuts) Duration(i int) (time.Duration, error) { return seconds(c.cuts[i].Duration), nil }

var featureReaders = sync.Pool{New: func() any { return new(lhotse.FeatureReader) }}

// Load reads only the samples or frames that cut i covers.
func (c *Cuts) Load(_ context.Context, dst *Item, i int) error {
	dst.Text = c.cuts[i].text
	if !c.stored {
		return c.cuts[i].LoadAudio(&dst.Audio)
	}
	reader := featureReaders.Get().(*lhotse.FeatureReader)
	defer featureReaders.Put(reader)
	return reader.Read(&dst.Features, c.cuts[i].Cut)
}
