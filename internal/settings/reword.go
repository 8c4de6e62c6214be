package settings

import (
	"cmp"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/melspec-go/melspec"
)

// Reword replaces the names of a Config's fields in a message with what a caller
// outside Go writes: a keyword, or else a key of config. Quoted text is left alone.
func Reword(message string) string {
	return goName.ReplaceAllStringFunc(message, func(name string) string { return cmp.Or(callersNames()[name], name) })
}

var goName = regexp.MustCompile(`"[^"]*"|\b[A-Z]\w+(\.[A-Z]\w+)*`)

var callersNames = sync.OnceValue(func() map[string]string {
	names := map[string]string{"NFFT": "n_fft", "Config": "config", "Process": "process", "BatchOptions.PadMultiple": "pad_multiple",
		"Config.Streamable": "streamable=True"}
	addFields(names, reflect.TypeFor[melspec.Config](), "", "config")
	for _, k := range keywords {
		names[k.field] = k.name
	}
	names["STFT.Window.Values"] = "window"
	return names
})

func addFields(names map[string]string, t reflect.Type, prefix, path string) {
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			names[prefix+field.Name] = path + `["` + key + `"]`
			if field.Type.Kind() == reflect.Struct {
				addFields(names, field.Type, prefix+field.Name+".", names[prefix+field.Name])
			}
		}
	}
}
