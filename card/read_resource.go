package card

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Resource is OAuth protected-resource metadata (RFC 9728): where to sign in to
// a server, and with which scopes.
type Resource struct {
	// resources has several values if the key repeats.
	resources []string
	// protectsAny means that we cannot tell which resource a host would read.
	protectsAny bool
	listing     Listing
}

func isResource(root value) bool {
	return root.get("resource").isString() &&
		!root.get("tools", "serverinfo", "remotes", "transport", "transports", "endpoint", "servers", "mcpservers").exists()
}

// unreadableMetadata is the key of the [KindUnreadable] fact of OAuth metadata.
const unreadableMetadata = "the request for its OAuth metadata"

// ReadMetadata reads what is served where hosts look for OAuth metadata, as they do:
// whatever else it holds, and with repeated keys or half a character. Metadata past our
// limits, which hosts do not have, gives a [KindUnreadable] fact. Any other JSON gives an
// empty Reading. The error is always a *[Problem].
func ReadMetadata(documentURL string, body []byte) (Reading, error) {
	root, problem := parseDocument(body)
	if problem != nil && problem.Code != ProblemHTML {
		if lenient, again := parseAnswer(bytes.TrimPrefix(body, []byte("\ufeff"))); again == nil || again.Code != ProblemInvalidJSON {
			root, problem = lenient, again
		}
	}
	if problem != nil && (problem.Code == ProblemHTML || problem.Code == ProblemInvalidJSON) {
		problem.URL = documentURL
		return Reading{}, problem
	}
	r := reader{url: documentURL, base: new(url.URL), overflow: problem}
	resource := r.readResource(root)
	if r.overflow != nil {
		d := draft{reader: &r, sources: Declared}
		d.markUnreadable(unreadableMetadata)
		resource.listing.Facts, resource.protectsAny = d.Facts, true
	} else if len(resource.resources) == 0 {
		return Reading{}, nil
	}
	return Reading{Resource: resource}, nil
}

func (r *reader) readResource(root value) *Resource {
	d := draft{reader: r, sources: Declared}
	d.readAuth(root)
	if slices.ContainsFunc(root.all("authorizationservers"), func(v value) bool { return len(v.items()) > 0 }) {
		d.addName(KindAuth, AuthOAuth)
	}
	d.Facts, d.Documents = Union(d.Facts), []string{r.url}
	d.Name = label(cmp.Or(root.get("resourcename").str(), root.get("resource").str()), maxLabelBytes)
	resource := &Resource{listing: d.Listing}
	for _, named := range root.all("resource") {
		if named.isString() {
			_, err := ParseAddress(named.text)
			resource.resources = append(resource.resources, named.text)
			resource.protectsAny = resource.protectsAny || err != nil && webScheme.MatchString(urlBreaks.Replace(named.text))
		}
	}
	return resource
}

// These tell a URL that JavaScript may read though we refuse it, such as one with a backslash.
var (
	urlBreaks = strings.NewReplacer("\t", "", "\n", "", "\r", "")
	webScheme = regexp.MustCompile(`(?i)^[\x00- ]*https?:`)
)

// Protects reports whether a host could take the metadata to be about the endpoint.
func (r *Resource) Protects(endpoint Address) bool {
	return r.protectsAny || slices.ContainsFunc(r.resources, func(resource string) bool { return Protects(resource, endpoint) })
}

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
