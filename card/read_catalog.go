package card

import (
	"cmp"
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
	for _, entry := range newestEntries(root.get("entries").children) {
		mediaType := strings.ToLower(entry.get("type", "mediatype").str())
		if !strings.Contains(mediaType, "mcp") && !strings.Contains(mediaType, "ai-catalog") {
			continue
		}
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

// newestEntries keeps the newest version of each identifier.
func newestEntries(entries []value) []value {
	version := func(entry value) string { return "v" + strings.TrimPrefix(entry.get("version").text, "v") }
	var kept []value
	places := map[string]int{}
	for _, entry := range entries {
		id := entry.get("identifier").str()
		i, seen := places[id]
		if !seen || id == "" || version(entry) == version(kept[i]) {
			places[id] = len(kept)
			kept = append(kept, entry)
		} else if cmp.Or(semver.Compare(version(entry), version(kept[i])), strings.Compare(version(entry), version(kept[i]))) > 0 {
			kept[i] = entry
		}
	}
	return kept
}

// attestation finds the Sigstore bundle that an entry's trust manifest names.
func (r *reader) attestation(id string, manifest value) Pointer {
	if manifest.exists() && manifest.get("identity").str() != id {
		r.warn(ProblemBadCatalog, "the trust manifest of %s is about %s, so it is ignored", Quote(id), Quote(manifest.get("identity").str()))
		return Pointer{}
	}
	for _, attestation := range manifest.get("attestations").items() {
		if strings.Contains(strings.ToLower(attestation.get("type").str()+attestation.get("mediatype").str()), "sigstore") {
			return Pointer{Bundle: attestation.get("uri", "url").str(), BundleDigest: attestation.get("digest").str()}
		}
	}
	return Pointer{}
}
