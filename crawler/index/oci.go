package index

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/lazy"
	"github.com/carded-mcp/carded/launch"
)

// maxTagsChecked is how many of an image's version tags one check resolves.
const maxTagsChecked = 20

// check follows a digest, or a tag that moves such as latest, in one request: the release
// is the digest. Otherwise the releases are the version tags. A list of tags shows no
// digests, so it costs a request more for the newest, for that of pkg, and for each whose
// digest is remembered.
func (o *oci) check(ctx context.Context, pkg launch.Package, last Memory) (Memory, error) {
	ctx, cancel := context.WithTimeout(ctx, documentTimeout)
	defer cancel()
	if pkg.IsDigest() || pkg.Version != "" && !pkg.Pinned() {
		return o.follow(ctx, pkg)
	}
	now, err := o.versionTags(ctx, pkg)
	switch {
	case err != nil:
		return Memory{}, err
	case now.Newest == "":
		return o.follow(ctx, at(pkg, "latest"))
	}
	var remembered []string
	for _, v := range last.Versions {
		if len(v.Content) > 0 {
			remembered = append(remembered, v.Version)
		}
	}
	slices.SortFunc(remembered, func(a, b string) int { return launch.Compare(at(pkg, b), at(pkg, a)) })
	wanted := slices.Concat(remembered[:min(len(remembered), maxTagsChecked-2)], []string{now.Newest, pkg.Version})
	for i, v := range now.Versions {
		if slices.Contains(wanted, v.Version) {
			digest, err := o.digestOf(ctx, at(pkg, v.Version))
			if err != nil {
				return Memory{}, err
			}
			now.Versions[i].Content = []card.File{{Digest: digest}}
		}
	}
	return now, nil
}

func (o *oci) follow(ctx context.Context, tag launch.Package) (Memory, error) {
	digest, err := o.digestOf(ctx, tag)
	if err != nil {
		return Memory{}, err
	}
	return Memory{Newest: digest, Versions: []Version{{Version: digest, Content: []card.File{{Digest: digest}}}}}, nil
}

// release dates an image by its signature alone: the time inside an image is whatever
// its publisher wrote.
func (o *oci) release(ctx context.Context, pkg launch.Package) (card.Release, error) {
	if pkg.Version == "" {
		tags, err := o.versionTags(ctx, pkg)
		if err != nil {
			return card.Release{}, err
		}
		pkg.Version = cmp.Or(tags.Newest, "latest")
	}
	_, digest, err := o.manifest(ctx, pkg)
	if err != nil {
		return card.Release{}, err
	}
	if !pkg.Pinned() {
		pkg.Version = digest
	}
	release := card.Release{Package: pkg.String(), Content: []card.File{{Digest: digest}}}
	release.Provenance, err = o.imageProvenance(ctx, pkg, digest)
	release.PublishedAt = release.Provenance.SignedAt
	return release, err
}

var (
	tagOrDigest = lazy.Regexp(`^(\w[\w.-]{0,127}|sha256:[0-9a-f]{64})$`)
	nextLink    = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="?next`)

	manifestTypes = strings.Join([]string{
		string(types.OCIImageIndex), string(types.OCIManifestSchema1), string(types.DockerManifestList), string(types.DockerManifestSchema2),
	}, ", ")
)

func (o *oci) askManifest(ctx context.Context, method string, pkg launch.Package) (ociAnswer, error) {
	if !tagOrDigest().MatchString(pkg.Version) {
		return ociAnswer{}, noSuchVersion(pkg)
	}
	answer, err := o.ask(ctx, method, pkg, "manifests/"+pkg.Version, manifestTypes)
	if err == nil && answer.missing {
		err = noSuchVersion(pkg)
	}
	return answer, err
}

// digestOf asks with HEAD, which registries do not count as a pull.
func (o *oci) digestOf(ctx context.Context, pkg launch.Package) (string, error) {
	answer, err := o.askManifest(ctx, http.MethodHead, pkg)
	digest := sha256Digest(strings.TrimPrefix(answer.header.Get("Docker-Content-Digest"), "sha256:"))
	if err == nil && digest == "" {
		_, digest, err = o.manifest(ctx, pkg)
	}
	return digest, err
}

// An ociManifest is that of an image or an artifact, or an index of them.
type ociManifest struct {
	SchemaVersion int             `json:"schemaVersion"`
	Manifests     []ociDescriptor `json:"manifests"`
	Layers        []ociDescriptor `json:"layers"`
}

type ociDescriptor struct {
	MediaType    string `json:"mediaType"`
	ArtifactType string `json:"artifactType"`
	Digest       string `json:"digest"`
}

func (o *oci) manifest(ctx context.Context, pkg launch.Package) (m ociManifest, digest string, err error) {
	answer, err := o.askManifest(ctx, http.MethodGet, pkg)
	if err != nil {
		return m, "", err
	}
	digest = digestOfBytes(answer.body)
	if pkg.IsDigest() && digest != pkg.Version {
		return m, "", digestMismatch("a manifest of " + card.Quote(pkg.IndexName()))
	}
	m, err = parseManifest(answer.body, pkg)
	return m, digest, err
}

func parseManifest(data []byte, pkg launch.Package) (m ociManifest, err error) {
	if json.Unmarshal(data, &m, lenient) != nil || m.SchemaVersion != 2 {
		return m, problemf(ProblemBadDocument, "the answer for %s is not an OCI manifest", card.Quote(pkg.IndexName()))
	}
	return m, nil
}

func digestOfBytes(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// versionTags lists the tags that name a release, without their digests.
func (o *oci) versionTags(ctx context.Context, pkg launch.Package) (listed Memory, err error) {
	found, err := o.pages(ctx, pkg, "tags/list", "n=1000", func(page []byte) error {
		var list struct {
			Name string   `json:"name"`
			Tags []string `json:"tags"`
		}
		if json.Unmarshal(page, &list, lenient) != nil || list.Name == "" && list.Tags == nil {
			return problemf(ProblemBadDocument, "the answer for %s is not a list of tags", card.Quote(pkg.IndexName()))
		}
		for _, tag := range list.Tags {
			if tagOrDigest().MatchString(tag) && at(pkg, tag).Pinned() {
				listed.Versions = append(listed.Versions, Version{Version: tag})
			}
		}
		if len(listed.Versions) > maxListed {
			return listsTooMany()
		}
		return nil
	})
	if err == nil && !found {
		err = o.noSuchPackage(pkg)
	}
	listed.sort()
	listed.Versions = slices.CompactFunc(listed.Versions, func(a, b Version) bool { return a.Version == b.Version })
	listed.Newest = highest(pkg, listed.Versions, func(Version) bool { return true })
	return listed, err
}

// pages reads each page of a list, and reports whether there is such a list. Of the link
// to the next page it takes only the query.
func (o *oci) pages(ctx context.Context, pkg launch.Package, path, query string, read func(page []byte) error) (found bool, err error) {
	const maxPages = 500
	for page := range maxPages {
		answer, err := o.ask(ctx, http.MethodGet, pkg, strings.TrimSuffix(path+"?"+query, "?"), "application/json, "+string(types.OCIImageIndex))
		switch {
		case err != nil || answer.missing && page == 0:
			return false, err
		case answer.missing:
			return false, o.failure(http.StatusNotFound, 0, "a page about "+card.Quote(pkg.IndexName()))
		}
		if err := read(answer.body); err != nil {
			return false, err
		}
		link := nextLink.FindStringSubmatch(answer.header.Get("Link"))
		if link == nil {
			return true, nil
		}
		next, err := url.Parse(link[1])
		if err != nil {
			return false, problemf(ProblemBadDocument, "a page about %s has a malformed link", card.Quote(pkg.IndexName()))
		}
		query = next.Query().Encode()
	}
	return false, listsTooMany()
}
