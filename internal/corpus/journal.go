package corpus

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
)

// A checkpoint is a place from which a volume can be taken up.
type checkpoint struct {
	// Clips, Stamp and Lengths cover everything so far, Stamp only the good clips.
	Clips   int     `json:"clips"`
	Stamp   stamp   `json:"stamp"`
	Lengths Lengths `json:"lengths"`
	// Bad has the numbers of the clips that failed since the checkpoint before.
	Bad   []int   `json:"bad,omitempty"`
	Sizes []int64 `json:"sizes"`
	Last  bool    `json:"last,omitempty"`

	journalSize int64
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

// readJournal returns the checkpoints that files of these sizes bear out, after
// one for the very start.
func readJournal(journal io.Reader, sizes []int64) ([]checkpoint, error) {
	points := []checkpoint{{Sizes: make([]int64, len(sizes))}}
	err := readLines(journal, func(line []byte) bool {
		var c checkpoint
		before := points[len(points)-1]
		if json.Unmarshal(line, &c) != nil || before.Last || c.Clips < before.Clips || len(c.Sizes) != len(sizes) || !slices.IsSorted(c.Bad) {
			return false
		}
		for i, size := range c.Sizes {
			if size < before.Sizes[i] || size > sizes[i] {
				return false
			}
		}
		c.journalSize = before.journalSize + int64(len(line))
		points = append(points, c)
		return true
	})
	return points, err
}

func (c *checkpoint) appendTo(journal *os.File) error { return json.NewEncoder(journal).Encode(c) }

// readLines calls use for each line, with its newline, while that returns true.
// It leaves out a last line that was cut short.
func readLines(r io.Reader, use func(line []byte) bool) error {
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || !use(line) {
			return err
		}
	}
}
