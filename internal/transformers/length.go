package transformers

import (
	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/configfile"
)

// maxLength bounds each length that a key or an argument gives.
const maxLength = 1 << 28

// A lengthRule is the arguments padding, truncation, max_length and
// pad_to_multiple_of of SequenceFeatureExtractor.pad.
type lengthRule struct {
	padding  padding
	truncate bool
	length   int // or 0 for none
	multiple int // or 0 for none
}

type padding string

const (
	noPadding padding = "do_not_pad"
	toLongest padding = "longest"
	toLength  padding = "max_length"
)

// with returns the rule of a call whose defaults are l.
func (l lengthRule) with(args *section) *lengthRule {
	switch {
	case !args.IsBool("padding"):
		options := map[string]padding{string(noPadding): noPadding, string(toLongest): toLongest, string(toLength): toLength}
		l.padding = configfile.Choice(args, "padding", string(l.padding), options)
	case args.Bool("padding", false):
		l.padding = toLongest
	default:
		l.padding = noPadding
	}
	l.truncate = args.Bool("truncation", l.truncate)
	l.length = args.IntOr("max_length", l.length, l.length, 1, maxLength)
	l.multiple = args.IntOr("pad_to_multiple_of", l.multiple, 0, 1, maxLength)
	if l.length == 0 && (l.truncate || l.padding == toLength) {
		args.Refuse("max_length", `truncation and padding="max_length" need it`)
	}
	return &l
}

// limit returns the most that a clip keeps, or 0 for all.
func (l *lengthRule) limit() int {
	if l == nil || !l.truncate {
		return 0
	}
	return roundUp(l.length, l.multiple)
}

func (l *lengthRule) cut(n int) int {
	if limit := l.limit(); limit > 0 {
		return min(n, limit)
	}
	return n
}

// pad returns the padded length of a clip of n, in a batch with the given longest.
func (l *lengthRule) pad(n, longest int) int {
	switch {
	case l == nil || l.padding == noPadding:
		return n
	case l.padding == toLength:
		return max(n, roundUp(l.length, l.multiple))
	default:
		return roundUp(longest, l.multiple)
	}
}

// padSamples makes l the rule for r's samples.
func (r *recipe) padSamples(keys *section, l *lengthRule) {
	if keys.Float("padding_value", 0, -1e30, 1e30) != 0 {
		keys.Refuse("padding_value", "melspec pads samples only with 0")
	}
	r.samples = l
	c := &r.config
	c.MaxSamples, c.MinSamples, c.StepSamples = l.limit(), 0, 0
	if r.masksPadding {
		return
	}
	// A clip alone is padded too, and its last frames see that.
	if least := l.cut(max(r.least, 1)); l.pad(least, least) > 1 {
		c.MinSamples = l.pad(least, least)
	}
	if l.padding == toLongest {
		c.StepSamples = l.multiple
	}
}

// padFrames makes l the rule for r's frames.
func (r *recipe) padFrames(keys *section, l *lengthRule, padValue float64) {
	r.frames, r.masksPadding = l, true
	r.padValue = float32(keys.Float("padding_value", padValue, -1e30, 1e30))
}

// wholeSeconds returns the samples in the time at key.
func wholeSeconds(keys *section, key string, fallback int, c melspec.Config) int {
	return keys.Int(key, fallback, 1, maxLength/c.SampleRate) * c.SampleRate
}

func divideUp(n, by int) int { return (n + by - 1) / by }

func roundUp(n, multiple int) int { return divideUp(n, max(multiple, 1)) * max(multiple, 1) }
