package settings

import (
	"fmt"
	"math"
)

// A kind is the values that a keyword takes.
type kind struct {
	description string
	accepts     func(value any) bool
}

var (
	none    = kind{"None", func(v any) bool { return v == nil }}
	boolean = kind{"true or false", is[bool]}
	text    = kind{"a name", is[string]}
	mapping = kind{"a mapping", is[map[string]any]}
	number  = kind{"a number", func(v any) bool { return is[float64](v) && math.Abs(as[float64](v)) <= math.MaxFloat64 }}
	// 160.0 is an integer too: it is what sr * 0.01 gives in Python.
	integer = kind{"an integer", func(v any) bool {
		x, ok := v.(float64)
		return ok && x == math.Trunc(x) && math.Abs(x) <= math.MaxInt32
	}}
	window = kind{"a name, a name and one parameter, Kaiser's β, or an array", func(v any) bool {
		_, _, ok := readWindow(v)
		return ok
	}}
)

func word(w string) kind { return kind{`"` + w + `"`, func(v any) bool { return v == w }} }

func (k kind) or(other kind) kind {
	return kind{k.description + " or " + other.description, func(v any) bool { return k.accepts(v) || other.accepts(v) }}
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

// as returns v, or zero if it is of another type.
func as[T any](v any) T {
	value, _ := v.(T)
	return value
}

// readWindow takes what librosa.filters.get_window does, except for a function.
// It gives either values, or a name with any parameter after a comma.
func readWindow(v any) (name string, values []float64, ok bool) {
	items := as[[]any](v)
	switch {
	case number.accepts(v):
		return fmt.Sprint("kaiser,", v), nil, true
	case len(items) == 0:
		return as[string](v), nil, is[string](v)
	case len(items) == 1 && is[string](items[0]):
		return readWindow(items[0])
	case len(items) == 2 && is[string](items[0]):
		return fmt.Sprintf("%v,%v", items...), nil, is[float64](items[1])
	}
	for _, item := range items {
		if !is[float64](item) {
			return "", nil, false
		}
		values = append(values, as[float64](item))
	}
	return "", values, true
}
