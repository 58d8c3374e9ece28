package index

import (
	"context"
	"io"
	"net/url"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/launch"
)

// npm reads an npm index.
type npm struct{ *remote }

// The short form of a document has no times and no scripts, but says which versions have scripts.
const (
	npmFullForm  = "application/json"
	npmShortForm = "application/vnd.npm.install-v1+json, application/json;q=0.8"
)

func (n npm) check(ctx context.Context, pkg launch.Package, last Memory) (Memory, error) {
	doc, err := n.list(ctx, pkg, npmFullForm, last)
	return doc.Memory, err
}

// list keeps the manifest of the package's version, if that names one release.
func (n npm) list(ctx context.Context, pkg launch.Package, form string, last Memory) (npmDocument, error) {
	var doc npmDocument
	req := fetch.Request{URL: n.URL() + "/" + strings.ReplaceAll(pkg.IndexName(), "/", "%2f"), Accept: form}
	answer, err := n.document(ctx, pkg, req, last, func(body io.Reader) (err error) {
		doc, err = readNPMDocument(body, pkg)
		return err
	})
	switch {
	case err != nil || !answer.changed:
		return npmDocument{Memory: answer.memory}, err
	case len(doc.Versions) == 0:
		return npmDocument{}, n.noSuchPackage(pkg)
	}
	answer.memory.Newest, answer.memory.Tags, answer.memory.Versions = doc.resolveNPM(at(pkg, "")), doc.Tags, doc.Versions
	doc.Memory = answer.memory
	return doc, nil
}

// find returns a document that holds the manifest of what pkg resolves to.
func (n npm) find(ctx context.Context, pkg launch.Package) (npmDocument, Version, error) {
	doc, err := n.list(ctx, pkg, npmFullForm, Memory{})
	if err != nil {
		return doc, Version{}, err
	}
	listed, err := doc.Resolve(pkg)
	if err != nil || listed.Version == pkg.Version {
		return doc, listed, err
	}
	// Asking twice is cheaper than holding every manifest until the tags are known.
	return n.find(ctx, at(pkg, listed.Version))
}

// release joins what the index's manifest says with what the archive holds. The publisher
// writes both, and npm acts on either.
func (n npm) release(ctx context.Context, pkg launch.Package) (card.Release, error) {
	doc, listed, err := n.find(ctx, pkg)
	if err != nil {
		return card.Release{}, err
	}
	pkg = at(pkg, listed.Version)
	dist := doc.kept.Dist.value
	var archive *npmArchive
	req := fetch.Request{URL: dist.Tarball.value, Accept: "*/*", MaxBytes: maxArchiveBytes, Timeout: archiveTimeout}
	err = n.download(ctx, "the archive of "+card.Quote(pkg.String()), req, func(body io.Reader) (err error) {
		archive, err = readNPMArchive(body, dist)
		return err
	})
	if err != nil {
		return card.Release{}, err
	}

	release := card.Release{
		Package: pkg.String(), Content: []card.File{{Digest: archive.digest}}, PublishedAt: listed.PublishedAt, Deprecated: listed.Deprecated,
		Manifest: listed.Manifest, Scripts: archive.scripts(doc.kept), Provenance: card.Signature{Status: card.Unsigned},
	}
	programs := map[string]bool{}
	for _, m := range []npmManifest{doc.kept, archive.manifest} {
		for _, program := range m.programs(pkg.IndexName(), archive.paths) {
			programs[program] = true
		}
	}
	release.Programs = sortedKeys(programs)
	release.Dependencies, err = n.dependencies(ctx, doc.kept, archive)
	if err == nil && listed.Attested {
		release.Provenance, err = n.provenance(ctx, pkg, release.Content[0], fetch.Request{URL: n.attestationsURL(pkg, dist.Attestations.value.URL.value)})
	}
	return release, err
}

func (n npm) attestationsURL(pkg launch.Package, announced string) string {
	const marker = "/-/npm/v1/attestations/"
	u, err := url.Parse(announced)
	if err != nil {
		u = &url.URL{Path: marker + pkg.IndexName() + "@" + pkg.Version}
	}
	return n.atIndex(u, n.URL(), marker)
}
