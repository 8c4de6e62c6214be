package parallel

import (
	"context"
	"iter"
)

// Map is [InOrder] as a sequence, so that pipelines can be chained: the body of
// the loop is the commit. A slot is valid until the body ends, and an error ends
// the sequence. items and work get a context that ends when the loop does, so
// that leaving it early does not wait for a stalled read.
func Map[T, R any](ctx context.Context, workers int, items func(context.Context) iter.Seq2[T, error], slots []R,
	work func(ctx context.Context, worker int, item T, slot *R),
) iter.Seq2[*R, error] {
	return func(yield func(*R, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		wanted := true
		err := InOrder(ctx, workers, items(ctx), slots,
			func(worker int, item T, slot *R) { work(ctx, worker, item, slot) },
			func(_ T, slot *R) error {
				wanted = false // in case the body panics
				defer func() {
					if !wanted {
						stop()
					}
				}()
				wanted = yield(slot, nil)
				return nil
			})
		if err != nil && wanted {
			yield(nil, err)
		}
	}
}
