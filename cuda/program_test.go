package cuda

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec"
	"github.com/melspec-go/melspec/internal/engine"
)

// With -v this prints the shared memory of a block, which depends on the Config and the card.
func TestWorkloadsFitSharedMemory(t *testing.T) {
	for _, c := range []melspec.Config{asr(), melspec.Lhotse(16000), melspec.Simli(16000), melspec.MSWC(16000), melspec.Whisper(128)} {
		p, err := melspec.New(c)
		require.NoError(t, err)
		rows := engine.PipelineOf(p).Code.Rows
		for _, card := range []struct {
			name  string
			bytes int
		}{{"sm_75", 64 << 10}, {"sm_86", 99 << 10}, {"sm_90", 227 << 10}} {
			lanes, pitch, bytes := chooseLanes(rows, card.bytes)
			t.Logf("FFT %d on %s: %d frames in %d bytes", c.STFT.NFFT, card.name, lanes, bytes)
			require.GreaterOrEqual(t, pitch, rows)
			require.LessOrEqual(t, 2*bytes, card.bytes, "two blocks must fit")
		}
	}
}
