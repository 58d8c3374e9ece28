// Package advisories reads advisories in the OSV format from a folder, a file, a zip or an API.
//
// It only ever says what a source holds now. What is no longer there is not mentioned, so
// a caller that keeps the records loses none to an outage.
package advisories

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// The kinds of [Source].
const (
	KindPath     = "path"
	KindDownload = "download"
	KindAPI      = "api"
)

// Source is a place that the operator named. One of its two readers is set.
type Source struct {
	// Name is the path, or the URL without its query.
	Name string
	Kind string
	// Files is set where all records are read, and API where one asks about packages.
	Files Files
	API   *API
}

// Files reads all the records of a source. It is not safe for concurrent use.
type Files interface {
	// Read passes on the records that may have changed since an earlier result's mark. It
	// fails if the source as a whole cannot be read, or if keep fails.
	Read(ctx context.Context, mark Mark, keep Keep) (Result, error)
}

// Found is a record, and the file within its source that holds it.
type Found struct {
	advisory.Record
	File string
}

// Keep stores a batch of records. It must not hold on to the slice.
type Keep func(context.Context, []Found) error

// Mark names the state of a download, so that it is not fetched again unchanged.
type Mark struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"last_modified,omitempty"`
}

// Result is what a reading found.
type Result struct {
	// Records counts those that were passed on.
	Records int
	// Problems each cost a file or a record. With Unchanged, the earlier ones still stand.
	Problems  Problems
	Unchanged bool
	Mark      Mark
	// Unanswered are the packages that an API failed to answer for.
	Unanswered []string
}

// New returns the source at a path or a URL. A URL that ends in .zip or .json is downloaded,
// and any other is an API. Its own origin may be on any address, and a redirect is held to web's networks.
func New(location string, web *fetch.Client) (Source, error) {
	if strings.TrimSpace(location) == "" {
		return Source{}, errors.New("give a URL or a path")
	}
	if !strings.Contains(location, "://") {
		path, err := filepath.Abs(location)
		return Source{Name: path, Kind: KindPath, Files: &folder{root: path}}, err
	}
	address, err := url.Parse(location)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return Source{}, errors.New("a URL must start with https:// or http://; give a folder or a file by its path")
	}
	client, err := web.WithNamedOrigin(address)
	if err != nil {
		return Source{}, err
	}
	name := (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimSuffix(address.Path, "/")}).String()
	if formatOf(address.Path) != unread {
		return Source{Name: name, Kind: KindDownload, Files: &download{client, address}}, nil
	}
	return Source{Name: name, Kind: KindAPI, API: newAPI(client.HTTP(), address)}, nil
}

// Error is the failure of a whole source.
type Error struct {
	Problem
	// RetryAfter is the pause that the source asked for, if any.
	RetryAfter time.Duration
	status     int
}

func (e *Error) Error() string { return e.Message }

func failed(code, format string, args ...any) *Error {
	return &Error{Problem: Problem{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// fetchFailed names a failed request without its URL, which may hold a key.
func fetchFailed(err error) *Error {
	cause := fetch.ErrorOf(err)
	return failed(string(cause.Code), "%s", cause.Message)
}

func refused(status int, retryAfter time.Duration) *Error {
	err := failed(CodeHTTPStatus, "it answered with the status %d", status)
	err.RetryAfter, err.status = retryAfter, status
	return err
}
