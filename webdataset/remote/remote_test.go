package remote_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/melspec-go/melspec/webdataset/remote"
)

var content = []byte(strings.Repeat("0123456789abcdefg", 10_000))

// failing passes on so many bytes of a response, and then calls fail.
type failing struct {
	http.ResponseWriter
	left int
	fail func()
}

func (f *failing) Write(p []byte) (int, error) {
	n, err := f.ResponseWriter.Write(p[:min(len(p), f.left)])
	if f.left -= n; f.left == 0 {
		_ = http.NewResponseController(f.ResponseWriter).Flush()
		f.fail()
	}
	return n, err
}

func breakOff() { panic(http.ErrAbortHandler) }

func serve(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// fetch reads a shard from a server whose handler is told the number of each request, from 1.
func fetch(ctx context.Context, handle func(w http.ResponseWriter, r *http.Request, number int64)) ([]byte, int64, error) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, requests.Add(1)) }))
	defer server.Close()
	name := strings.Replace(server.URL, "://", "://user:secret@", 1) + "/a.tar?signature=secret"
	shard, err := remote.Client{HTTP: server.Client(), Timeout: time.Second, Pause: time.Microsecond}.Open(ctx, name)
	if err != nil {
		return nil, requests.Load(), err
	}
	defer shard.Close()
	got, err := io.ReadAll(shard)
	return got, requests.Load(), err
}

func TestABrokenDownloadGoesOn(t *testing.T) {
	got, _, err := fetch(t.Context(), func(w http.ResponseWriter, r *http.Request, number int64) {
		switch {
		case number%3 == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case number == 2:
			serve(&failing{w, 999, func() { <-r.Context().Done() }}, r)
		default:
			serve(&failing{w, 20_001, breakOff}, r)
		}
	})
	require.NoError(t, err)
	assert.Equal(t, content, got)
}

func TestFailuresNameTheCauseAndNoSecret(t *testing.T) {
	for want, test := range map[string]struct {
		requests int64
		handle   func(w http.ResponseWriter, r *http.Request, number int64)
	}{
		"/a.tar: the server answers 404": {1, func(w http.ResponseWriter, r *http.Request, _ int64) { http.NotFound(w, r) }},
		"answers 500":                    {6, func(w http.ResponseWriter, _ *http.Request, _ int64) { w.WriteHeader(http.StatusInternalServerError) }},
		"/a.tar: Get: ":                  {6, func(http.ResponseWriter, *http.Request, int64) { breakOff() }},
		"the shard changed": {2, func(w http.ResponseWriter, r *http.Request, number int64) {
			w.Header().Set("ETag", fmt.Sprintf(`"%d"`, number))
			serve(&failing{w, 99, breakOff}, r)
		}},
		"broke at byte 99": {2, func(w http.ResponseWriter, r *http.Request, _ int64) {
			r.Header.Del("Range")
			serve(&failing{w, 99, breakOff}, r)
		}},
	} {
		_, requests, err := fetch(t.Context(), test.handle)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
		assert.Equal(t, test.requests, requests, want)
	}
	_, err := remote.Open(t.Context(), "s3://bucket/a.tar")
	assert.ErrorContains(t, err, "only http and https")
}

func TestTheContextEndsARead(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, _, err := fetch(ctx, func(w http.ResponseWriter, r *http.Request, _ int64) {
		serve(&failing{w, 99, func() { cancel(); <-r.Context().Done() }}, r)
	})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestALocalFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.tar")
	require.NoError(t, os.WriteFile(path, content, 0o666))
	shard, err := remote.Open(t.Context(), path)
	require.NoError(t, err)
	defer shard.Close()
	got, err := io.ReadAll(shard)
	require.NoError(t, err)
	assert.Equal(t, content, got)
}
