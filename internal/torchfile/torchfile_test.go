package torchfile

import (
	"archive/zip"
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/melspec-go/melspec/internal/rawfloat"
	_ "github.com/melspec-go/melspec/internal/seeded"
)

type dense struct {
	data  []float32
	shape []int
}

func readDense(file []byte) (dense, error) {
	var t Tensor
	if err := t.Read(file); err != nil {
		return dense{}, err
	}
	n, err := rawfloat.Count(t.Shape, MaxValues)
	d := dense{data: make([]float32, n), shape: t.Shape}
	rawfloat.Gather(d.data, t.Storage, t.Shape, t.Strides)
	return d, err
}

func saved(t testing.TB, name string) []byte {
	file, err := os.ReadFile(filepath.Join("testdata", name+".pt"))
	require.NoError(t, err)
	return file
}

// deflated makes an archive of alternating names and contents.
func deflated(t testing.TB, entries ...string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i := 0; i < len(entries); i += 2 {
		w, err := archive.Create("x/" + entries[i])
		require.NoError(t, err)
		_, err = w.Write([]byte(entries[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return file.Bytes()
}

// pickleWith takes the instructions for an offset, a shape and strides.
func pickleWith(layout string) string {
	return "\x80\x02ctorch._utils\n_rebuild_tensor_v2\n((X\x07\x00\x00\x00storagectorch\nFloatStorage\n" +
		"X\x01\x00\x00\x000X\x06\x00\x00\x00cuda:0K\x01tQ" + layout + "\x89ccollections\nOrderedDict\n)RtR."
}

func TestReadsPyTorchFiles(t *testing.T) {
	for name, want := range map[string]dense{
		"view":        {[]float32{6, 7, 8, 11, 12, 13}, []int{2, 3}},
		"transposed":  {[]float32{0, 5, 1, 6, 2, 7}, []int{3, 2}},
		"expanded":    {[]float32{0, 1, 2, 0, 1, 2}, []int{2, 3}},
		"scalar":      {[]float32{7}, []int{}},
		"four_axes":   {[]float32{0, 1, 2, 3}, []int{1, 2, 1, 2}},
		"empty":       {[]float32{}, []int{128, 0}},
		"no_checksum": {[]float32{0, 1}, []int{2}},
	} {
		got, err := readDense(saved(t, name))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestReadsRareSpellings(t *testing.T) {
	longAndMemo := pickleWith("\x8a\x00" + "\x8a\x01\x01\x85r\x00\x01\x00\x00" + "j\x00\x01\x00\x00")
	got, err := readDense(deflated(t, "data.pkl", longAndMemo, "byteorder", "big", "data/0", "\x3f\x80\x00\x00"))
	require.NoError(t, err)
	assert.Equal(t, dense{[]float32{1}, []int{1}}, got)
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SliceOfN(rapid.IntRange(0, 4), 0, 4).Draw(t, "shape")
		n, _ := rawfloat.Count(shape, math.MaxInt)
		data := rapid.SliceOfN(rapid.Float32(), n, n).Draw(t, "data")
		before := rapid.IntRange(0, 100).Draw(t, "bytes before")
		file, err := Append(make([]byte, before), data, shape...)
		require.NoError(t, err)
		file = file[before:]

		got, err := readDense(file)
		require.NoError(t, err)
		require.Equal(t, dense{data, shape}, got)
		a, err := openArchive(file)
		require.NoError(t, err)
		start, err := a.entries[2].DataOffset()
		require.NoError(t, err)
		require.Zero(t, start%alignment)
	})
}

func TestRefusalsNameTheCause(t *testing.T) {
	withPickle := func(pickle string) []byte { return deflated(t, "data.pkl", pickle, "data/0", "1234") }
	damaged, err := Append(nil, []float32{1}, 1)
	require.NoError(t, err)
	damaged[bytes.Index(damaged, rawfloat.Bytes([]float32{1}))] ^= 1
	for want, file := range map[string][]byte{
		"torch.DoubleStorage": saved(t, "double"),
		"single tensor":       saved(t, "dict"),
		"before 1.6":          saved(t, "legacy"),
		"protocol 4":          saved(t, "protocol4"),
		"not a whole zip":     saved(t, "view")[:500],
		"checksum":            damaged,
		"builtins.print":      withPickle("\x80\x02cbuiltins\nprint\n)R."),
		"outside its storage": withPickle(pickleWith("K\x00K\x02\x85K\x01\x85")),
		"bad storage key":     withPickle(pickleWith("J\xff\xff\xff\xffK\x01\x85K\x01\x85")),
		"more than the limit": withPickle(pickleWith("K\x00M\xff\xffM\xff\xff\x86K\x00K\x00\x86")),
		"above the limit":     withPickle(string(make([]byte, maxPickleBytes+1))),
		`entry "data/0"`:      deflated(t, "data.pkl", pickleWith("K\x00))")),
	} {
		assert.ErrorContains(t, new(Tensor).Read(file), want)
	}
	_, err = Append(nil, []float32{1}, 2)
	assert.ErrorContains(t, err, "does not fit")
}

func FuzzRead(f *testing.F) {
	f.Add(saved(f, "view"))
	f.Add(saved(f, "no_checksum"))
	f.Add(deflated(f, "data.pkl", pickleWith("K\x00))"), "data/0", "1234"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if d, err := readDense(file); err == nil {
			require.NoError(t, rawfloat.CheckShape(d.shape, len(d.data)))
		}
	})
}

// FuzzPickle reaches what the archive's checksums hide from FuzzRead.
func FuzzPickle(f *testing.F) {
	f.Add(pickleTensor([]int{4, 5}, 20))
	f.Add([]byte(pickleWith("\x8a\x01\x02K\x02K\x03\x86q\x01h\x01")))
	storage := make([]float32, 20)
	f.Fuzz(func(t *testing.T, pickle []byte) {
		v, err := parseView(pickle)
		if err != nil {
			return
		}
		if from, to, err := v.span(len(storage)); err == nil {
			n, err := rawfloat.Count(v.shape, maxExpanded)
			require.NoError(t, err)
			rawfloat.Gather(make([]float32, n), storage[from:to:to], v.shape, v.strides)
		}
	})
}
