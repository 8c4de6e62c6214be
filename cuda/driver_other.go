//go:build !(linux && (amd64 || arm64))

package cuda

import "errors"

func (*driver) bind() error { return errors.New("the driver is loaded only on 64-bit Linux") }

func goString(*byte) string { return "" }
