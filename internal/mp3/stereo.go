package mp3

import "math"

// midSideBoost is the 1/√2 of mid-side stereo in quarter powers of two. It is
// folded into both channels' gains, which leaves a sum and a difference.
const midSideBoost = -2

// noIntensity is the position of a band that is not intensity coded. For
// MPEG-2 the standard names a band's largest value, but libsndfile keeps to 7.
const noIntensity = 7

// mpeg1Pans holds the left and right factors for each intensity position.
var mpeg1Pans = func() (pans [16][2]float32) {
	for position := range pans {
		sin, cos := math.Sincos(float64(position) * math.Pi / 12)
		if position != 9 { // has no meaning, and would divide by zero
			pans[position] = [2]float32{float32(sin / (sin + cos)), float32(cos / (sin + cos))}
		}
	}
	return pans
}()

func pan(h header, g *granule, position int) (left, right float32) {
	if h.mpeg1() {
		return mpeg1Pans[position][0], mpeg1Pans[position][1]
	}
	softer := gain(-((position + 1) / 2) << (g.compress & 1))
	if position%2 == 1 {
		return softer, 1
	}
	return 1, softer
}

// intensityStereo spreads the left spectrum over both channels in the bands
// above the right channel's last value, and applies mid-side stereo, if it is
// on, to the others. g and positions are the right channel's.
func intensityStereo(left, right *spectrum, h header, g *granule, positions *scaleFactors) {
	l := g.layout
	var coded [3]bool // whether the window has a value in this band or above
	for band := l.bands - 1; band >= 0; band-- {
		pairs := l.pairs[l.edges[band]/2 : l.edges[band+1]/2]
		window, step := 0, 1
		if band >= l.longBands {
			window, step = l.window(band), 3
		} else {
			coded[0] = coded != [3]bool{}
		}
		for _, p := range pairs {
			coded[window] = coded[window] || right[p.at[0]] != 0 || right[p.at[1]] != 0
		}
		position := positions[band]
		if band+step >= l.bands { // the top band has no scale factor of its own
			position = positions[band-step]
		}

		mix := [2][2]float32{{1, 0}, {0, 1}}
		if h.midSide() {
			mix = [2][2]float32{{1, 1}, {1, -1}}
		}
		if !coded[window] && position != noIntensity {
			mix[0][0], mix[1][0] = pan(h, g, int(position))
			if h.midSide() {
				mix[0][0] *= gain(-midSideBoost)
				mix[1][0] *= gain(-midSideBoost)
			}
		}
		for _, p := range pairs {
			for _, i := range p.at {
				a, b := left[i], right[i]
				left[i], right[i] = mix[0][0]*a+mix[0][1]*b, mix[1][0]*a+mix[1][1]*b
			}
		}
	}
}
