//go:build amd64 || arm64

package cuda

import (
	"reflect"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// bind loads the driver's library and sets each call.
func (d *driver) bind() error {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW)
	if err != nil {
		return err
	}
	for field, call := range reflect.ValueOf(d).Elem().Fields() {
		address, err := purego.Dlsym(library, field.Tag.Get("symbol"))
		if err != nil {
			return err
		}
		purego.RegisterFunc(call.Addr().Interface(), address)
	}
	return nil
}

func goString(text *byte) string { return unix.BytePtrToString(text) }
