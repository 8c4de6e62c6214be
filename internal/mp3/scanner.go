package mp3

import (
	"fmt"
	"io"
	"math"
)

// A frame is one frame of audio as it lies in the file.
type frame struct {
	header header
	data   []byte // header included; valid until the scanner's next call
	offset int64
	// from and to are the decoded samples that the gapless trim keeps.
	from, to int
	// opensFile marks the first frame after a summary, which owes nothing to earlier frames.
	opensFile  bool
	wholeCodes bool // as in summary
}

// A scanner splits an input into frames without decoding them. It passes over
// tags and summaries, and holds each of several joined files to its own summary.
type scanner struct {
	input
	format   header // of the first frame; zero until then
	freeSize int    // of a free-format frame without padding, once measured

	summary      summary
	summaryStart int64 // its frame's offset
	frames       int64 // of audio since the summary
}

// next returns the next frame of audio, or io.EOF after the last.
func (s *scanner) next() (frame, error) {
	f, err := s.nextAudio()
	if err != nil && s.Err() != nil {
		err = fmt.Errorf("reading MP3 near byte %d: %w", s.Offset(), s.Err())
	}
	return f, err
}

func (s *scanner) nextAudio() (frame, error) {
	for opensFile := false; ; opensFile = true {
		maxJunk := int64(math.MaxInt64)
		if s.format == 0 {
			maxJunk = maxLeadingJunk
		}
		g, err := s.skipGap(maxJunk)
		if err != nil {
			return frame{}, err
		}
		if len(s.peek(1)) == 0 {
			return frame{}, s.checkEnd(g)
		}
		first := s.format == 0
		f, err := s.readFrame()
		if err != nil {
			return frame{}, err
		}
		sum, isSummary := parseSummary(f.header, f.data)
		if err := s.checkGap(g, f, first, isSummary); err != nil {
			return frame{}, err
		}
		if isSummary {
			s.summary, s.summaryStart, s.frames = sum, f.offset, 0
			if !sum.vbri {
				continue
			}
		}
		f.opensFile = opensFile || isSummary
		f.wholeCodes = s.summary.wholeCodes && s.frames < s.summary.frames
		f.from, f.to = s.kept()
		s.frames++
		return f, nil
	}
}

// readFrame takes the frame whose header comes next.
func (s *scanner) readFrame() (frame, error) {
	offset := s.Offset()
	h, _ := parseHeader(s.peek(headerSize))
	switch {
	case s.format == 0 && h.layer() != 3:
		return frame{}, errorAt(ErrUnsupportedLayer, offset, "Layer %s", "II"[:h.layer()])
	case s.format == 0:
		s.format = h
	case h.sameFormat(s.format):
	case !startsRun(s.peek(lookahead), 1):
		return frame{}, errorAt(ErrCorrupt, offset, "the frame's header does not match the earlier ones")
	default:
		return frame{}, errorAt(ErrFormatChange, offset, "from %d Hz with %d channel(s) to %d Hz with %d",
			s.format.sampleRate(), s.format.channels(), h.sampleRate(), h.channels())
	}
	size := h.size()
	if h.freeFormat() {
		if s.freeSize == 0 || s.complete() {
			s.freeSize = freeFrameSize(h, s.peek(maxFrameSize+headerSize))
		}
		size = s.freeSize + h.padding()
	}
	if size < h.mainDataStart() {
		return frame{}, errorAt(ErrCorrupt, offset, "cannot find where the frame ends")
	}
	data := s.peek(size)
	if len(data) < size {
		return frame{}, errorAt(ErrTruncated, offset+int64(len(data)),
			"the frame at byte %d has only %d of its %d bytes", offset, len(data), size)
	}
	s.Discard(size)
	return frame{header: h, data: data, offset: offset}, nil
}

// kept returns the part of the current frame's samples that is not the encoder's delay or padding.
func (s *scanner) kept() (from, to int) {
	n := int64(s.format.samples())
	if s.frames >= s.summary.frames {
		return 0, int(n)
	}
	begin := min(max(s.summary.begin-s.frames*n, 0), n)
	return int(begin), int(min(max(s.summary.end-s.frames*n, begin), n))
}

// complete reports whether a summary vouches that the file ends here.
func (s *scanner) complete() bool {
	return s.summary.frames > 0 && s.frames == s.summary.frames
}

// checkGap refuses a gap before f that may have been audio.
func (s *scanner) checkGap(g gap, f frame, first, isSummary bool) error {
	switch {
	case g.brokenSummary && (first || s.complete()):
		return errorAt(ErrCorrupt, g.junk, "the frame that holds the Xing header is damaged")
	case first, isSummary && s.complete():
		return nil
	case g.junk >= 0 || f.offset > g.start && !g.tagged && !isSummary:
		return errorAt(ErrCorrupt, g.start, "expected a frame, but the next is at byte %d", f.offset)
	case isSummary:
		return s.checkCount(g.start)
	}
	return nil
}

// checkEnd returns io.EOF if the input may end after g.
func (s *scanner) checkEnd(g gap) error {
	switch {
	case s.format == 0:
		return errorAt(ErrCorrupt, g.start, "no frame of audio")
	case g.junk >= 0 && !s.complete() && s.Offset()-g.start < headerSize:
		return errorAt(ErrTruncated, s.Offset(), "the file ends inside a frame's header")
	case g.junk >= 0 && !s.complete():
		return errorAt(ErrCorrupt, g.junk, "expected a frame or a tag")
	}
	if err := s.checkCount(g.start); err != nil {
		return err
	}
	return io.EOF
}

// checkCount refuses a file whose frames stop at end, short of those that its summary declares.
func (s *scanner) checkCount(end int64) error {
	missing := s.summary.frames - s.frames
	// Some encoders count the summary's own frame; its byte count then shows that nothing is lost.
	if missing <= 0 || missing == 1 && s.summary.bytes == end-s.summaryStart {
		return nil
	}
	return errorAt(ErrTruncated, end, "only %d of the %d frames that the header declares", s.frames, s.summary.frames)
}
