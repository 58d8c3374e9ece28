package card

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// MaxCatalogDepth is how deep catalogs may nest, as the AI Catalog format advises.
const MaxCatalogDepth = 4

// catalog reads an AI Catalog, whose entries are cards, further catalogs and
// many things that are not ours to read.
func (r *reader) catalog(root value, depth int) {
	if groups := majorVersion.FindStringSubmatch(root.get("specversion").text); groups != nil && groups[1] != "0" && groups[1] != "1" {
		r.warn(ProblemBadCatalog, "the catalog has specVersion %s, and only version 1 is understood", Quote(root.get("specversion").text))
		return
	}
	entries := slices.DeleteFunc(slices.Clone(root.get("entries").children), func(entry value) bool {
		mediaType := strings.ToLower(entry.get("type").str() + " " + entry.get("mediatype").str())
		return !strings.Contains(mediaType, "mcp") && !strings.Contains(mediaType, "ai-catalog")
	})
	for _, entry := range newestEntries(entries) {
		id, url, data := entry.get("identifier").str(), entry.get("url").str(), entry.get("data")
		switch {
		case r.overflow != nil:
			return
		case (url != "") == data.exists():
			r.warn(ProblemBadCatalog, "the catalog entry %s must have exactly one of url and data", Quote(id))
		case url != "":
			r.point(url, r.attestation(id, entry.get("trustmanifest")))
		case depth >= MaxCatalogDepth:
			r.warn(ProblemBadCatalog, "the catalog entry %s nests more than %d catalogs deep", Quote(id), MaxCatalogDepth)
		default:
			r.document(data, depth+1)
		}
	}
}

// newestEntries drops the entries whose identifier also has a newer version.
func newestEntries(entries []value) []value {
	identify := func(entry value) (id, version string) {
		return entry.get("identifier").str(), "v" + strings.TrimPrefix(label(entry.get("version").text, maxLabelBytes), "v")
	}
	newest := map[string]string{}
	for _, entry := range entries {
		if id, version := identify(entry); cmp.Or(semver.Compare(version, newest[id]), strings.Compare(version, newest[id])) > 0 {
			newest[id] = version
		}
	}
	return slices.DeleteFunc(entries, func(entry value) bool {
		id, version := identify(entry)
		return id != "" && version != newest[id]
	})
}

// attestation finds the Sigstore bundle that an entry's trust manifest names.
func (r *reader) attestation(id string, manifest value) Pointer {
	switch identity, subject := manifest.get("identity").str(), manifest.get("subject").get("identifier").str(); {
	case !manifest.exists():
	case !issuesFor(identity, id):
		r.warn(ProblemBadCatalog, "the trust manifest of %s is ignored: its identity %s is neither that identifier nor on its domain", Quote(id), Quote(identity))
		return Pointer{}
	case subject != "" && subject != id:
		r.warn(ProblemBadCatalog, "the trust manifest of %s is about %s, so it is ignored", Quote(id), Quote(subject))
		return Pointer{}
	}
	for _, attestation := range manifest.get("attestations").items() {
		if strings.Contains(strings.ToLower(attestation.get("type").str()+attestation.get("mediatype").str()), "sigstore") {
			return Pointer{Bundle: attestation.get("uri", "url").str(), BundleDigest: attestation.get("digest").str()}
		}
	}
	return Pointer{}
}

// issuesFor reports whether a trust manifest's identity may make claims about an entry: it
// is on the very domain of the entry's identifier or, as in early catalogs, is that identifier.
func issuesFor(identity, id string) bool {
	domain := domainOf(identity)
	isArtifact := strings.HasPrefix(identity, "urn:")
	return identity == id || domain != "" && domain == domainOf(id) && !isArtifact
}

// anchoredURI finds the domain of a did:web, urn:air, HTTPS or SPIFFE URI, less any port.
var anchoredURI = regexp.MustCompile(`^(?:(?:did:web|urn:air?):([A-Za-z0-9.-]+)(?:%3[Aa]\d+)?(?::|$)|(?:https|spiffe)://([A-Za-z0-9.-]+)(?::\d+)?(?:/|$))`)

func domainOf(uri string) string {
	groups := anchoredURI.FindStringSubmatch(uri)
	if groups == nil {
		return ""
	}
	return strings.ToLower(groups[1] + groups[2])
}
