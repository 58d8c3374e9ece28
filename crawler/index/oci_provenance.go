package index

import (
	"context"
	"net/http"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/verify"
)

const (
	bundleTypePrefix = "application/vnd.dev.sigstore.bundle"
	// emptyType is that of a bundle's config, which some registries list as its artifact type.
	emptyType = "application/vnd.oci.empty.v1+json"

	maxReferrers = 32
)

// imageProvenance verifies the Sigstore bundles that refer to an image's digest. The best counts.
func (o *oci) imageProvenance(ctx context.Context, pkg launch.Package, digest string) (card.Signature, error) {
	referrers, err := o.referrers(ctx, pkg, digest)
	if err != nil {
		return card.Signature{}, err
	}
	best := card.Signature{Status: card.Unsigned}
	for _, referrer := range referrers {
		bundle, err := o.bundleOf(ctx, at(pkg, referrer))
		if err != nil {
			return card.Signature{}, err
		}
		if bundle != nil {
			best = verify.Better(best, o.verifier.VerifyProvenance(ctx, pkg, card.File{Digest: digest}, bundle))
		}
	}
	return best, nil
}

// referrers returns the digests of the manifests that refer to an image and may hold a bundle.
func (o *oci) referrers(ctx context.Context, pkg launch.Package, digest string) (digests []string, err error) {
	add := func(list ociManifest) error {
		for _, d := range list.Manifests {
			if d.ArtifactType == "" || d.ArtifactType == emptyType || strings.HasPrefix(d.ArtifactType, bundleTypePrefix) {
				digests = append(digests, d.Digest)
			}
		}
		if len(digests) > maxReferrers {
			return problemf(card.ProblemTooLarge, "more than %d bundles are attached to the image", maxReferrers)
		}
		return nil
	}
	found, err := o.pages(ctx, pkg, "referrers/"+digest, "", func(page []byte) error {
		list, err := parseManifest(page, pkg)
		if err != nil {
			return err
		}
		return add(list)
	})
	if found || err != nil {
		return digests, err
	}
	// A registry without that API keeps the list under a tag.
	list, _, err := o.manifest(ctx, at(pkg, strings.Replace(digest, ":", "-", 1)))
	if err != nil && !ErrorOf(err).Missing() {
		return nil, err
	}
	err = add(list)
	return digests, err
}

// bundleOf returns nil for an artifact of another kind. One that is listed and not served is an outage.
func (o *oci) bundleOf(ctx context.Context, artifact launch.Package) ([]byte, error) {
	what := "a bundle of " + card.Quote(artifact.IndexName())
	m, _, err := o.manifest(ctx, artifact)
	switch {
	case err != nil && ErrorOf(err).Missing():
		return nil, o.failure(http.StatusNotFound, 0, what)
	case err != nil || len(m.Layers) != 1 || !strings.HasPrefix(m.Layers[0].MediaType, bundleTypePrefix):
		return nil, err
	case !tagOrDigest().MatchString(m.Layers[0].Digest):
		return nil, problemf(ProblemBadDocument, "%s has no SHA-256 digest", what)
	}
	blob, err := o.ask(ctx, http.MethodGet, artifact, "blobs/"+m.Layers[0].Digest, "*/*")
	switch {
	case err != nil:
		return nil, err
	case blob.missing:
		return nil, o.failure(http.StatusNotFound, 0, what)
	case digestOfBytes(blob.body) != m.Layers[0].Digest:
		return nil, digestMismatch(what)
	}
	return blob.body, nil
}
