package corpus

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/melspec-go/melspec/internal/atomicfile"
)

// A Mirror is a folder with a file for each clip. Each job keeps a ledger of
// what its files were made from, so clips can be added or mended later.
type Mirror struct {
	Clips int
	// Audio returns the path of clip i, and Name that of its output within the
	// folder, with slashes.
	Audio, Name func(i int) string
	// Make runs as work does in [InOrder].
	Make func(worker, i int, dst *os.File) error
	// IsWhole reports whether an earlier run's file was not cut short, as by a crash.
	IsWhole func(path string) bool
	// Add allows output of other clips to stay in the folder.
	Add bool

	seed   maphash.Seed
	byName []hashed
}

type hashed struct {
	hash uint32
	clip int32
}

// Prepare fails if two clips have one output. It must come before Write.
func (m *Mirror) Prepare() error {
	m.seed, m.byName = maphash.MakeSeed(), make([]hashed, m.Clips)
	for i := range m.byName {
		m.byName[i] = hashed{uint32(maphash.String(m.seed, m.Name(i))), int32(i)}
	}
	slices.SortFunc(m.byName, func(a, b hashed) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.clip, b.clip)) })
	twin := m.Clips
	for k := 1; k < m.Clips; k++ {
		if i := int(m.byName[k].clip); m.byName[k].hash == m.byName[k-1].hash && m.find(m.Name(i)) != i {
			twin = min(twin, i)
		}
	}
	if twin < m.Clips {
		return fmt.Errorf("%s and %s would both give %s", m.Audio(m.find(m.Name(twin))), m.Audio(twin), m.Name(twin))
	}
	return nil
}

// find returns the first clip whose output has this name, or -1.
func (m *Mirror) find(name string) int {
	hash := uint32(maphash.String(m.seed, name))
	k, _ := slices.BinarySearchFunc(m.byName, hash, func(h hashed, hash uint32) int { return cmp.Compare(h.hash, hash) })
	for ; k < len(m.byName) && m.byName[k].hash == hash; k++ {
		if i := int(m.byName[k].clip); m.Name(i) == name {
			return i
		}
	}
	return -1
}

// A mirrored is what became of one clip.
type mirrored struct {
	stamp          stamp
	kept, prepared bool
	path           string
	err            error
}

// Write makes the files of the job's part that are missing.
func (m *Mirror) Write(j *Job) error {
	ledger, err := j.openLog(fmt.Sprintf("files-%d.ledger", j.Part.Index))
	if err != nil {
		return err
	}
	defer ledger.Close()
	var size int64
	if err := readLines(ledger, func(line []byte) bool { size += int64(len(line)); return true }); err != nil {
		return err
	}
	if err := cutTo(ledger, size); err != nil {
		return err
	}
	stamps, err := m.recall(j)
	if err != nil {
		return err
	}
	slots := NewSlots[mirrored]()
	defer func() {
		for _, r := range slots {
			if r.prepared {
				os.Remove(atomicfile.Partial(r.path))
			}
		}
	}()
	return InOrder(Count(m.Clips), slots,
		func(worker, i int, r *mirrored) {
			if *r = (mirrored{}); j.Part.Has(i) {
				r.err = m.work(j, worker, i, stamps[i], r)
			}
		},
		func(i int, r *mirrored) error {
			switch {
			case !j.Part.Has(i):
				return nil
			case r.kept:
				j.add(Tally{Kept: 1})
				return nil
			case r.err != nil:
				return j.count(r.err)
			case r.stamp != stamps[i]: // the entry comes first, so no file lacks one
				if _, err := fmt.Fprintf(ledger, "%016x %q\n", r.stamp, m.Name(i)); err != nil {
					return err
				}
			}
			r.prepared = false
			return j.count(atomicfile.Commit(r.path))
		})
}

func (m *Mirror) work(j *Job, worker, i int, madeFrom stamp, r *mirrored) (err error) {
	audio, name := m.Audio(i), m.Name(i)
	if r.stamp, err = stampFile(audio); err != nil {
		return err
	}
	r.path = j.path(name)
	_, err = os.Lstat(r.path)
	switch {
	case err != nil:
		err = os.MkdirAll(filepath.Dir(r.path), 0o777)
	case r.stamp == madeFrom && m.IsWhole(r.path):
		r.kept = true
		return nil
	case SameFile(audio, r.path):
		return Bad(fmt.Errorf("%s is both an input and its output", audio))
	case r.stamp != madeFrom && !j.Overwrite:
		return Bad(fmt.Errorf("%s exists, and was not made from %s as that is now; replace it with --overwrite", r.path, audio))
	default: // or a kill could leave the old file with the new entry
		err = os.Remove(r.path)
	}
	if err == nil {
		err = atomicfile.Prepare(r.path, func(file *os.File) error { return m.Make(worker, i, file) })
	}
	r.prepared = err == nil
	return err
}

// recall returns what each clip's output was made from, or 0 if that is unknown,
// and deals with the output of other clips.
func (m *Mirror) recall(j *Job) ([]stamp, error) {
	stamps, ledgers := make([]stamp, m.Clips), make([]int32, m.Clips)
	const disputed = -1
	return stamps, j.readLedgers(func(ledger int, name string, s stamp) error {
		switch i := m.find(name); {
		case i >= 0 && (ledgers[i] == 0 || ledgers[i] == int32(ledger) || stamps[i] == s):
			stamps[i], ledgers[i] = s, int32(ledger)
		case i >= 0: // nothing says which ledger's entry is the later
			stamps[i], ledgers[i] = 0, disputed
		case m.Add || !exists(j.path(name)):
		case j.Overwrite:
			return j.remove(name)
		default:
			return fmt.Errorf("%s is the output of other input; choose another folder, keep it with --add, or remove it with --overwrite", j.path(name))
		}
		return nil
	})
}

// readLedgers calls use for each entry of each job's ledger, which it numbers from 1.
func (j *Job) readLedgers(use func(ledger int, name string, s stamp) error) error {
	ledger := 0
	for name := range j.find(stateDir + "/*.ledger") {
		ledger++
		file, err := os.Open(j.path(name))
		if err != nil {
			return err
		}
		var useErr error
		err = readLines(file, func(line []byte) bool {
			if name, s, ok := parseEntry(string(line)); ok {
				useErr = use(ledger, name, s)
			}
			return useErr == nil
		})
		if err := cmp.Or(useErr, err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func parseEntry(line string) (name string, s stamp, ok bool) {
	digits, quoted, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	n, errStamp := strconv.ParseUint(digits, 16, 64)
	name, errName := strconv.Unquote(quoted)
	return name, stamp(n), errStamp == nil && errName == nil && filepath.IsLocal(name)
}
