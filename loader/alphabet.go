package loader

import (
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Tokenizer turns text into labels. It is called from several goroutines at once.
type Tokenizer interface {
	// Encode appends the labels of text to dst.
	Encode(dst []int32, text string) []int32
}

// An Alphabet is a [Tokenizer] for CTC with one label for each character. It
// folds case, and takes any character that it lacks as a space. It is immutable.
type Alphabet struct {
	characters []rune
	labels     map[rune]int32
	ascii      [utf8.RuneSelf]int32
}

// English returns the Alphabet with the apostrophe as 0, the space as 1, and A
// to Z as 2 to 27. Its blank is 28.
func English() *Alphabet { return english() }

var english = sync.OnceValue(func() *Alphabet {
	a, _ := NewAlphabet("' ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	return a
})

// NewAlphabet labels the characters from 0, in their order. They must include
// the space, and none twice in any case.
func NewAlphabet(characters string) (*Alphabet, error) {
	if !utf8.ValidString(characters) || !strings.Contains(characters, " ") {
		return nil, fmt.Errorf("loader: the alphabet %.60q must be UTF-8 and include a space", characters)
	}
	a := &Alphabet{characters: []rune(characters), labels: map[rune]int32{}}
	for label, c := range a.characters {
		if _, ok := a.labels[c]; ok {
			return nil, fmt.Errorf("loader: the alphabet has %q twice, in one case or another", c)
		}
		a.labels[c] = int32(label)
		for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
			a.labels[other] = int32(label)
		}
	}
	for c := range a.ascii {
		a.ascii[c] = a.label(rune(c))
	}
	return a, nil
}

func (a *Alphabet) label(c rune) int32 {
	if label, ok := a.labels[c]; ok {
		return label
	}
	return a.labels[' ']
}

// Blank returns the label for CTC's blank, which follows the characters'. A
// model needs Blank()+1 outputs.
func (a *Alphabet) Blank() int32 { return int32(len(a.characters)) }

// Encode appends a label to dst for each character of text.
func (a *Alphabet) Encode(dst []int32, text string) []int32 {
	for _, c := range text {
		if c < utf8.RuneSelf {
			dst = append(dst, a.ascii[c])
		} else {
			dst = append(dst, a.label(c))
		}
	}
	return dst
}

// Decode returns the text of labels, in the Alphabet's own case. It passes over
// blanks and keeps repeats, so the text of a model's best path is
// Decode(slices.Compact(path)).
func (a *Alphabet) Decode(labels []int32) (string, error) {
	var text strings.Builder
	for i, label := range labels {
		if label < 0 || label > a.Blank() {
			return "", fmt.Errorf("loader: label %d is %d; it must be from 0 to %d", i, label, a.Blank())
		}
		if label != a.Blank() {
			text.WriteRune(a.characters[label])
		}
	}
	return text.String(), nil
}
