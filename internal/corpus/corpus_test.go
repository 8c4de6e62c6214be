package corpus

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestInOrderCommitsInOrderUpToTheFirstError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	errItems, errCommit := errors.New("items"), errors.New("commit")
	rapid.Check(t, func(t *rapid.T) {
		n, badItem, badCommit := rapid.IntRange(0, 99).Draw(t, "n"), rapid.IntRange(0, 199).Draw(t, "item"), rapid.IntRange(0, 199).Draw(t, "commit")
		items := func(yield func(int, error) bool) {
			for i := 0; i < n && yield(i, map[int]error{badItem: errItems}[i]); {
				i++
			}
		}
		busy := make([]atomic.Bool, Workers())
		var overlapped atomic.Bool
		got := []int{}
		err := InOrder(items, make([]int, rapid.IntRange(1, 9).Draw(t, "slots")),
			func(worker, i int, square *int) {
				if busy[worker].Swap(true) {
					overlapped.Store(true)
				}
				for range i * 7 % 5 {
					runtime.Gosched()
				}
				*square = i * i
				busy[worker].Store(false)
			},
			func(i int, square *int) error {
				got = append(got, *square)
				return map[int]error{badCommit: errCommit}[i]
			})
		want, wantErr := []int{}, error(nil)
		for i := 0; i < n && wantErr == nil; i++ {
			if i == badItem {
				wantErr = errItems
			} else if want = append(want, i*i); i == badCommit {
				wantErr = errCommit
			}
		}
		require.Equal(t, wantErr, err)
		require.Equal(t, want, got)
		require.False(t, overlapped.Load())
	})
}

func TestInOrderUsesEveryWorker(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	var arrived atomic.Int32
	all := make(chan struct{})
	workers := map[int]bool{}
	require.NoError(t, InOrder(Count(5), NewSlots[int](), func(worker, _ int, slot *int) {
		if *slot = worker; arrived.Add(1) == 5 {
			close(all)
		}
		<-all
	}, func(_ int, worker *int) error { workers[*worker] = true; return nil }))
	assert.Len(t, workers, 5)
}

func TestPartsCoverEverythingOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, count := rapid.IntRange(0, 50).Draw(t, "n"), rapid.IntRange(1, 60).Draw(t, "count")
		dealt, next := make([]int, n), 0
		for index := range count {
			var p Part
			require.NoError(t, p.Set(fmt.Sprintf("%d/%d", index, count)))
			share := 0
			for i := range n {
				if p.Has(i) {
					dealt[i]++
					share++
				}
			}
			require.Equal(t, share, p.Share(n))
			from, to := p.Range(n)
			for i := range Slice(Count(n), from, to) {
				require.Equal(t, next, i)
				next++
			}
		}
		require.Equal(t, n, next)
		for _, times := range dealt {
			require.Equal(t, 1, times)
		}
	})
}

func TestBar(t *testing.T) {
	assert.Equal(t, "  0% [                    ] 0/0", bar(Tally{}, 0, 0))
	assert.Equal(t, " 50% [##########          ] 3300000/6600000  20000 clips/s  2m45s left",
		bar(Tally{Made: 200_000, Kept: 3_099_999, Failed: 1}, 6_600_000, 10*time.Second))
	assert.Equal(t, " 20% [####                ] 2/10  0.05 clips/s  2m40s left", bar(Tally{Made: 2}, 10, 40*time.Second))
}

func TestMessagesEraseTheBar(t *testing.T) {
	var screen strings.Builder
	p := NewProgress(&screen, func(w io.Writer, err error) { fmt.Fprintln(w, err) })
	p.Show(2)
	p.draw()
	require.NoError(t, p.count(Bad(errors.New("bad clip"))))
	require.NoError(t, p.count(nil))
	require.ErrorIs(t, p.count(io.ErrShortWrite), io.ErrShortWrite)
	p.draw()
	assert.Equal(t, Tally{Made: 1, Failed: 1}, p.Hide())
	assert.Regexp(t, `(?s)0/2\r {31}\rbad clip\n.*100%.*2/2\r {31}\r$`, screen.String())
}

func FuzzState(f *testing.F) {
	f.Add(`{"clips":2,"stamp":7,"bad":[1],"sizes":[5]}` + "\n" + `{"clips":3,"sizes":[9],"last":true}` + "\n" + `{"cl`)
	f.Add(`{"clips":-1,"sizes":[-1]}` + "\n")
	f.Add(`00000000000000ff "a/b.npy"` + "\n")
	f.Add(`00000000000000ff "../b.npy"` + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		points, err := readJournal(strings.NewReader(text), []int64{9})
		require.NoError(t, err)
		for _, c := range points {
			require.True(t, c.Clips >= 0 && c.Sizes[0] >= 0 && c.Sizes[0] <= 9 && c.journalSize <= int64(len(text)))
		}
		if name, _, ok := parseEntry(text); ok {
			require.True(t, filepath.IsLocal(name))
		}
	})
}
