package advisories

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"time"

	"github.com/carded-mcp/carded/crawler/fetch"
)

// downloadTimeout bounds the fetching of a zip, and not its reading.
const downloadTimeout = 15 * time.Minute

// download is a zip or a JSON file at a URL.
type download struct {
	client  *fetch.Client
	address *url.URL
}

// Read implements [Files]. A zip is read from its end, so it goes to a temporary file first.
func (d *download) Read(ctx context.Context, mark Mark, keep Keep) (Result, error) {
	file, err := os.CreateTemp("", "carded-advisories-")
	if err != nil {
		return Result{}, unwritable(err)
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil { // at once, so that no crash leaves it behind
		defer os.Remove(file.Name())
	}
	r := reading{keep: keep}
	if r.Result, err = d.fetch(ctx, mark, file); err != nil || r.Unchanged {
		return r.Result, err
	}
	switch formatOf(d.address.Path) {
	case zipFormat:
		err = r.zip(ctx, "", file)
	case yamlFormat:
		err = errYAML
	default:
		err = r.file(ctx, path.Base(d.address.Path), io.NewSectionReader(file, 0, maxFileBytes+1))
	}
	if err == nil {
		err = r.flush(ctx)
	}
	if err == nil && r.Records == 0 && r.Problems.Len() > 0 {
		err = failed(r.Problems.First[0].Code, "%s", r.Problems.First[0].Message)
	}
	return r.Result, err
}

func (d *download) fetch(ctx context.Context, mark Mark, into *os.File) (Result, error) {
	request := fetch.Request{URL: d.address.String(), Accept: "*/*", MaxBytes: maxFileBytes, Timeout: downloadTimeout, ETag: mark.ETag, LastModified: mark.LastModified}
	if formatOf(d.address.Path) == zipFormat {
		request.MaxBytes = maxZipBytes
	}
	answer, err := d.client.Read(ctx, request, func(body io.Reader) error {
		_, err := io.Copy(into, body)
		return err
	})
	_, local := errors.AsType[*fs.PathError](err)
	switch {
	case local:
		return Result{}, unwritable(err)
	case err != nil:
		return Result{}, fetchFailed(err)
	case answer.Status == http.StatusNotModified && mark != Mark{}:
		return Result{Unchanged: true, Mark: mark}, nil
	case answer.Status != http.StatusOK:
		return Result{}, refused(answer.Status, answer.RetryAfter)
	}
	return Result{Mark: Mark{answer.ETag, answer.LastModified}}, nil
}

func unwritable(err error) *Error {
	return failed(CodeUnreadable, "it cannot be saved in the temporary folder: %v", err)
}
