package audiofile

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/internal/race"
	"github.com/melspec-go/melspec/internal/source"
)

// exercise reads data in each way. Nothing may panic or take much memory, and a clean end must come at the stated length.
func exercise(t *testing.T, data []byte, start int64) {
	piece := make([]float32, 4096)
	allocated := allocatedBy(func() {
		for _, src := range bothWays(data) {
			r, err := NewReader(src, "clip")
			if err != nil {
				continue
			}
			err = r.SelectRange(start, -1)
			var total int64
			for reads := 0; err == nil && reads < 100; reads++ {
				var n int
				n, err = r.Read(piece)
				require.Equal(t, err == nil, n > 0)
				require.Zero(t, n%r.Info().Channels)
				total += int64(n / r.Info().Channels)
			}
			if errors.Is(err, io.EOF) && r.in.Size() >= 0 {
				if info, err := r.Stat(); err == nil && len(r.Repairs()) == 0 {
					require.Equal(t, info.Length, start+total)
				}
			}
			require.NoError(t, r.Close())
		}
	})
	if !race.Enabled {
		require.Less(t, allocated, uint64(64<<20))
	}
}

func FuzzReader(f *testing.F) {
	for name := range goldens(f) {
		data := fileBytes(f, name)
		f.Add(data[:min(len(data), 4000)], uint16(300))
	}
	f.Setenv("PATH", f.TempDir())
	f.Fuzz(func(t *testing.T, data []byte, start uint16) { exercise(t, data, int64(start)) })
}

// FuzzOpus gets past the Ogg checksums.
func FuzzOpus(f *testing.F) {
	for _, name := range []string{"speech.opus", "stereo.opus", "six.opus", "dtx.opus"} {
		var in source.Buffer
		var ogg oggReader
		in.Reset(bytes.NewReader(fileBytes(f, name)))
		ogg.reset(&in)
		var packets [4][]byte
		for i := range packets {
			packet, err := ogg.nextPacket(maxOpusPacketSize)
			require.NoError(f, err)
			packets[i] = bytes.Clone(packet)
		}
		f.Add(packets[0], packets[2], packets[3])
	}
	f.Setenv("PATH", f.TempDir())
	f.Fuzz(func(t *testing.T, head, a, b []byte) {
		if len(head)+len(a)+len(b) < 60_000 {
			exercise(t, opusFile(head, a, b, a[:min(len(a), 1)], a), 0)
		}
	})
}

// FuzzForeignChecks covers the parsers that run before ffmpeg does.
func FuzzForeignChecks(f *testing.F) {
	for name := range goldens(f) {
		if isForeign(name) {
			f.Add(fileBytes(f, name))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checks := []func(*source.Buffer) error{checkOgg, mpegLayer2.check, otherWAV.check}
		if format := recogniseForeign(data); format != nil && format.check != nil {
			checks = append(checks, format.check)
		}
		var in source.Buffer
		for _, check := range checks {
			in.Reset(bytes.NewReader(data))
			if err := check(&in); err != nil {
				require.ErrorContains(t, err, "at byte")
			}
		}
		content, _ := unendShortVorbis(&in)
		require.LessOrEqual(t, len(content), len(data))
	})
}
