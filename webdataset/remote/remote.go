// Package remote reads shards over HTTP, as from object storage with public or
// signed URLs. It is a package of its own so that other programs do not link net/http.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/melspec-go/melspec/webdataset"
)

// Open is [Client.Open] with the defaults. It suits a loader's ShardOptions.
func Open(ctx context.Context, name string) (io.ReadCloser, error) { return Client{}.Open(ctx, name) }

// A Client opens shards. A download lasts as long as the training on it, so one
// that breaks or stalls is taken up again where it stopped, five times in a row at most.
type Client struct {
	// HTTP is [http.DefaultClient] if it is nil. Its transport may add credentials.
	HTTP *http.Client
	// Timeout is how long the server may stay silent. 0 means a minute.
	Timeout time.Duration
	// Pause is the wait before a second try, and doubles for each further one. 0 means half a second.
	Pause time.Duration
}

const retries = 5

// Open opens an http or https URL, or else a local file. Reading ends with ctx.
// Errors never show a URL's password or query.
func (c Client) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	switch scheme, _, isURL := strings.Cut(name, "://"); {
	case !isURL:
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("remote: %s is not a regular file", name)
		}
		return os.Open(name)
	case !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https"):
		return nil, fmt.Errorf("remote: %s: only http and https are read; give a signed URL, or open it with the store's own client", webdataset.PublicName(name))
	}
	if c.HTTP == nil {
		c.HTTP = http.DefaultClient
	}
	c.Timeout, c.Pause = cmp.Or(c.Timeout, time.Minute), cmp.Or(c.Pause, time.Second/2)
	d := &download{Client: c, ctx: ctx, url: name}
	if err := d.retry(d.connect); err != nil {
		return nil, fmt.Errorf("remote: %s: %w", webdataset.PublicName(name), err)
	}
	return d, nil
}

// A download is the content of a URL, over as many requests as it takes.
type download struct {
	Client
	ctx    context.Context
	url    string
	offset int64
	// version is the ETag or date of the content, which later requests must match.
	version string

	body   io.ReadCloser // nil between requests
	hangUp context.CancelFunc
}

// A finalError is one that another try would not mend.
type finalError struct{ error }

var errSilent = errors.New("the server has stopped answering")

func (d *download) retry(try func() error) error {
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			return err
		}
		_ = d.Close()
		if _, final := errors.AsType[finalError](err); final || failures == retries {
			return cmp.Or(d.ctx.Err(), err)
		}
		select {
		case <-time.After(d.Pause << failures):
		case <-d.ctx.Done():
			return d.ctx.Err()
		}
	}
}

// watch calls wait, and hangs up if that takes longer than Timeout.
func (d *download) watch(wait func() error) error {
	timer := time.AfterFunc(d.Timeout, d.hangUp)
	err := wait()
	if !timer.Stop() && err != nil {
		return errSilent
	}
	if quoted, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%s: %w", quoted.Op, quoted.Err) // without the URL
	}
	return err
}

func (d *download) connect() error {
	ctx, hangUp := context.WithCancel(d.ctx)
	d.hangUp = hangUp
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url, http.NoBody)
	if err != nil {
		return finalError{errors.New("it is not a valid URL")}
	}
	request.Header.Set("Accept-Encoding", "identity") // or offsets would not be the file's
	if d.offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	}
	return d.watch(func() error {
		response, err := d.HTTP.Do(request) //nolint:bodyclose // Close does
		if err != nil {
			return err
		}
		d.body = response.Body
		return d.accept(response)
	})
}

// accept checks that a response goes on from d.offset of the same content.
func (d *download) accept(response *http.Response) error {
	status, version := response.StatusCode, cmp.Or(response.Header.Get("ETag"), response.Header.Get("Last-Modified"))
	switch {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fmt.Errorf("the server answers %s", response.Status)
	case status != http.StatusOK && status != http.StatusPartialContent:
		return finalError{fmt.Errorf("the server answers %s", response.Status)}
	case d.offset == 0:
		d.version = version
	case version != d.version:
		return finalError{errors.New("the shard changed while it was being read")}
	case !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.offset)):
		return finalError{fmt.Errorf("the connection broke at byte %d, and the server cannot go on from there", d.offset)}
	}
	return nil
}

func (d *download) Read(dst []byte) (n int, err error) {
	err = d.retry(func() error {
		if d.body == nil {
			if err := d.connect(); err != nil {
				return err
			}
		}
		return d.watch(func() (err error) {
			if n, err = d.body.Read(dst); n > 0 {
				d.offset += int64(n)
				return nil // the body gives any error again
			}
			return err
		})
	})
	return n, err
}

func (d *download) Close() error {
	d.hangUp()
	if d.body == nil {
		return nil
	}
	body := d.body
	d.body = nil
	return body.Close()
}
