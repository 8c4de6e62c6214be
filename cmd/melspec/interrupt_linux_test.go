package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASignalStopsFFmpegAndLeavesNoPartialFile(t *testing.T) {
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	require.NoError(t, err)
	// This ffmpeg says who it is, sends the signal to the command alone, and never ends.
	put(t, "ffmpeg", "#!/bin/sh\necho $$ > "+here+"/pid\nkill -TERM $PPID\nexec sleep 600\n")
	require.NoError(t, os.Chmod("ffmpeg", 0o755))
	t.Setenv("PATH", here+":"+os.Getenv("PATH"))
	put(t, "in/word/a.m4a", "\x00\x00\x00\x18ftypM4A \x00\x00\x00\x00M4A isom"+strings.Repeat("\x00", 100))
	for _, line := range []string{"extract in/word/a.m4a -o a.npy", "extract in -o out", "shards in -o shards"} {
		assert.Equal(t, outcome{status: -1, err: "melspec: interrupted\n"}, runChild(t, "plain", line), line)
		pid, err := strconv.Atoi(strings.TrimSpace(get(t, "pid")))
		require.NoError(t, err)
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH, line)
	}
	assert.Empty(t, slices.Concat(glob(t, "*.npy"), glob(t, ".*"), glob(t, "out/word/*")))
}
