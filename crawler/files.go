package crawler

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/carded-mcp/carded/crawler/fetch"
)

// Files serves a web root in place of the web, so that a site can be crawled
// before it is published. It never uses the network.
type Files struct {
	Root fs.FS
	// Site is the only site that the files stand for. If it is empty they stand
	// for any, so that a card's absolute links to its own site lead back here.
	Site string
}

// Get implements [Getter].
func (f Files) Get(_ context.Context, r fetch.Request) (fetch.Response, error) {
	resp := fetch.Response{Status: http.StatusNotFound, URL: r.URL}
	target, err := url.Parse(r.URL)
	if err != nil {
		return resp, &fetch.Error{Code: fetch.CodeBadURL, Message: "the URL is not valid", Err: err}
	}
	if f.Site != "" && siteOf(r.URL) != f.Site {
		return resp, nil
	}
	name := strings.TrimPrefix(path.Clean("/"+target.Path), "/")
	if strings.HasSuffix(target.Path, "/") {
		name = path.Join(name, "index.html")
	}
	info, err := fs.Stat(f.Root, name)
	if err != nil || info.IsDir() {
		return resp, nil //nolint:nilerr // like a web server, it has no document there
	}
	resp.Body, err = f.read(name, r.MaxBytes+1)
	if err != nil {
		return resp, &fetch.Error{Code: fetch.CodeFetchFailed, Message: err.Error(), Err: err}
	}
	if int64(len(resp.Body)) > r.MaxBytes && !r.Prefix {
		return resp, &fetch.Error{Code: fetch.CodeTooLarge, Message: fmt.Sprintf("the file is larger than %d MiB", r.MaxBytes>>20)}
	}
	resp.Status = http.StatusOK
	return resp, nil
}

func (f Files) read(name string, limit int64) ([]byte, error) {
	file, err := f.Root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
