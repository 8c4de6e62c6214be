package melspec

import "slices"

// A neighbourhood keeps the latest frames for a step whose results each draw
// on several.
type neighbourhood struct {
	kept []float32
	seen int64 // frames in
	done int64 // frames out
}

func (n *neighbourhood) reset() { *n = neighbourhood{kept: n.kept[:0]} }

// A frameLookup returns frame t, or the nearest frame that exists.
type frameLookup struct {
	*Spectrogram
	first, total int64
}

func (l frameLookup) at(t int64) []float32 { return l.Frame(int(min(max(t, 0), l.total-1) - l.first)) }

// admit returns the kept frames together with those of s, and keeps the last span.
func (n *neighbourhood) admit(w *workspace, s *Spectrogram, span int) frameLookup {
	n.seen += int64(s.Frames)
	if len(n.kept) > 0 {
		w.joined.reshape(len(n.kept)/s.Bands+s.Frames, s.Bands)
		copy(w.joined.Data[copy(w.joined.Data, n.kept):], s.Data)
		s = &w.joined
	}
	n.kept = append(slices.Grow(n.kept[:0], span*s.Bands), s.Data[max(s.Frames-span, 0)*s.Bands:]...)
	return frameLookup{s, n.seen - int64(s.Frames), n.seen}
}

// emit makes room in w.spare for results up to end, and returns the first one's number.
func (n *neighbourhood) emit(w *workspace, end int64, bands int) (first int64) {
	first, n.done = n.done, max(end, n.done)
	w.spare.reshape(int(n.done-first), bands)
	return first
}
