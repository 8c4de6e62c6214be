package webdataset

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Key returns the key "word/name" for the clip with this file name, neither of
// which may be empty. Letters and digits of any script, "-" and "_" are kept.
// The rest is percent-encoded, dots included, because a reader takes the first
// dot as the end of the key. Different arguments never give the same key, and
// Python's urllib.parse.unquote recovers each part.
func Key(word, name string) string {
	key := appendEscaped(make([]byte, 0, 128), word)
	return string(appendEscaped(append(key, '/'), name))
}

func appendEscaped(key []byte, text string) []byte {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		// Readers skip a folder named like __this__, so no part starts with "_".
		if unicode.In(r, unicode.L, unicode.N, unicode.M) || r == '-' || r == '_' && i > 0 {
			key = append(key, text[i:i+size]...)
		} else {
			for _, b := range []byte(text[i : i+size]) {
				key = fmt.Appendf(key, "%%%02X", b)
			}
		}
		i += size
	}
	return key
}

// splitName returns the key and field of a tar member, and false for a member
// that is no part of a sample, such as macOS's "._name" companions.
func splitName(name string) (key, field string, ok bool) {
	first, _, _ := strings.Cut(name, "/")
	if len(first) >= 4 && strings.HasPrefix(first, "__") && strings.HasSuffix(first, "__") {
		return "", "", false
	}
	base := strings.LastIndexByte(name, '/') + 1
	dot := strings.IndexByte(name[base:], '.')
	if dot <= 0 {
		return "", "", false
	}
	return name[:base+dot], strings.ToLower(name[base+dot+1:]), true
}

// checkKey accepts keys that read back the same and unpack inside a folder.
func checkKey(key string) error {
	if back, _, ok := splitName(key + ".pt"); !ok || back != key || !fs.ValidPath(key) || strings.ContainsAny(key, "\\\x00") {
		return errors.New("the key is not a relative path without a dot in its last part; make keys with webdataset.Key")
	}
	return nil
}
