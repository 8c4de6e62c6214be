package parallel

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/melspec-go/melspec/internal/seeded"
)

// dawdle makes neighbouring tasks finish out of order.
func dawdle(i int) {
	for range i * 7 % 5 {
		runtime.Gosched()
	}
}

func TestForReturnsTheLowestError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, workers := rapid.IntRange(0, 60).Draw(t, "n"), rapid.IntRange(1, 9).Draw(t, "workers")
		firstBad := rapid.IntRange(0, 99).Draw(t, "first bad")
		calls, busy := make([]int, n), make([]atomic.Bool, min(workers, n))
		err := For(context.Background(), workers, n, func(worker, i int) error {
			assert.False(t, busy[worker].Swap(true))
			defer busy[worker].Store(false)
			dawdle(i)
			if calls[i]++; i >= firstBad {
				return fmt.Errorf("task %d", i)
			}
			return nil
		})
		if firstBad < n {
			require.EqualError(t, err, fmt.Sprintf("task %d", firstBad))
		} else {
			require.NoError(t, err)
		}
		for i, count := range calls {
			require.True(t, count == 1 && i < firstBad+workers || count == 0 && i > firstBad, "task %d ran %d times", i, count)
		}
	})
}

func TestInOrderCommitsInOrderUpToTheFirstError(t *testing.T) {
	errItems, errCommit := errors.New("items"), errors.New("commit")
	rapid.Check(t, func(t *rapid.T) {
		n, badItem, badCommit := rapid.IntRange(0, 99).Draw(t, "n"), rapid.IntRange(0, 199).Draw(t, "item"), rapid.IntRange(0, 199).Draw(t, "commit")
		items := func(yield func(int, error) bool) {
			for i := 0; i < n && yield(i, map[int]error{badItem: errItems}[i]); {
				i++
			}
		}
		busy, slots := make([]atomic.Bool, 5), make([]int, rapid.IntRange(1, 9).Draw(t, "slots"))
		var underWay atomic.Int64
		got := []int{}
		err := InOrder(context.Background(), len(busy), items, slots,
			func(worker, i int, square *int) {
				assert.False(t, busy[worker].Swap(true))
				defer busy[worker].Store(false)
				assert.LessOrEqual(t, underWay.Add(1), int64(len(slots)))
				dawdle(i)
				*square = i * i
			},
			func(i int, square *int) error {
				underWay.Add(-1)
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
	})
}

// forms runs n tasks in each of the two ways.
var forms = map[string]func(ctx context.Context, workers, n int, task func(i int)) error{
	"For": func(ctx context.Context, workers, n int, task func(int)) error {
		return For(ctx, workers, n, func(_, i int) error { task(i); return nil })
	},
	"InOrder": func(ctx context.Context, workers, n int, task func(int)) error {
		return InOrder(ctx, workers, Count(n), make([]int, 8), func(_, i int, _ *int) { task(i) }, func(int, *int) error { return nil })
	},
}

func TestEveryWorkerIsUsed(t *testing.T) {
	for name, run := range forms {
		var arrived sync.WaitGroup
		arrived.Add(5)
		require.NoError(t, run(t.Context(), 5, 5, func(int) { arrived.Done(); arrived.Wait() }), name)
	}
}

func TestTheContextEndsTheWork(t *testing.T) {
	for name, run := range forms {
		ctx, cancel := context.WithCancel(t.Context())
		var calls atomic.Int64
		err := run(ctx, 3, 1<<30, func(int) { calls.Add(1); cancel() })
		require.ErrorIs(t, err, context.Canceled, name)
		assert.LessOrEqual(t, calls.Load(), int64(3), name)
	}
}

func caught(f func()) (value any) {
	defer func() { value = recover() }()
	f()
	return nil
}

func TestAPanicReachesTheCallerOnceWrapped(t *testing.T) {
	cause := errors.New("cause")
	for name, run := range forms {
		for _, workers := range []int{1, 4} {
			p, ok := caught(func() {
				_ = run(t.Context(), workers, 1<<30, func(i int) {
					if i == 9 {
						_ = run(t.Context(), workers, 1, func(int) { panic(cause) })
					}
				})
			}).(*Panic)
			require.True(t, ok, name)
			assert.Equal(t, cause, p.Value)
			require.ErrorIs(t, p, cause)
			assert.Contains(t, p.Error(), "TestAPanicReachesTheCallerOnceWrapped")
		}
	}
}

func TestInOrderPanics(t *testing.T) {
	idle, accept := func(int, int, *int) {}, func(int, *int) error { return nil }
	assert.Equal(t, "commit", caught(func() {
		_ = InOrder(t.Context(), 2, Count(99), make([]int, 2), idle, func(int, *int) error { panic("commit") })
	}))
	assert.IsType(t, new(Panic), caught(func() {
		_ = InOrder(t.Context(), 2, func(func(int, error) bool) { panic("items") }, make([]int, 2), idle, accept)
	}))
	assert.IsType(t, new(Panic), caught(func() {
		_ = InOrder(t.Context(), 2, Count(99), make([]int, 2), func(int, int, *int) { runtime.Goexit() }, accept)
	}))
}

func BenchmarkFor(b *testing.B) {
	for b.Loop() {
		_ = For(context.Background(), 1, 4, func(_, _ int) error { return nil })
	}
}

func BenchmarkInOrder(b *testing.B) {
	_ = InOrder(context.Background(), 0, Count(b.N), make([]int, 16), func(int, int, *int) {}, func(int, *int) error { return nil })
}
