package augment

import (
	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/rawfloat"
)

// eachChannel replaces each channel of a with what change makes of it, in dst if
// that has room. The results must be of one length.
func (w *scratch) eachChannel(a *melspec.Audio, change func(dst, src []float32) ([]float32, error)) (err error) {
	if a.Channels == 1 {
		if w.out, err = change(w.out, a.Samples); err == nil {
			a.Samples = append(a.Samples[:0], w.out...)
		}
		return err
	}
	for c := range a.Channels {
		w.in = rawfloat.Channel(w.in, a.Samples, c, a.Channels)
		if w.out, err = change(w.out, w.in); err != nil {
			return err
		}
		w.all = rawfloat.Resize(w.all, len(w.out)*a.Channels)
		for i, x := range w.out {
			w.all[i*a.Channels+c] = x
		}
	}
	a.Samples = append(a.Samples[:0], w.all...)
	return nil
}
