package webdataset

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	maxShards = 1_000_000
	// These bound the memory and the time that a pattern can ask for.
	maxNameBytes = 1 << 28
	maxGroups    = 256
)

// ErrNotLocal is the error of [Expand] for a URL or a command.
var ErrNotLocal = errors.New("not supported: only local files are")

var (
	numberRange = regexp.MustCompile(`^([0-9]+)\.\.([0-9]+)$`)
	notLocal    = regexp.MustCompile(`^(pipe:|[a-zA-Z][a-zA-Z0-9+]+://)`)
	urlUser     = regexp.MustCompile(`://[^/]*@`)

	errTooMany = fmt.Errorf("it is above the limit of %d shards, %d bytes of names or %d groups", maxShards, maxNameBytes, maxGroups)
)

// Expand returns the paths that a pattern names, in order. As in Python's
// webdataset, "{000..012}" counts with both ends included and the padding kept,
// "{a,b}" lists alternatives, groups may nest, and "::" joins patterns. Braces
// around anything else are literal. URLs and "pipe:" commands are refused, as
// are more than a million paths.
func Expand(pattern string) ([]string, error) {
	for part := range strings.SplitSeq(pattern, "::") {
		if kind := notLocal.FindString(part); kind != "" {
			return nil, fmt.Errorf("webdataset: pattern %.200q: %q is %w", pattern, kind, ErrNotLocal)
		}
	}
	return ExpandNames(pattern)
}

// ExpandNames is [Expand] for a caller that opens the shards itself: it also takes URLs.
func ExpandNames(pattern string) ([]string, error) {
	paths, err := expandParts(pattern)
	if err != nil {
		return nil, fmt.Errorf("webdataset: pattern %.200q: %w", pattern, err)
	}
	return paths, nil
}

func expandParts(pattern string) ([]string, error) {
	if strings.Count(pattern, "{") > maxGroups {
		return nil, errTooMany
	}
	var e expansion
	for part := range strings.SplitSeq(pattern, "::") {
		if err := e.add("", part); err != nil {
			return nil, err
		}
	}
	return e.paths, nil
}

type expansion struct {
	paths []string
	bytes int
}

// add adds done followed by each expansion of rest.
func (e *expansion) add(done, rest string) error {
	if e.bytes += len(done) + len(rest); e.bytes > maxNameBytes {
		return errTooMany
	}
	literal, group, found := strings.Cut(rest, "{")
	if !found {
		if len(e.paths) == maxShards {
			return errTooMany
		}
		e.paths = append(e.paths, done+rest)
		return nil
	}
	choices, after, err := splitGroup(group)
	if err != nil {
		return err
	}
	done += literal
	if len(choices) == 1 {
		if ends := numberRange.FindStringSubmatch(choices[0]); ends != nil {
			return e.addRange(done, ends[1], ends[2], after)
		}
		return e.add(done+"{", group)
	}
	for _, choice := range choices {
		if err := e.add(done, choice+after); err != nil {
			return err
		}
	}
	return nil
}

func (e *expansion) addRange(done, first, last, after string) error {
	from, errFrom := strconv.Atoi(first)
	to, errTo := strconv.Atoi(last)
	if errFrom != nil || errTo != nil || max(to-from, from-to) >= maxShards {
		return errTooMany
	}
	width, step := 0, 1
	if padded := func(s string) bool { return len(s) > 1 && s[0] == '0' }; padded(first) || padded(last) {
		width = max(len(first), len(last))
	}
	if to < from {
		step = -1
	}
	for n := from; n != to+step; n += step {
		if err := e.add(fmt.Sprintf("%s%0*d", done, width, n), after); err != nil {
			return err
		}
	}
	return nil
}

// splitGroup takes what follows an opening brace and splits it at the group's
// own commas.
func splitGroup(text string) (choices []string, after string, err error) {
	depth, start := 0, 0
	for i, c := range []byte(text) {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '}':
			return append(choices, text[start:i]), text[i+1:], nil
		case c == ',' && depth == 0:
			choices, start = append(choices, text[start:i]), i+1
		}
	}
	return nil, "", errors.New("a brace is not closed")
}

// PublicName returns a shard's name as it may be shown in a log: a URL loses its
// user and its query, which may hold a password or a signature.
func PublicName(name string) string {
	if !strings.Contains(name, "://") {
		return name
	}
	name, _, _ = strings.Cut(name, "?")
	return urlUser.ReplaceAllString(name, "://")
}
