package transformers

import (
	"errors"
	"fmt"
	"slices"

	"github.com/melspec-go/melspec"
)

// A Plan is the layout of what a call returns for some clips.
type Plan struct {
	// Ragged reports that the clips are not padded to one length. There are then
	// no Shapes, and each clip needs a call of its own.
	Ragged bool
	// Shapes has the shape of each of the Outputs, or nil if this call leaves it out.
	Shapes [][]int
	// Draws lists the random numbers that Run needs, in the order that the
	// original draws them.
	Draws []Range

	extractor *Extractor
	rows      []row
}

// A Range holds the whole numbers from Lo to Hi-1.
type Range struct{ Lo, Hi int }

// A row is a clip, or a piece of one, in a batch.
type row struct {
	size
	clip, piece int
	audio       []float32
}

// Plan lays out a batch of mono clips. It keeps them until the Plan has run.
func (e *Extractor) Plan(clips [][]float32) (*Plan, error) {
	if len(clips) == 0 {
		return nil, errors.New("there are no clips")
	}
	p := &Plan{extractor: e}
	for i, samples := range clips {
		if len(samples) > maxLength*4 {
			return nil, &melspec.ClipError{Clip: i, Err: fmt.Errorf("it has %d samples; the limit is %d", len(samples), maxLength*4)}
		}
		p.rows = e.pieces.split(e.set, p.rows, i, samples)
	}
	if err := p.measure(); err != nil || p.Ragged {
		return p, err
	}
	for _, o := range e.outputs {
		shape := p.shape(o)
		values := int64(1)
		for _, n := range shape {
			if values *= int64(n); n < 0 || values > melspec.MaxValues {
				return nil, fmt.Errorf("%s would have the shape %v; the limit is %d values", o.Name, shape, int64(melspec.MaxValues))
			}
		}
		p.Shapes = append(p.Shapes, shape)
	}
	if e.crops != nil {
		for _, r := range p.rows {
			p.Draws = append(p.Draws, e.crops.draws(r.size)...)
		}
		if e.crops.fuse && p.Draws == nil { // CLAP then calls one clip longer all the same
			p.Draws = []Range{{0, len(p.rows)}}
		}
	}
	return p, nil
}

// measure sets the size of each row: first its samples, then its frames.
func (p *Plan) measure() error {
	e := p.extractor
	for i := range p.rows {
		r := &p.rows[i]
		r.given = len(r.audio)
		r.samples = e.samples.cut(max(r.given+e.appended, e.least))
		if e.refusesCuts && r.samples < r.given {
			err := fmt.Errorf("it is longer than max_length, and the original would still count all its %d samples; cut it first", r.given)
			return &melspec.ClipError{Clip: r.clip, Err: err}
		}
	}
	longest := p.most(func(s size) int { return s.samples })
	for i := range p.rows {
		r := &p.rows[i]
		r.width = e.samples.pad(r.samples, longest)
		r.frames, r.covered = e.countFrames(r.samples), e.countFrames(r.width)
		if e.framesOver != nil {
			r.covered = e.framesOver(r.size)
		}
		r.covered = e.frames.cut(r.covered)
	}
	longest = p.most(func(s size) int { return s.covered })
	for i := range p.rows {
		r := &p.rows[i]
		r.room = e.frames.pad(r.covered, longest) / e.join * e.join
		r.frames, r.covered = min(r.frames, r.covered, r.room), min(r.covered, r.room)
	}
	first := p.rows[0]
	p.Ragged = e.crops == nil && slices.ContainsFunc(p.rows, func(r row) bool {
		return r.room != first.room || e.samples != nil && r.width != first.width
	})
	if p.Ragged && e.pieces != nil {
		return errors.New("the clips, or their pieces, differ in length; padding must bring them to one")
	}
	return nil
}

func (p *Plan) most(length func(size) int) (n int) {
	for _, r := range p.rows {
		n = max(n, length(r.size))
	}
	return n
}

func (p *Plan) shape(o Output) []int {
	e, rows, room := p.extractor, len(p.rows), p.rows[0].room
	switch bands := e.processor.Bands(); {
	case o.onlyInBatches && rows == 1:
		return nil
	case o.content == mask:
		return []int{rows, p.most(o.width)}
	case o.content == counts:
		return []int{rows}
	case o.content == waveforms:
		return []int{rows, 1, p.most(o.width)}
	case o.content == noise:
		return []int{rows, room, p.most(o.width)}
	case o.content == longerFlags:
		return []int{rows, 1}
	case o.content == pieceIndex:
		return []int{rows, 2}
	case e.crops != nil:
		return []int{rows, e.crops.views(), e.crops.frames, bands}
	case e.melMajor:
		return []int{rows, bands, room}
	default:
		return []int{rows, room / e.join, bands * e.join}
	}
}
