package lhotse

import (
	"math"
	"strconv"
)

// These limits keep every count of samples exact in an int64 and a float64.
const (
	maxSeconds = 1e8
	maxRate    = 10_000_000
)

func isStart(seconds float64) bool    { return seconds >= 0 && seconds <= maxSeconds }
func isDuration(seconds float64) bool { return seconds > 0 && seconds <= maxSeconds }
func isRate(rate int) bool            { return rate > 0 && rate <= maxRate }

// numSamples converts a time that is not negative to samples as Lhotse does.
func numSamples(seconds float64, rate int) int64 {
	return roundCount(float64(seconds*float64(rate)), true)
}

// roundCount rounds as Lhotse does: to 8 decimals, and then to an integer.
func roundCount(count float64, halvesUp bool) int64 {
	whole, fraction := math.Modf(count)
	if halvesUp && fraction >= 0.5-0.5e-8 || fraction > 0.5+0.5e-8 {
		whole++
	}
	return int64(whole)
}

// roundTime is Python's round(seconds, 8), which Lhotse applies to sums of times.
func roundTime(seconds float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(seconds, 'f', 8, 64), 64)
	return rounded
}

// NumFrames returns the number of frames that Lhotse requires for a time that
// is not negative: (samples + hop/2) / hop, which is Kaldi's count without
// snip_edges. It returns 0 if frameShift rounds to no sample.
func NumFrames(seconds, frameShift float64, rate int) int64 {
	samples := int64(math.RoundToEven(seconds * float64(rate)))
	hop := int64(math.RoundToEven(frameShift * float64(rate)))
	if hop < 1 {
		return 0
	}
	return (samples + hop/2) / hop
}
