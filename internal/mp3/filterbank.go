package mp3

import "math"

const (
	batchGranules = 8
	batchSize     = batchGranules * granuleSize
	history       = 15
)

// A spectrum holds one granule's lines, a row for each line of the subbands.
type spectrum [granuleSize]float32

func spectrumIndex(line int) uint16 { return uint16(line%subbandLines*subbands + line/subbandLines) }

func midSideStereo(left, right *spectrum) {
	for i, mid := range left {
		left[i], right[i] = mid+right[i], mid-right[i]
	}
}

// A filterBank turns one channel's spectra into samples by the standard's formulas.
type filterBank struct {
	overlap [subbands][subbandLines]float64
	slots   [history + batchGranules*subbandLines][2 * subbands]float64
}

func (b *filterBank) reset()         { *b = filterBank{} }
func (b *filterBank) forgetOverlap() { clear(b.overlap[:]) }

// imdctMatrices holds the windowed inverse transform of each block type.
var imdctMatrices = func() (m [4][36][18]float64) {
	for i := range 36 {
		long, start := math.Sin(math.Pi/36*(float64(i)+0.5)), 0.0
		switch {
		case i < 18:
			start = long
		case i < 24:
			start = 1
		case i < 30:
			start = math.Sin(math.Pi / 12 * (float64(i-18) + 0.5))
		}
		for k := range 18 {
			cos := func(i int) float64 { return math.Cos(math.Pi / 72 * float64((2*i+19)*(2*k+1))) }
			m[normalBlock][i][k], m[startBlock][i][k], m[stopBlock][35-i][k] = long*cos(i), start*cos(i), start*cos(35-i)
			if n := i - 6 - 6*(k%3); n >= 0 && n < 12 {
				m[shortBlock][i][k] = math.Sin(math.Pi/12*(float64(n)+0.5)) * math.Cos(math.Pi/24*float64((2*n+7)*(k/3*2+1)))
			}
		}
	}
	return m
}()

var polyphaseMatrix = func() (m [2 * subbands][subbands]float64) {
	for i := range m {
		for k := range m[i] {
			m[i][k] = math.Cos(math.Pi / 64 * float64((16+i)*(2*k+1)))
		}
	}
	return m
}()

func (b *filterBank) add(place int, s *spectrum, block blockType, mixed bool) {
	for sb := 1; sb < subbands && (block != shortBlock || mixed && sb == 1); sb++ {
		for i, c := range [8]float64{-0.6, -0.535, -0.33, -0.185, -0.095, -0.041, -0.0142, -0.0037} {
			low, high := &s[spectrumIndex(18*sb-1-i)], &s[spectrumIndex(18*sb+i)]
			x, y := float64(*low)/math.Sqrt(1+c*c), float64(*high)/math.Sqrt(1+c*c)
			*low, *high = float32(x-c*y), float32(y+c*x)
		}
	}
	slots := b.slots[history+place*subbandLines:][:subbandLines]
	clear(slots)
	for sb := range subbands {
		m := &imdctMatrices[block]
		if mixed && sb < 2 {
			m = &imdctMatrices[normalBlock]
		}
		for t := range slots {
			sample := b.overlap[sb][t]
			b.overlap[sb][t] = 0
			for k := range subbandLines {
				x := float64(s[k*subbands+sb])
				sample += m[t][k] * x
				b.overlap[sb][t] += m[18+t][k] * x
			}
			sample *= float64(1 - 2*(sb&t&1))
			for i := range slots[t] {
				slots[t][i] += sample * polyphaseMatrix[i][sb]
			}
		}
	}
}

func synthesize(dst []float32, banks []filterBank, granules int) {
	for ch := range banks {
		slots := banks[ch].slots[:]
		for n := range granules * granuleSize {
			t, j, sum := history+n/subbands, n%subbands, 0.0
			for age := range history + 1 {
				sum += synthesisWindow(subbands*age+j) * slots[t-age][age%2*subbands+j]
			}
			dst[n*len(banks)+ch] = float32(sum)
		}
		copy(slots[:history], slots[granules*subbandLines:])
	}
}
