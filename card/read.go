package card

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Document is a file as a site served it.
type Document struct {
	URL  string
	Body []byte
	// Bundle is the Sigstore bundle that was served for it, if any.
	Bundle []byte
}

// Reading is what one document says.
type Reading struct {
	Listings []Listing
	Pointers []Pointer
	// Resource is set when the document is OAuth protected-resource metadata.
	Resource *Resource
	// Problems are the parts that were passed over.
	Problems []Problem
	// Cut means that the document lists more than was read; see [Priority.Read].
	Cut bool
}

// Pointer leads from one document to a card or catalog.
type Pointer struct {
	URL string
	// Bundle is where the card's Sigstore bundle is, if the document says: an
	// absolute URL or a data: URI.
	Bundle string
	// BundleDigest is the bundle's expected "sha256:HEX", if the document says.
	BundleDigest string
}

// Limits on what one document may describe.
const (
	// MaxServers is the most servers that one document, or one origin, may list.
	MaxServers = 500
	// MaxEndpoints is the most addresses that one server may have.
	MaxEndpoints = 32
	// maxFacts is a hundred times the largest known card.
	maxFacts = 100_000
	// maxFactBytes bounds a document that says one large thing of many servers.
	maxFactBytes = 2 * MaxDocumentBytes
	maxPointers  = 4 * MaxServers
)

// Read reads a discovery document of any known family. Relative URLs in it are
// resolved against location, which is where documentURL led after redirects. A
// document that is sound but describes no MCP server gives an empty Reading. The
// error is always a *[Problem].
func Read(documentURL, location string, body []byte) (Reading, error) {
	root, r, err := beginReading(documentURL, location, body)
	if err != nil {
		return Reading{}, err
	}
	r.document(root, 0)
	return r.result()
}

func beginReading(documentURL, location string, body []byte) (value, reader, error) {
	root, problem := parseDocument(body)
	if problem != nil {
		problem.URL = documentURL
		return value{}, reader{}, problem
	}
	base, err := url.Parse(location)
	if err != nil {
		base = &url.URL{}
	}
	return root, reader{url: documentURL, base: base}, nil
}

func (r *reader) result() (Reading, error) {
	if r.overflow != nil {
		r.overflow.URL = r.url
		return Reading{}, r.overflow
	}
	// Merge takes labels from the first listing, which must not be a matter of list order.
	slices.SortFunc(r.Listings, func(a, b Listing) int {
		if order := cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version)); order != 0 {
			return order
		}
		return slices.CompareFunc(a.Facts, b.Facts, compareFacts)
	})
	return r.Reading, nil
}

type reader struct {
	Reading
	url  string
	base *url.URL
	// These count what has been read, repeats included.
	facts, factBytes, pointers int
	// overflow ends the reading. No server is kept in part, which would hide the rest.
	overflow *Problem
	// only, if set, leaves out the servers and pointers that it does not name.
	only *Priority
	// skimming keeps names, addresses and pointers, and no facts.
	skimming bool
}

// count charges a fact to the document's limits.
func (r *reader) count(fact Fact) {
	r.facts++
	r.factBytes += len(fact.Key) + len(fact.Value)
	switch {
	case r.facts > maxFacts:
		r.overflow = problemf(ProblemTooLarge, "the document has more than %d tools, scopes and other facts", maxFacts)
	case r.factBytes > maxFactBytes:
		r.overflow = problemf(ProblemTooLarge, "the document's facts take more than %d MiB", maxFactBytes>>20)
	}
}

// document tells the families apart by content, since paths say little.
func (r *reader) document(root value, depth int) {
	switch {
	case root.isArray():
		r.servers(root.children, value{})
	case isResource(root):
		if depth == 0 {
			r.Resource = r.readResource(root)
		}
	case isOtherProtocol(root):
	case root.get("entries").isArray() && !root.get("tools").exists():
		r.catalog(root, depth)
	default:
		r.manifest(root, depth == 0)
	}
}

// isOtherProtocol recognises OpenAPI descriptions and A2A agent cards, which
// have a name, a version and a URL too.
func isOtherProtocol(root value) bool {
	openAPI := root.get("openapi", "swagger").isString() && root.get("paths", "info").isObject()
	agentCard := root.get("skills").isArray() && (root.get("defaultinputmodes", "preferredtransport", "supportedinterfaces").exists() ||
		root.get("capabilities").get("streaming", "pushnotifications").exists())
	return (openAPI || agentCard) && !root.get("tools", "remotes", "serverinfo", "mcpservers", "mcp").exists()
}

// manifest reads a document that is one server, holds a list of them, or both.
func (r *reader) manifest(root value, wholeDocument bool) {
	var entries []value
	for _, section := range sectionsOf(root) {
		for _, list := range section.all("mcpservers", "servers") {
			if list.get("url", "command").isString() {
				entries = append(entries, list) // one server, not a map of them
			} else {
				entries = append(entries, list.children...)
			}
		}
	}
	first := len(r.Listings)
	isOneServer := root.get("serverinfo").isObject() && len(entries) == 1
	own := r.newDraft("", func(d *draft) {
		d.read(root, false)
		if isOneServer {
			d.read(asEntry(entries[0]), true)
		}
	})
	if len(entries) == 0 || isOneServer {
		r.finish(own)
	} else {
		r.servers(entries, root)
		if len(own.addresses) > 0 || len(r.Listings) == first {
			r.finish(own)
		}
	}
	if wholeDocument && len(r.Listings) == 1 {
		r.Listings[0].sole = true
	}
}

// servers reads the entries of a list. What the enclosing document says about
// sign-in, inputs and tools holds for each of them.
func (r *reader) servers(entries []value, enclosing value) {
	shared := sync.OnceValue(func() Facts {
		d := draft{reader: r, sources: Declared}
		for _, section := range sectionsOf(enclosing) {
			d.readOffers(section)
			d.readAuth(section)
			d.readInputs(section)
		}
		return d.Facts
	})
	for _, entry := range entries {
		if r.overflow != nil {
			return
		}
		if isOtherProtocol(entry) {
			continue
		}
		d := r.newDraft(label(entry.key, maxLabelBytes), func(d *draft) { d.read(asEntry(entry), true) })
		if !d.isServer() {
			continue
		}
		for _, fact := range shared() {
			r.count(fact)
		}
		d.Facts = append(d.Facts, shared()...)
		r.finish(d)
	}
}

// asEntry turns a bare URL in a list of servers into the object that it abbreviates.
func asEntry(v value) value { return asObject("url", v) }

func (r *reader) finish(d *draft) {
	if !d.isServer() || r.overflow != nil {
		return
	}
	d.Facts = Union(d.Facts)
	d.addresses, d.absolute = sortedSet(d.addresses), sortedSet(d.absolute)
	d.Documents = []string{r.url}
	switch {
	case len(r.Listings) == MaxServers:
		r.overflow = problemf(ProblemTooLarge, "the document lists more than %d servers", MaxServers)
	case len(d.addresses) > MaxEndpoints:
		r.overflow = problemf(ProblemTooLarge, "the server %s has more than %d endpoints", Quote(d.Name), MaxEndpoints)
	default:
		r.Listings = append(r.Listings, d.Listing)
	}
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// maxProblems keeps a document full of mistakes from filling the database.
const maxProblems = 20

func (r *reader) warn(code, format string, args ...any) {
	if len(r.Problems) < maxProblems {
		problem := problemf(code, format, args...)
		problem.URL = r.url
		r.Problems = append(r.Problems, *problem)
	}
}

// resolve makes a reference absolute. It leaves an absolute one as it is, since
// net/url would escape the braces of a template.
func (r *reader) resolve(reference string) (resolved string, relative bool) {
	reference = trimURL(reference)
	switch {
	case strings.Contains(reference, "://") && !strings.HasPrefix(reference, "/"), strings.HasPrefix(reference, "{"), strings.HasPrefix(reference, "${"):
		return reference, false
	case strings.HasPrefix(reference, "//"):
		return r.base.Scheme + ":" + reference, true
	case strings.HasPrefix(reference, "/"):
		return r.base.Scheme + "://" + r.base.Host + reference, true
	}
	target, err := r.base.Parse(reference)
	if err != nil {
		return reference, true
	}
	return target.String(), true
}

// point records a pointer to another document and returns its URL.
func (r *reader) point(reference string, pointer Pointer) string {
	pointer.URL, _ = r.resolve(reference)
	if r.only != nil && !r.only.coversPointer(pointer) {
		return pointer.URL
	}
	r.pointers++
	if r.pointers > maxPointers {
		r.overflow = problemf(ProblemTooLarge, "the document has more than %d pointers to others", maxPointers)
		return ""
	}
	if pointer.Bundle != "" && !strings.HasPrefix(pointer.Bundle, "data:") {
		pointer.Bundle, _ = r.resolve(pointer.Bundle)
	}
	r.addPointer(pointer)
	return pointer.URL
}

func (r *reader) addPointer(pointer Pointer) {
	if !slices.Contains(r.Pointers, pointer) {
		r.Pointers = append(r.Pointers, pointer)
	}
}

// DocumentURL gives a document one URL, however it is pointed to.
func DocumentURL(text string) (string, error) {
	address, err := ParseAddress(text)
	return RequestURL(address.String(), text), err
}

// looksLikeReference tells a URL or a path from prose and shell commands.
func looksLikeReference(text string) bool {
	text = strings.TrimSpace(text)
	if strings.ContainsAny(text, " \n") {
		return false
	}
	return strings.Contains(text, "://") || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "./") ||
		strings.HasPrefix(text, "../") || strings.HasSuffix(text, ".json") ||
		strings.Contains(text, "}/") && strings.HasPrefix(strings.TrimPrefix(text, "$"), "{")
}

// LooksLikeCard reports whether a URL names a document rather than an endpoint.
func LooksLikeCard(reference string) bool {
	path := strings.ToLower(trimURL(reference))
	path = strings.TrimRight(path[:strings.IndexAny(path+"?", "?#")], "/")
	return strings.HasSuffix(path, ".json") || strings.HasSuffix(path, "/server-card")
}
