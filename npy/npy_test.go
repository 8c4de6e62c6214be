package npy_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec"
	_ "github.com/melspec-go/melspec/internal/seeded"
	"github.com/melspec-go/melspec/npy"
)

// ramp returns the first n values of every array in testdata.
func ramp(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(i)/4 - 1
	}
	return values
}

func saved(t testing.TB, name string) []byte {
	file, err := os.ReadFile(filepath.Join("testdata", name+".npy"))
	require.NoError(t, err)
	return file
}

func withHeader(text string, data ...byte) []byte {
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text)))
	return append(append(file, text...), data...)
}

func TestWriteEqualsNumPy(t *testing.T) {
	for name, a := range map[string]npy.Array{
		"cube":   {Data: ramp(24), Shape: []int{2, 3, 4}},
		"matrix": {Data: ramp(24), Shape: []int{6, 4}},
		"vector": {Data: ramp(24), Shape: []int{24}},
		"scalar": {Data: ramp(1), Shape: []int{}},
		"empty":  {Shape: []int{0, 80}},
	} {
		var file bytes.Buffer
		require.NoError(t, npy.Write(&file, a.Data, a.Shape...))
		assert.Equal(t, saved(t, name), file.Bytes(), name)
		got, err := npy.Read(&file)
		require.NoError(t, err)
		assert.Equal(t, a, got, name)
	}
}

func TestWriteRefusesBadShapes(t *testing.T) {
	var file bytes.Buffer
	assert.ErrorContains(t, npy.Write(&file, ramp(5), 2, 3), "does not fit 5 values")
	assert.ErrorContains(t, npy.Write(&file, ramp(6), -2, -3), "does not fit")
	assert.ErrorContains(t, npy.Write(&file, nil), "does not fit 0 values")
	assert.ErrorContains(t, npy.WriteHeader(&file, -1), "negative")
	assert.ErrorContains(t, npy.WriteHeader(&file, make([]int, 65)...), "65 axes")
	assert.Zero(t, file.Len())
}

func TestHeaderLengthIgnoresFirstSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rest := rapid.SliceOfN(rapid.IntMin(0), 0, 8).Draw(t, "rest")
		var empty, full bytes.Buffer
		require.NoError(t, npy.WriteHeader(&empty, append([]int{0}, rest...)...))
		require.NoError(t, npy.WriteHeader(&full, append([]int{math.MaxInt}, rest...)...))
		assert.Equal(t, empty.Len(), full.Len())
		assert.Zero(t, full.Len()%64)
	})
}

func TestReadEveryLayout(t *testing.T) {
	paths, err := filepath.Glob("testdata/cube*.npy")
	require.NoError(t, err)
	require.Len(t, paths, 7)
	for _, path := range paths {
		got, err := npy.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, npy.Array{Data: ramp(24), Shape: []int{2, 3, 4}}, got, path)
	}
}

func TestReadOtherWritersHeader(t *testing.T) {
	file := withHeader(`{"shape":(1L,1L),"fortran_order":False,"descr":"<f4"}`, 0, 0, 0x80, 0xBF)
	got, err := npy.Read(bytes.NewReader(file))
	require.NoError(t, err)
	assert.Equal(t, npy.Array{Data: ramp(1), Shape: []int{1, 1}}, got)
}

func TestReadStopsAfterOneArray(t *testing.T) {
	var file bytes.Buffer
	sizes := []int{100_001, 3}
	for _, n := range sizes {
		require.NoError(t, npy.Write(&file, ramp(n), n))
	}
	for _, n := range sizes {
		got, err := npy.Read(&file)
		require.NoError(t, err)
		assert.Equal(t, ramp(n), got.Data)
	}
}

func TestReadFrames(t *testing.T) {
	var got melspec.Spectrogram
	for _, name := range []string{"matrix", "matrix_fortran"} {
		for from := range 8 {
			for to := from; to < 9; to++ {
				require.NoError(t, npy.ReadFrames(&got, bytes.NewReader(saved(t, name)), from, to))
				want := ramp(24)[4*min(from, 6) : 4*min(to, 6)]
				assert.Equal(t, want, append([]float32{}, got.Data...))
				assert.Equal(t, [2]int{len(want) / 4, 4}, [2]int{got.Frames, got.Bands})
			}
		}
	}
	assert.ErrorContains(t, npy.ReadFrames(&got, bytes.NewReader(saved(t, "cube")), 0, 1), "not frames × bands")
}

func TestReadNamesTheFault(t *testing.T) {
	describe := func(descr, shape string) []byte {
		return withHeader("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}")
	}
	for want, file := range map[string][]byte{
		"not a .npy":      []byte("RIFF....WAVE"),
		".npz":            []byte("PK\x03\x04...."),
		"version 4":       []byte("\x93NUMPY\x04\x00"),
		"above the limit": []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
		"lacks":           withHeader("{}"),
		`dtype "|O"`:      describe("'|O'", "(1,)"),
		"structured":      describe("[('a', '<f4')]", "(1,)"),
		`bad size "-1"`:   describe("'<f4'", "(-1,)"),
		"more than":       describe("'<f4'", "(2000000000, 2000000000, 2000000000)"),
		"cut short":       describe("'<f4'", "(200000000,)"),
	} {
		_, err := npy.Read(bytes.NewReader(file))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"cube_fortran_big_float64", "cube_version2", "matrix", "matrix_fortran", "scalar", "empty"} {
		f.Add(saved(f, name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var s melspec.Spectrogram
		if npy.ReadFrames(&s, bytes.NewReader(file), 1, 3) == nil {
			require.Len(t, s.Data, s.Frames*s.Bands)
		}
		if a, err := npy.Read(bytes.NewReader(file)); err == nil {
			require.NoError(t, npy.Write(new(bytes.Buffer), a.Data, a.Shape...))
		}
	})
}
