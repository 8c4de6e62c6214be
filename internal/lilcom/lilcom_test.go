package lilcom

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec/internal/kernel"
	"github.com/melspec-go/melspec/internal/rawfloat"
	_ "github.com/melspec-go/melspec/internal/seeded"
	"github.com/melspec-go/melspec/npy"
)

func readBytes(t testing.TB, path string) []byte {
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	return file
}

func readArray(t testing.TB, path string) npy.Array {
	a, err := npy.ReadFile(path)
	require.NoError(t, err)
	return a
}

func blobPaths(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.llc")
	require.NoError(t, err)
	require.Len(t, paths, 16)
	return paths
}

func TestEqualsLilcom(t *testing.T) {
	// Shared, so that stale scratch would show.
	var e Encoder
	var d Decoder
	for _, path := range blobPaths(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			stem := strings.TrimSuffix(path, ".llc")
			name, tick, _ := strings.Cut(stem, ".tick")
			power, err := strconv.Atoi("-" + tick)
			require.NoError(t, err)
			input, want := readArray(t, name+".input.npy"), readBytes(t, path)

			blob, err := e.Append(nil, input.Data, power, input.Shape...)
			require.NoError(t, err)
			assert.Equal(t, want, blob)

			values, shape, err := d.Append(nil, want, len(input.Data))
			require.NoError(t, err)
			assert.Equal(t, input.Shape, shape)
			if hash, err := os.ReadFile(stem + ".decoded.sha256"); err == nil {
				assert.Equal(t, strings.TrimSpace(string(hash)), fmt.Sprintf("%x", sha256.Sum256(rawfloat.Bytes(values))))
			} else {
				assert.Equal(t, rawfloat.Bytes(readArray(t, stem+".decoded.npy").Data), rawfloat.Bytes(values))
			}
		})
	}
}

func TestErrorIsAtMostHalfATick(t *testing.T) {
	var e Encoder
	var d Decoder
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.OneOf(
			rapid.SliceOfN(rapid.IntRange(1, 2*bandRows+5), 2, 2),
			rapid.SliceOfN(rapid.IntRange(1, 5), 1, 5),
		).Draw(t, "shape")
		power := rapid.IntRange(-8, 3).Draw(t, "tick power")
		density := rapid.Float64Range(0, 1).Draw(t, "density")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		n, _ := rawfloat.Count(shape, math.MaxInt)
		data := make([]float32, n)
		for i := range data {
			if random.Float64() < density {
				data[i] = 20*random.Float32() - 16
			}
		}

		blob, err := e.Append([]byte{7}, data, power, shape...)
		require.NoError(t, err)
		values, gotShape, err := d.Append([]float32{7}, blob[1:], n)
		require.NoError(t, err)
		require.Equal(t, shape, gotShape)
		require.True(t, blob[0] == 7 && values[0] == 7, "what dst held is kept")
		var worst float64
		for i, x := range data {
			worst = max(worst, math.Abs(float64(x-values[1+i])))
		}
		const rounding = 1e-5 // a few float32 steps at these magnitudes
		require.LessOrEqual(t, worst, math.Ldexp(0.5, power)+rounding)
	})
}

func TestKernelsWriteTheBytesOfPlainGo(t *testing.T) {
	for _, set := range kernel.Available()[1:] {
		m, taken := matrixEncoder{set: set}, 0
		random := rand.New(rand.NewPCG(1, 2))
		const tries = 300
		for try := range tries {
			rows, columns := 16+random.IntN(60), 16+random.IntN(70)
			scale, offset := math.Exp2(11*random.Float64()-4), 20*random.NormFloat64()
			data := make([]float32, rows*columns)
			for i := range data {
				x := scale * random.NormFloat64()
				if try%3 == 0 { // nothing to predict, and many a half tick
					data[i] = float32(math.Round(x*64) / 64)
				} else {
					data[i] = float32(x + offset)
				}
			}
			if try%10 == 1 {
				clear(data[len(data)/2:][:3*columns])
			}
			want, err := new(Encoder).appendArray([]byte{7}, data, -5, []int{rows, columns})
			require.NoError(t, err)
			got, ok := m.append([]byte{7}, data, -5, rows, columns)
			if ok {
				taken++
			} else {
				want = want[:1]
			}
			require.Equal(t, want, got, "%v, try %d", set, try)
		}
		assert.Greater(t, taken, tries/2)
		assert.Less(t, taken, tries, "wide codes and runs of zeros are left to plain Go")
	}
}

func TestIntegersRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		runs := rapid.OneOf(rapid.SliceOfN(rapid.Uint32(), 1, 5), rapid.SliceOfN(rapid.Just(uint32(0)), 1, 100))
		values := slices.Concat(rapid.SliceOfN(runs, 1, 10).Draw(t, "runs")...)
		var r integerReader
		r.reset(appendIntegers(nil, values, make([]uint8, len(values)+1)))
		got := make([]uint32, len(values))
		split := rapid.IntRange(0, len(got)).Draw(t, "split")
		require.NoError(t, r.read(got[:split]))
		require.NoError(t, r.read(got[split:]))
		require.NoError(t, r.finish())
		require.Equal(t, values, got)
	})
}

func TestEncoderRefuses(t *testing.T) {
	refusal := func(data []float32, power int, shape ...int) error {
		_, err := new(Encoder).Append(nil, data, power, shape...)
		return err
	}
	assert.ErrorContains(t, refusal([]float32{0, float32(math.NaN())}, -5, 2), "value 1 is NaN")
	assert.ErrorContains(t, refusal([]float32{float32(math.Inf(-1))}, -5, 1), "value 0 is -Inf")
	assert.ErrorContains(t, refusal(nil, -5, 0, 80), "0 values")
	assert.ErrorContains(t, refusal([]float32{1}, -5), "0 axes")
	assert.ErrorContains(t, refusal([]float32{1}, 21, 1), "tick power 21")
	assert.ErrorContains(t, refusal([]float32{1}, -5, 2), "does not fit")
}

func TestDecoderRefuses(t *testing.T) {
	blobOf := func(integers ...int32) []byte {
		values := make([]uint32, len(integers))
		for i, s := range integers {
			values[i] = toUnsigned(s)
		}
		return appendIntegers([]byte(magic), values, make([]uint8, len(values)+1))
	}
	good := readBytes(t, "testdata/7x3.tick5.llc")
	for want, blob := range map[string][]byte{
		"not a lilcom blob": []byte("L\x01\x00"),
		"17 axes":           blobOf(17, -5),
		"tick power -21":    blobOf(1, -21),
		"size (0)":          blobOf(1, -5, 0, 0),
		"coefficient (257)": blobOf(1, -5, 1, 257),
		"limit of 100":      blobOf(2, -5, math.MaxInt32, 0, math.MaxInt32, 0),
		"bytes after":       append(slices.Clone(good), 0),
		"damaged":           []byte("L\x00\xff\xff\xff\xff\xff\xff\xff"),
		"cut short":         good[:len(good)-1],
	} {
		_, _, err := new(Decoder).Append(nil, blob, 100)
		assert.ErrorContains(t, err, want)
	}
	for n := range good {
		_, _, err := new(Decoder).Append(nil, good[:n], 100)
		assert.Error(t, err, "the first %d bytes", n)
	}
}

func TestWarmCallsDoNotAllocate(t *testing.T) {
	input := readArray(t, "testdata/40x80.input.npy")
	var e Encoder
	var d Decoder
	var blob []byte
	var values []float32
	assert.Zero(t, testing.AllocsPerRun(5, func() {
		blob, _ = e.Append(blob[:0], input.Data, -5, 40, 80)
		values, _, _ = d.Append(values[:0], blob, 3200)
	}))
	assert.Len(t, values, 3200)
}

func FuzzDecode(f *testing.F) {
	for _, path := range blobPaths(f) {
		if blob := readBytes(f, path); len(blob) < 200 {
			f.Add(blob)
		}
	}
	f.Fuzz(func(t *testing.T, blob []byte) {
		if values, shape, err := new(Decoder).Append(nil, blob, 1<<12); err == nil {
			require.NoError(t, rawfloat.CheckShape(shape, len(values)))
		}
	})
}

// BenchmarkFbank takes turns among 16 different matrices, so that the branch
// predictor cannot learn one.
func BenchmarkFbank(b *testing.B) {
	speech := readArray(b, "testdata/500x80.input.npy").Data
	for _, size := range [][2]int{{500, 80}, {100, 80}, {500, 23}, {500, 128}} {
		rows, columns := size[0], size[1]
		var e Encoder
		var inputs [16][]float32
		var blobs [16][]byte
		for k := range inputs {
			for i := range rows * columns {
				v := speech[(i/columns+31*k)%500*80+i%columns*80/columns]
				inputs[k] = append(inputs[k], v*(1+float32(k)/100))
			}
			var err error
			blobs[k], err = e.Append(nil, inputs[k], -5, rows, columns)
			require.NoError(b, err)
		}
		run := func(name string, one func(k int)) {
			b.Run(fmt.Sprintf("%s/%dx%d", name, rows, columns), func(b *testing.B) {
				for k := 0; b.Loop(); k++ {
					one(k % len(inputs))
				}
				b.ReportMetric(float64(b.N)*float64(rows*columns)/b.Elapsed().Seconds()/1e6, "Mvalues/s")
			})
		}
		var d Decoder
		var blob []byte
		var values []float32
		run("encode", func(k int) { blob, _ = e.Append(blob[:0], inputs[k], -5, rows, columns) })
		run("decode", func(k int) { values, _, _ = d.Append(values[:0], blobs[k], rows*columns) })
	}
}
