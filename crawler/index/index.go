// Package index reads what npm, PyPI and image registries say of a package's
// releases, and verifies their provenance.
//
// It asks only the indexes that the operator named, since a question gives a
// package's name away. It runs nothing, and writes nothing to disk. Whatever an
// index sends may be hostile, so every read is bounded, and every error is an [*Error].
package index

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/verify"
)

// Indexes are those that the operator named. Nil has none. It is safe for concurrent use.
type Indexes struct {
	// readers are by [Setting.key].
	readers map[string]reader
}

// A reader speaks the protocol of one type of index.
type reader interface {
	check(ctx context.Context, pkg launch.Package, last Memory) (Memory, error)
	release(ctx context.Context, pkg launch.Package) (card.Release, error)
}

// New makes no request. Each index may be at any address, while what it points or
// redirects to elsewhere must lie in the networks of web.
func New(settings []Setting, web *fetch.Client, verifier *verify.Verifier) (*Indexes, error) {
	x := &Indexes{readers: map[string]reader{}}
	for _, s := range settings {
		client, err := web.WithNamedOrigin(s.url)
		if err != nil {
			return nil, fmt.Errorf("the %s index: %w", s.Type, err)
		}
		from := &remote{Setting: s, web: client, verifier: verifier}
		switch s.Type {
		case NPM:
			x.readers[s.key()] = npm{from}
		case PyPI:
			x.readers[s.key()] = newPyPI(from)
		case OCI:
			x.readers[s.key()] = newOCI(from)
		}
	}
	return x, nil
}

// Has reports whether the package's index was named. A package URL that names its own
// repository_url has none.
func (x *Indexes) Has(pkg launch.Package) bool { return x != nil && x.readers[keyOf(pkg)] != nil }

// Check returns what the index lists of a package now. Given the memory that it last
// returned, it costs one request if nothing has changed, and returns that memory.
// Only for an image does the version of pkg matter: it is the tag to follow, and
// following version tags costs a request more for each.
func (x *Indexes) Check(ctx context.Context, pkg launch.Package, last Memory) (Memory, error) {
	from, err := x.readerOf(pkg)
	if err != nil {
		return Memory{}, err
	}
	return from.check(ctx, pkg, last)
}

// Release reads the release that a version, tag or range leads to, or with none the
// newest, and verifies its provenance. It is whole, or there is an error.
func (x *Indexes) Release(ctx context.Context, pkg launch.Package) (card.Release, error) {
	from, err := x.readerOf(pkg)
	if err != nil {
		return card.Release{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	release, err := from.release(ctx, pkg)
	if err == nil {
		err = checkSize(release)
	}
	if err != nil {
		return card.Release{}, err
	}
	return release, nil
}

// plainName has no part that could mean something else in a URL's path.
var plainName = regexp.MustCompile(`^@?[\w~-][\w.~:-]*(/[\w~-][\w.~-]*)*$`)

func (x *Indexes) readerOf(pkg launch.Package) (reader, error) {
	switch {
	case !x.Has(pkg):
		return nil, problemf(ProblemNoIndex, "%s", Hint(pkg))
	case !plainName.MatchString(pkg.IndexName()):
		return nil, problemf(ProblemNoSuchPackage, "%s is not the name of a package", card.Quote(pkg.IndexName()))
	}
	return x.readers[keyOf(pkg)], nil
}

// Readable reports whether an index could be named for the package.
func Readable(pkg launch.Package) bool { return keyOf(pkg) != "" }

// Hint is a sentence that says how to name the index of a package that has none, or
// that it can have none.
func Hint(pkg launch.Package) string {
	key := keyOf(pkg)
	switch {
	case key == "":
		return "no index can be read for " + card.Quote(pkg.ID) + ": only for npm, PyPI and images, and not with a repository of their own"
	case !strings.Contains(key, "="):
		key += "=URL"
	}
	return "no index is named for " + card.Quote(pkg.ID) + ": name one with --package-index " + card.Printable(key)
}
