package plot

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	gonum "gonum.org/v1/plot"
)

// evenTicks returns up to about most multiples of a round step, which is not
// below finest. gonum's own choice is three or four, whatever the axis's length.
func evenTicks(low, high, finest float64, most int) (ticks []gonum.Tick) {
	least := max((high-low)/float64(max(most, 2)), finest)
	decade := math.Floor(math.Log10(least))
	var step float64
	for _, digit := range []float64{1, 2, 5, 10} {
		if step = digit * math.Pow(10, decade); step >= least {
			break
		}
	}
	first := math.Ceil(low / step)
	for i := range most + 2 {
		if v := (first + float64(i)) * step; v <= high {
			ticks = append(ticks, gonum.Tick{Value: v, Label: label(v)})
		}
	}
	return ticks
}

// label hides the rounding error of a multiple.
func label(v float64) string {
	if math.Abs(v) >= 1e7 {
		return strconv.FormatFloat(v, 'g', 7, 64)
	}
	return strconv.FormatFloat(v, 'g', 10, 64)
}

// frequencyTicks places up to about most round frequencies on an axis that
// counts bands.
func frequencyTicks(centres []float64, most int) (ticks []gonum.Tick) {
	last := len(centres) - 1
	low, high := centres[0], centres[last]
	spacing := float64(len(centres)) / float64(most)
	switch middle := bandAt(centres, (low+high)/2); {
	case last < 3:
	case math.Abs(middle/float64(last)-0.5) < 0.05: // close to linear
		for _, tick := range evenTicks(low, high, 0, most) {
			ticks = append(ticks, gonum.Tick{Value: bandAt(centres, tick.Value), Label: tick.Label})
		}
	default:
		// The roundest numbers claim their places first.
		for _, digit := range []float64{1, 2, 5, 3, 7, 4, 1.5} {
			for decade := 1e5; decade >= 10; decade /= 10 {
				hz := digit * decade
				band := bandAt(centres, hz)
				crowded := slices.ContainsFunc(ticks, func(t gonum.Tick) bool { return math.Abs(t.Value-band) < spacing })
				if hz >= low && hz <= high && !crowded {
					ticks = append(ticks, gonum.Tick{Value: band, Label: label(hz)})
				}
			}
		}
	}
	if len(ticks) < 2 {
		ticks = nil
		for _, band := range slices.Compact([]int{0, last / 2, last}) {
			ticks = append(ticks, gonum.Tick{Value: float64(band), Label: label(math.Round(centres[band]))})
		}
	}
	slices.SortFunc(ticks, func(a, b gonum.Tick) int { return cmp.Compare(a.Value, b.Value) })
	return ticks
}

// bandAt interpolates between the centres, and stops at their ends.
func bandAt(centres []float64, hz float64) float64 {
	above, _ := slices.BinarySearch(centres, hz)
	if above == 0 || above == len(centres) {
		return float64(min(above, len(centres)-1))
	}
	return float64(above) - (centres[above]-hz)/(centres[above]-centres[above-1])
}
