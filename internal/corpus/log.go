package corpus

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const logSuffix = ".log"

// A log says which files the jobs wrote, and from what audio. Each run that
// writes anything adds a file of entries, numbered after those that it found, so
// that the latest entry for a name is the true one. It is safe for concurrent use.
type log struct {
	// These tell of the earlier runs, and do not change.
	paths   []string
	files   map[uint64]stamp // by hashName, because there may be many millions
	volumes map[string]history

	mu   sync.Mutex
	next string // the path of this run's file
	out  *os.File
	err  error // nothing may follow a line that was cut short
}

// An entry is a line of the log: the stamp in hexadecimal, the name in Go's
// quotes, and for a volume a checkpoint in JSON.
type entry struct {
	stamp stamp
	name  string
	point *checkpoint
}

var nameSeed = maphash.MakeSeed()

func hashName(name string) uint64 { return maphash.String(nameSeed, name) }

// logFiles returns the paths of the log's files, from the first run to the last.
func logFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), logSuffix) || isFormat1Log(e.Name()) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(runNumber(a), runNumber(b)) })
	return paths, err
}

// runNumber is 0 for the files of format 1.
func runNumber(path string) int {
	digits, _, _ := strings.Cut(filepath.Base(path), "-")
	n, _ := strconv.Atoi(digits)
	return n
}

func readLog(dir string) (l *log, err error) {
	l = &log{files: map[uint64]stamp{}, volumes: map[string]history{}}
	if l.paths, err = logFiles(dir); err != nil {
		return nil, err
	}
	last := 0
	for _, path := range l.paths {
		last = runNumber(path)
		err := readEntries(path, func(e entry) error {
			// Format 1 did not say which of two jobs' entries is the later.
			if before, ok := l.files[hashName(e.name)]; ok && last == 0 && e.point == nil && before != e.stamp {
				e.stamp = unknown
			}
			l.apply(e)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	l.next = filepath.Join(dir, fmt.Sprintf("%d-%.10s%s", last+1, rand.Text(), logSuffix))
	return l, nil
}

// readEntries passes over lines that a kill or a crash has spoilt.
func readEntries(path string, use func(entry) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	parse := parserFor(filepath.Base(path))
	for lines := bufio.NewReaderSize(file, 64<<10); ; {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if e, ok := parse(strings.TrimSpace(line)); ok && err == nil {
			err = use(e)
		}
		if err != nil {
			return err
		}
	}
}

func parseEntry(line string) (e entry, ok bool) {
	digits, rest, _ := strings.Cut(line, " ")
	n, errStamp := strconv.ParseUint(digits, 16, 64)
	quoted, _ := strconv.QuotedPrefix(rest)
	name, errName := strconv.Unquote(quoted)
	if errStamp != nil || errName != nil || !filepath.IsLocal(name) {
		return e, false
	}
	e = entry{stamp: stamp(n), name: name}
	if rest = rest[len(quoted):]; rest == "" {
		return e, true
	}
	e.point = &checkpoint{stamp: e.stamp}
	return e, json.Unmarshal([]byte(rest), e.point) == nil && e.point.isValid()
}

func (l *log) apply(e entry) {
	switch {
	case e.point != nil:
		l.volumes[e.name] = l.volumes[e.name].with(*e.point)
		for _, name := range e.point.Names {
			if e.point.Last {
				l.files[hashName(name)] = e.stamp
			}
		}
	case e.stamp == removed:
		delete(l.files, hashName(e.name))
	default:
		l.files[hashName(e.name)] = e.stamp
	}
}

func (l *log) add(entries ...entry) error {
	var lines []byte
	for _, e := range entries {
		lines = fmt.Appendf(lines, "%016x %q", e.stamp, e.name)
		if e.point != nil {
			text, _ := json.Marshal(e.point) // numbers and names cannot fail
			lines = fmt.Appendf(lines, " %s", text)
		}
		lines = append(lines, '\n')
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.out == nil && l.err == nil {
		l.out, l.err = os.OpenFile(l.next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if l.err == nil {
		_, l.err = l.out.Write(lines)
	}
	return l.err
}

// eachName calls use for every name in the earlier runs' entries, some more than once.
func (l *log) eachName(use func(name string) error) (err error) {
	for i := 0; i < len(l.paths) && err == nil; i++ {
		err = readEntries(l.paths[i], func(e entry) error {
			if e.point != nil {
				return cmp.Or(use(e.point.Names[0]), use(e.name))
			}
			return use(e.name)
		})
	}
	return err
}
