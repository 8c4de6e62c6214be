package melspec

// A longClip is one whose frames are too many to hold. It goes through the steps
// a piece at a time, and is read again for each step that needs all of it.
type longClip struct {
	p      *Processor
	w      *workspace
	state  *stepState
	frames int64
	source frameSource
}

type frameSource interface {
	// read fills dst with the frames from first on. It is called in order, and
	// each reading starts at 0.
	read(w *workspace, dst []float32, first int64) error
}

// pieceFrames returns how many frames are held at a time. Whole chunks give the
// statistics the same bits as for a clip that is held whole.
func (p *Processor) pieceFrames() int {
	const values = 1 << 18
	return max(values/max(p.framer.program.Outputs(), p.Bands())/statisticsChunk, 1) * statisticsChunk
}

// finish calls emit with each piece of the result. The peak must be known.
func (c longClip) finish(emit func(*Spectrogram) error) error {
	if ch := c.p.chain; ch.perClip >= 0 {
		c.state.statistics.Reset()
		err := c.pass(ch.steps[:ch.perClip], func(s *Spectrogram) error {
			c.state.statistics.add(c.p.framer.set, s)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return c.pass(c.p.chain.steps, emit)
}

// pass reads the clip through steps. It calls use at least once.
func (c longClip) pass(steps []step, use func(*Spectrogram) error) error {
	c.state.rewind()
	for first, size := int64(0), int64(c.p.pieceFrames()); ; first += size {
		piece, last := &c.w.held, first+size >= c.frames
		piece.reshape(int(min(size, c.frames-first)), c.p.framer.program.Outputs())
		if err := c.source.read(c.w, piece.Data, first); err != nil {
			return err
		}
		applySteps(steps, c.w, c.state, piece, last)
		if err := use(piece); err != nil || last {
			return err
		}
	}
}
