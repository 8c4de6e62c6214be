//go:build cgo

package main

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/melspec-go/melspec/audiofile"
	"github.com/melspec-go/melspec/internal/settings"
)

// message gives err in the words of a caller outside Go.
func message(err error) string {
	text := err.Error()
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		// Only what the root package said is searched for a Config's fields: the rest may hold a path.
		_, namesFile := cause.(*fs.PathError) //nolint:errorlint // the loop unwraps
		if own, ok := strings.CutPrefix(cause.Error(), "melspec: "); ok && !namesFile {
			return packageName.ReplaceAllString(strings.Replace(text, cause.Error(), settings.Reword(own), 1), "")
		}
	}
	if errors.Is(err, audiofile.ErrDamaged) {
		text += "; salvage=True reads what is left"
	}
	return optionName.ReplaceAllStringFunc(phrases.Replace(packageName.ReplaceAllString(text, "")), func(name string) string {
		return strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2"))
	})
}

var (
	packageName = regexp.MustCompile(`^(loader|augment|pretrained|audiofile): `)
	// optionName matches the options whose Python names are the same in snake case.
	optionName = regexp.MustCompile(`(^|[ .])(Batch(Size|Duration)|Buckets|DropLast|ShuffleBuffer|EpochSteps|WorldSize|Rank|Workers|Prefetch|` +
		`PerBatch|FrameShift|M(in|ax)(DB|SNR|Bands|Frames|Share|Duration|SampleRate|Channels)?|(Frequency|Time)Masks|Factors|Clips|Responses|SampleRate|Duration)([ ,;]|$)`)
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	phrases   = strings.NewReplacer(
		"Processor is nil", "processor is None", "Processor must be nil", "processor must be None",
		"Crop and AudioTransforms", "and transforms of audio", ", as in 200*time.Second", "",
		"loader.AlphabetOf", "melspec.Alphabet.of", "loader.NoLabels", "tokenizer=None",
		"(TextField)", `(columns={"text": ...})`, "ShardFeatures was given", "frame_shift is",
	)
)
