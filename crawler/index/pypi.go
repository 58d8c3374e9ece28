package index

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/launch"
)

// pypi reads a Python index by the simple API.
type pypi struct {
	*remote
	// simple is the URL of that API, and root the one above it.
	simple, root string
	// zipTurns bounds how many zip files are in memory at once.
	zipTurns chan struct{}
}

// newPyPI takes an index's URL with or without the /simple that pip is given.
func newPyPI(from *remote) pypi {
	p := pypi{remote: from, simple: from.URL() + "/simple", root: from.URL(), zipTurns: make(chan struct{}, 2)}
	for _, suffix := range []string{"/simple", "/+simple"} {
		if strings.HasSuffix(from.url.Path, suffix) {
			p.simple, p.root = from.URL(), strings.TrimSuffix(from.URL(), suffix)
		}
	}
	return p
}

func (p pypi) check(ctx context.Context, pkg launch.Package, last Memory) (Memory, error) {
	doc, err := p.list(ctx, pkg, last)
	return doc.Memory, err
}

func (p pypi) list(ctx context.Context, pkg launch.Package, last Memory) (pypiDocument, error) {
	var files []pypiFile
	req := fetch.Request{URL: p.simple + "/" + pkg.IndexName() + "/", Accept: "application/vnd.pypi.simple.v1+json, text/html;q=0.1"}
	answer, err := p.document(ctx, pkg, req, last, func(body io.Reader) (err error) {
		files, err = readPyPIFiles(body, pkg)
		return err
	})
	if err != nil || !answer.changed {
		return pypiDocument{Memory: answer.memory}, err
	}
	doc := newPyPIDocument(pkg, files, answer)
	if len(doc.Versions) == 0 {
		return pypiDocument{}, p.noSuchPackage(pkg)
	}
	return doc, nil
}

func (p pypi) release(ctx context.Context, pkg launch.Package) (card.Release, error) {
	doc, err := p.list(ctx, pkg, Memory{})
	if err != nil {
		return card.Release{}, err
	}
	listed, err := doc.Resolve(pkg)
	switch {
	case err != nil:
		return card.Release{}, err
	case len(listed.Content) == 0:
		return card.Release{}, problemf(ProblemBadDocument, "the index does not state a SHA-256 for each of the release's files")
	case len(listed.Content) > maxFacts:
		return card.Release{}, tooManyFacts()
	}
	pkg = at(pkg, listed.Version)
	files := doc.files[listed.Version]
	contents, err := p.contents(ctx, doc, files)
	if err != nil {
		return card.Release{}, err
	}
	if script := buildScript(files); script != "" {
		contents.scripts["build"] = script
	}
	release := card.Release{
		Package: pkg.String(), Content: listed.Content, PublishedAt: listed.PublishedAt, Deprecated: listed.Deprecated,
		Programs: sortedKeys(contents.programs),
	}
	if len(contents.scripts) > 0 {
		release.Scripts = contents.scripts
	}
	var required []dependency
	for _, line := range sortedKeys(contents.requirements) {
		required = append(required, pythonDependency(line))
	}
	release.Dependencies, err = resolveDependencies(ctx, required, func(ctx context.Context, pkg launch.Package) (scriptLister, error) {
		return p.list(ctx, pkg, Memory{})
	})
	if err == nil {
		release.Provenance, err = p.releaseProvenance(ctx, pkg, files)
	}
	return release, err
}

// What a release's install script is said to be, if it has source to build.
const (
	alwaysBuilds    = "runs the build code of its source archive, since it has no wheel"
	sometimesBuilds = "runs the build code of its source archive where none of its wheels fits"
)

func buildScript(files []pypiFile) string {
	// An installer takes a yanked file only if there is no other.
	if kept := slices.DeleteFunc(slices.Clone(files), func(f pypiFile) bool { return f.yanked != "" }); len(kept) > 0 {
		files = kept
	}
	switch {
	case !slices.ContainsFunc(files, pypiFile.isWheel):
		return alwaysBuilds
	case slices.ContainsFunc(files, pypiFile.isSource) && !slices.ContainsFunc(files, pypiFile.fitsEverywhere):
		return sometimesBuilds
	}
	return ""
}

// releaseProvenance is valid only if one signer vouches for every file, since a host may install any of them.
func (p pypi) releaseProvenance(ctx context.Context, pkg launch.Package, files []pypiFile) (card.Signature, error) {
	all := make(card.Signatures, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, file := range files {
		all[i].Status = card.Unsigned
		if file.provenance == "" {
			continue
		}
		group.Go(func() error {
			announced, err := url.Parse(file.provenance)
			if err != nil {
				return problemf(ProblemBadDocument, "the provenance of %s has a malformed URL", card.Quote(file.Name))
			}
			req := fetch.Request{URL: p.atIndex(announced, p.root, "/integrity/"), Accept: "application/vnd.pypi.integrity.v1+json, application/json;q=0.8"}
			all[i], err = p.provenance(ctx, at(pkg, file.version), file.File, req)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return card.Signature{}, err
	}
	return together(all, files), nil
}

func together(all card.Signatures, files []pypiFile) card.Signature {
	for _, status := range []card.SignatureStatus{card.Invalid, card.Unsigned, card.Unverifiable} {
		if i := slices.IndexFunc(all, func(s card.Signature) bool { return s.Status == status }); i >= 0 {
			if status == card.Invalid {
				all[i].Problem = card.Quote(files[i].Name) + ": " + all[i].Problem
			}
			return all[i]
		}
	}
	for i, sig := range all {
		// A policy that asks for a ref must not be met by one file alone.
		if sig.Signer != all[0].Signer || sig.Ref != all[0].Ref {
			return card.Signature{Status: card.Invalid, Problem: fmt.Sprintf("%s and %s have different signers", card.Quote(files[0].Name), card.Quote(files[i].Name))}
		}
	}
	return slices.MaxFunc(all, func(a, b card.Signature) int { return a.SignedAt.Compare(b.SignedAt) })
}
