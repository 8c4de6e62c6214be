package loader

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A planner decides which items go in which batch, from their durations alone.
type planner struct {
	*Options
	items     int
	durations []time.Duration // nil if not needed
	buckets   []int32         // each item's, or nil
}

func newPlanner(o *Options, items int, durations []time.Duration) planner {
	p := planner{Options: o, items: items, durations: durations}
	if o.Buckets > 1 {
		// Equal durations share a bucket. Dividing them by index would keep a
		// sorted corpus's classes apart.
		sorted := slices.Clone(durations)
		slices.Sort(sorted)
		p.buckets = make([]int32, items)
		for i, d := range durations {
			shorter, _ := slices.BinarySearch(sorted, d)
			p.buckets[i] = int32(int64(shorter) * int64(min(o.Buckets, items)) / int64(items))
		}
	}
	return p
}

// plan returns this rank's batches.
func (p *planner) plan(epoch int) [][]int32 {
	random := new(generator).stream(p.Seed, epoch, 0, forOrder, 0)
	order := make([]int32, p.items)
	for i := range order {
		order[i] = int32(i)
	}
	if p.Shuffle {
		shuffle(random, order)
	}
	if p.DropLast && p.BatchDuration == 0 {
		// After bucketing, the items left over would always be long ones.
		order = order[:len(order)-len(order)%p.BatchSize]
	}
	if p.buckets != nil {
		order = p.byBucket(order)
	}
	batches := p.cut(order)
	if p.Shuffle && p.buckets != nil {
		shuffle(random, batches)
	}
	batches = p.evenOut(batches)
	mine := make([][]int32, len(batches)/p.WorldSize)
	for step := range mine {
		mine[step] = batches[step*p.WorldSize+p.Rank]
	}
	return mine
}

func shuffle[T any](random *rand.Rand, s []T) {
	random.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
}

// byBucket is a stable counting sort.
func (p *planner) byBucket(order []int32) []int32 {
	starts := make([]int32, min(p.Buckets, p.items)+1)
	for _, item := range order {
		starts[p.buckets[item]+1]++
	}
	for b := 1; b < len(starts); b++ {
		starts[b] += starts[b-1]
	}
	sorted := make([]int32, len(order))
	for _, item := range order {
		sorted[starts[p.buckets[item]]] = item
		starts[p.buckets[item]]++
	}
	return sorted
}

// cut divides order into batches that are as long as the limits allow.
func (p *planner) cut(order []int32) (batches [][]int32) {
	var count int
	var total time.Duration
	hasRoom := func(item int32) bool {
		return (p.BatchSize == 0 || count < p.BatchSize) &&
			(p.BatchDuration == 0 || p.durations[item] <= p.BatchDuration-total)
	}
	for len(order) > 0 {
		for count, total = 0, 0; count == 0 || count < len(order) && hasRoom(order[count]); count++ {
			if p.BatchDuration > 0 {
				total += p.durations[order[count]]
			}
		}
		// The last batch is full if it could not take its last item again.
		if p.DropLast && count == len(order) && hasRoom(order[count-1]) {
			break
		}
		batches, order = append(batches, order[:count]), order[count:]
	}
	return batches
}

// evenOut makes the number of batches a multiple of WorldSize.
func (p *planner) evenOut(batches [][]int32) [][]int32 {
	over := len(batches) % p.WorldSize
	missing := p.WorldSize - over
	if over == 0 || p.DropLast || missing > p.items-len(batches) {
		return batches[:len(batches)-over]
	}
	for missing > 0 {
		var halved [][]int32
		for _, batch := range slices.Backward(batches) {
			if half := (len(batch) + 1) / 2; missing > 0 && len(batch) > 1 {
				halved, batch = append(halved, batch[half:]), batch[:half]
				missing--
			}
			halved = append(halved, batch)
		}
		slices.Reverse(halved)
		batches = halved
	}
	return batches
}
