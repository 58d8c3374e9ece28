package card

import (
	"cmp"
	"slices"
	"strings"
)

// Resource is OAuth protected-resource metadata (RFC 9728): where to sign in to
// a server, and with which scopes.
type Resource struct {
	resource string
	listing  Listing
}

func isResource(root value) bool {
	return root.get("resource").isString() &&
		!root.get("tools", "serverinfo", "remotes", "transport", "transports", "endpoint", "servers", "mcpservers").exists()
}

func (r *reader) readResource(root value) *Resource {
	d := draft{reader: r, sources: Declared}
	d.readAuth(root)
	if len(root.get("authorizationservers").items()) > 0 {
		d.addName(KindAuth, AuthOAuth)
	}
	d.Facts, d.Documents = Union(d.Facts), []string{r.url}
	d.Name = label(cmp.Or(root.get("resourcename").str(), root.get("resource").str()), maxLabelBytes)
	return &Resource{resource: root.get("resource").str(), listing: d.Listing}
}

// Protects reports whether the metadata is about the endpoint.
func (r *Resource) Protects(endpoint Address) bool { return Protects(r.resource, endpoint) }

// Protects reports whether the "resource" in OAuth metadata is the endpoint, a path above
// it or its origin, as hosts accept. About anything else metadata must not be believed.
func Protects(resource string, endpoint Address) bool {
	named, err := ParseAddress(resource)
	return err == nil && named.Site() == endpoint.Site() && strings.HasPrefix(endpoint.Path+"/", named.Path+"/")
}

// MetadataURLs returns where hosts look for an endpoint's OAuth metadata if its
// challenge names no place, in the order in which they do.
func MetadataURLs(endpoint Address) []string {
	root := endpoint.Site() + "/.well-known/oauth-protected-resource"
	return slices.Compact([]string{root + strings.TrimPrefix(endpoint.String(), endpoint.Site()), root + endpoint.Path, root})
}

// For returns the metadata as part of the server at an endpoint.
func (r *Resource) For(endpoint Address) Listing {
	listing := r.listing
	listing.Name = ""
	return listing.At(endpoint)
}

// Alone returns the metadata as a server, for when it is offered as a card.
func (r *Resource) Alone() Listing {
	listing := r.listing
	listing.sole = true
	return listing
}
