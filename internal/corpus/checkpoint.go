package corpus

import (
	"path/filepath"
	"slices"
)

// A checkpoint is a place from which a volume can be resumed.
type checkpoint struct {
	// Names and Sizes are those of the volume's files.
	Names []string `json:"names"`
	Sizes []int64  `json:"sizes"`
	// Clips and Lengths cover everything so far, and stamp the good clips among them.
	Clips   int     `json:"clips"`
	Lengths Lengths `json:"lengths"`
	stamp   stamp
	// Bad has the numbers of the clips that failed since the checkpoint before.
	Bad []int `json:"bad,omitempty"`
	// Last says that the files are whole.
	Last bool `json:"last,omitempty"`
}

func (c *checkpoint) isValid() bool {
	return len(c.Names) > 0 && len(c.Names) == len(c.Sizes) && slices.Min(c.Sizes) >= 0 && c.Clips >= 0 &&
		!slices.ContainsFunc(c.Names, func(name string) bool { return !filepath.IsLocal(name) })
}

// A trail is the checkpoints of one version of a volume, from one with no clips.
type trail []checkpoint

func newTrail(names []string) trail {
	return trail{{Names: slices.Clone(names), Sizes: make([]int64, len(names))}}
}

func (t trail) end() checkpoint { return t[len(t)-1] }

// bad returns the set of the clips that failed.
func (t trail) bad() map[int]bool {
	bad := map[int]bool{}
	for _, c := range t {
		for _, i := range c.Bad {
			bad[i] = true
		}
	}
	return bad
}

// A history is what the log says of a volume: the trail of its finished files,
// and that of the partial ones which were begun after them. Either may be nil.
type history struct{ finished, partial trail }

// with returns the history after one more entry.
func (h history) with(c checkpoint) history {
	starts := c.Clips == 0 && !c.Last
	if starts || h.partial == nil {
		h.partial = newTrail(c.Names)
	}
	if before := h.partial.end(); starts || c.Clips < before.Clips || !slices.Equal(c.Names, before.Names) {
		return h
	}
	if h.partial = append(h.partial, c); c.Last {
		return history{finished: h.partial}
	}
	return h
}

// Lengths is the least and the most frames that some clips have.
type Lengths struct {
	Any   bool  `json:"any"`
	Least int64 `json:"least"`
	Most  int64 `json:"most"`
}

// With returns the lengths of both sets of clips.
func (l Lengths) With(m Lengths) Lengths {
	switch {
	case !l.Any:
		return m
	case !m.Any:
		return l
	}
	return Lengths{true, min(l.Least, m.Least), max(l.Most, m.Most)}
}
