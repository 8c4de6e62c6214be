package audiofile

import (
	"bufio"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// ffmpegFacts are what ffmpeg's messages tell of its input. No message is a failure by itself:
// they only explain a gap in the audio, or say how long it should be.
type ffmpegFacts struct {
	seconds     float64 // that the container states, or 0
	codec       string  // of the first audio track
	otherTracks bool    // whether seconds may be the length of another track

	skippedBytes int64 // that ffmpeg took for junk before the first frame

	firstError    string
	latestError   string
	droppedFrames int64 // that the decoder refused
	// brokenPlaces counts where the container could not be followed, other than at its end.
	brokenPlaces int64
	badChecksums int64
	cutOff       bool
}

func (f ffmpegFacts) isAMR() bool { return strings.HasPrefix(f.codec, "amr") }

// settles reports whether the codec soon gives the right samples after a seek. ADPCM, for one, never does.
func (f ffmpegFacts) settles() bool {
	switch f.codec {
	case "aac", "vorbis", "opus", "mp1", "mp2", "mp3", "ac3", "eac3", "wmav2", "flac", "alac", "wavpack", "tta":
		return true
	}
	return strings.HasPrefix(f.codec, "pcm_")
}

// An ffmpegLog reads ffmpeg's standard error.
type ffmpegLog struct {
	reader, writer *os.File
	hidden         string // a path that no message may show
	caughtUp, done chan struct{}

	mutex sync.Mutex
	ffmpegFacts
	estimated, decoding bool
}

func newFFmpegLog(hidden string) (*ffmpegLog, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	l := &ffmpegLog{reader: reader, writer: writer, hidden: hidden, caughtUp: make(chan struct{}, 1), done: make(chan struct{})}
	go l.follow()
	return l, nil
}

func (l *ffmpegLog) follow() {
	const maxLine = 8 << 10 // holds the longest path
	defer close(l.done)
	var line []byte
	for in := bufio.NewReader(l.reader); ; {
		switch c, err := in.ReadByte(); {
		case err != nil:
			l.note(string(line))
			return
		case c == 0:
			select {
			case l.caughtUp <- struct{}{}:
			default:
			}
		case c == '\n':
			l.note(string(line))
			line = line[:0]
		case len(line) < maxLine:
			line = append(line, c)
		}
	}
}

// facts returns all that ffmpeg has said so far. To know when that has been read, it sends a zero byte down the same pipe.
func (l *ffmpegLog) facts() ffmpegFacts {
	if _, err := l.writer.Write([]byte{0}); err == nil {
		select {
		case <-l.caughtUp:
		case <-l.done:
		}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.ffmpegFacts
}

func (l *ffmpegLog) close() {
	l.facts()
	_, _ = l.writer.Close(), l.reader.Close()
	<-l.done
}

// ffmpegPatterns are compiled on first use, as most programs never need them.
var ffmpegPatterns = sync.OnceValue(func() (p struct{ line, duration, track, dropped, cutOff, checksum, container *regexp.Regexp }) {
	p.line = regexp.MustCompile(`^((?:\[[^]]* @ [^]]*\] )*)\[(\w+)\] (.*)`) // who speaks, the level and the message
	p.duration = regexp.MustCompile(`^  Duration: (\d+):(\d+):([\d.]+)`)
	p.track = regexp.MustCompile(`^ {2,4}Stream #0:\d+\S*: (\w+): (\w+)`)
	p.dropped = regexp.MustCompile(`^(Error while decoding stream|Error submitting packet to decoder|Decoding error)`)
	p.cutOff = regexp.MustCompile(`ended prematurely|partial file|[Tt]runcat`)
	p.checksum = regexp.MustCompile(`CRC|[Cc]hecksum`)
	p.container = regexp.MustCompile(`^\[(in#|matroska|mov,|mpegts|mpeg |asf|avi|flv|rm |caf)`)
	return p
})

func (l *ffmpegLog) note(line string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	p := ffmpegPatterns()
	if l.hidden != "" {
		line = strings.ReplaceAll(line, "file:"+l.hidden, "the input")
	}
	speaker, level, message := "", "error", strings.TrimSpace(line) // with no level it comes from a loader or a shell
	if parts := p.line.FindStringSubmatch(strings.TrimRight(line, "\r")); parts != nil {
		speaker, level, message = parts[1], parts[2], parts[3]
	}
	switch {
	case message == "" || strings.Contains(speaker, "rawvideo") || strings.Contains(speaker, "IMGUTILS"):
	case level == "info":
		l.noteInput(message)
	case strings.HasPrefix(message, "Estimating duration"):
		l.estimated = true
	case p.cutOff.MatchString(message):
		l.cutOff, l.latestError = true, message
	case level == "warning" && !strings.HasPrefix(message, "Packet corrupt"):
	case p.dropped.MatchString(message):
		l.droppedFrames++
		l.noteError(message, l.latestError == "")
	default:
		if p.checksum.MatchString(message) {
			l.badChecksums++
		} else if p.container.MatchString(speaker) {
			l.brokenPlaces++
		}
		l.noteError(message, true)
	}
}

func (l *ffmpegLog) noteError(message string, telling bool) {
	if l.firstError == "" {
		l.firstError = message
	}
	if telling {
		l.latestError = message
	}
}

// noteInput reads the description of the first input.
func (l *ffmpegLog) noteInput(message string) {
	if l.decoding = l.decoding || strings.HasPrefix(message, "Stream mapping") || strings.HasPrefix(message, "Input #1"); l.decoding {
		return
	}
	_, _ = fmt.Sscanf(message, "Skipping %d bytes of junk", &l.skippedBytes) // most messages are others
	if parts := ffmpegPatterns().duration.FindStringSubmatch(message); parts != nil && !l.estimated {
		for _, part := range parts[1:] {
			count, _ := strconv.ParseFloat(part, 64) // digits always parse
			l.seconds = 60*l.seconds + count
		}
	} else if parts := ffmpegPatterns().track.FindStringSubmatch(message); parts != nil && !strings.Contains(message, "(attached pic)") {
		if parts[1] != "Audio" || l.codec != "" {
			l.otherTracks = true
		} else {
			l.codec = parts[2]
		}
	}
}
