package audiofile

import (
	"context"
	"io/fs"
	"os"
)

// openPath is os.Open, but for a named pipe it waits for a writer only until ctx ends.
func openPath(ctx context.Context, path string) (*os.File, error) {
	if ctx.Done() == nil {
		return os.Open(path)
	}
	if stat, err := os.Stat(path); err != nil || stat.Mode()&fs.ModeNamedPipe == 0 {
		return os.Open(path)
	}
	var (
		file *os.File
		err  error
	)
	opened := make(chan struct{})
	go func() {
		defer close(opened)
		file, err = os.Open(path)
	}()
	select {
	case <-opened:
		return file, err
	case <-ctx.Done():
	}
	go func() {
		// Nothing interrupts the waiting call but a writer, so we become one for a moment.
		if writer, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			defer writer.Close()
		}
		if <-opened; err == nil {
			_ = file.Close()
		}
	}()
	return nil, &fs.PathError{Op: "open", Path: path, Err: ctx.Err()}
}
