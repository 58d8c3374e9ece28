package card

import "cmp"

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

// Protects reports whether the metadata is about the endpoint. It may name the
// endpoint itself or its origin; about anything else it must not be believed.
func (r *Resource) Protects(endpoint Address) bool {
	resource, err := ParseAddress(r.resource)
	return err == nil && resource.Site() == endpoint.Site() && (resource.Path == "" || resource.Path == endpoint.Path)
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
