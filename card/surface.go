package card

import (
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
)

// Surface is everything that we know about one MCP server at one time.
type Surface struct {
	// Name and Version are labels that the publisher chose.
	Name        string     `json:"name"`
	Version     string     `json:"version"`
	Description string     `json:"description,omitempty"`
	Facts       Facts      `json:"facts"`
	Signatures  Signatures `json:"signatures,omitempty"`
	// Release is set by [Surface.WithRelease].
	Release *Release `json:"release,omitzero"`
	// Documents are the URLs of the documents behind the facts.
	Documents []string `json:"documents,omitempty"`
}

// Digest identifies the surface: the facts with their sources, the name and the
// version label. A new blurb, a generated timestamp or a fresh signature by the
// same signer leaves it as it is.
func (s Surface) Digest() Fingerprint {
	// This is the canonical JSON of [name, version, [kind, key, fingerprint, sources]...].
	out := appendString(append(appendString([]byte{'['}, s.Name), ','), s.Version)
	for _, fact := range s.Facts {
		out = append(appendString(append(out, ",["...), string(fact.Kind)), ',')
		out = append(appendString(out, fact.Key), `,"`...)
		out = append(fact.Fingerprint.Append(out), `",`...)
		out = append(strconv.AppendUint(out, uint64(fact.Sources), 10), ']')
	}
	return sha256.Sum256(append(out, ']'))
}

// The transports. TransportHTTP means that a card did not say which flavour.
const (
	TransportStreamable = "streamable-http"
	TransportSSE        = "sse"
	TransportHTTP       = "http"
	TransportWebSocket  = "websocket"
	TransportStdio      = "stdio"
)

// Endpoint is a place where a remote server answers.
type Endpoint struct {
	// URL is as the publisher wrote it: a real server may mind a trailing slash.
	URL       string `json:"url"`
	Transport string `json:"transport"`
}

// Pattern returns the endpoint's canonical form.
func (e Endpoint) Pattern() Pattern {
	pattern, _ := ParsePattern(e.URL) // a URL that does not parse never becomes an endpoint
	return pattern
}

// Key returns the endpoint's canonical URL, which lacks only the trailing slash.
func (e Endpoint) Key() string {
	end := strings.IndexByte(e.URL, '?')
	if end < 0 {
		return strings.TrimSuffix(e.URL, "/")
	}
	return strings.TrimSuffix(e.URL[:end], "/") + e.URL[end:]
}

func endpointOf(fact Fact) Endpoint {
	v := fact.parsed()
	return Endpoint{URL: v.exact("url").str(), Transport: v.exact("transport").str()}
}

// Endpoints lists each address once for each transport that a source gives it.
func (s Surface) Endpoints() []Endpoint {
	all := s.Facts.Of(KindEndpoint)
	endpoints := []Endpoint{}
	for _, key := range all.Keys() {
		variants := all.About(KindEndpoint, key)
		url := endpointOf(variants[0]).URL
		for _, transport := range transportsOf(variants) {
			endpoints = append(endpoints, Endpoint{URL: url, Transport: transport})
		}
	}
	return endpoints
}

// transportsOf leaves out the unspecific "http" where a source knows better.
func transportsOf(variants Facts) []string {
	var transports []string
	for _, fact := range variants {
		transports = append(transports, endpointOf(fact).Transport)
	}
	slices.Sort(transports)
	transports = slices.Compact(transports)
	if len(transports) > 1 {
		return slices.DeleteFunc(transports, func(t string) bool { return t == TransportHTTP })
	}
	return transports
}

// Summary is a server at a glance, without the JSON of its facts.
type Summary struct {
	Name        string      `json:"name"`
	Version     string      `json:"version"`
	Description string      `json:"description,omitempty"`
	Digest      Fingerprint `json:"digest"`
	Endpoints   []Endpoint  `json:"endpoints"`
	// Packages are package URLs.
	Packages []string `json:"packages"`
	// Commands are command lines, quoted for a POSIX shell.
	Commands []string `json:"commands"`
	Auth     []string `json:"auth"`
	Scopes   []string `json:"scopes"`
	// Inputs are what a user is asked for, as header:NAME, env:NAME or variable:NAME.
	Inputs []string      `json:"inputs,omitempty"`
	Tools  []ToolSummary `json:"tools"`
	// Redirects are the addresses to which its endpoints send hosts on.
	Redirects []string `json:"redirects,omitempty"`
	// Unreadable are the methods whose answers we could not read whole.
	Unreadable []string `json:"unreadable,omitempty"`
	// Release is what an index says of the package that it runs, if one was asked.
	Release *Release `json:"release,omitzero"`
	// ToolsKnown is false when no source shows a whole tool list.
	ToolsKnown bool      `json:"tools_known"`
	Signature  Signature `json:"signature"`
}

// Summary returns the server at a glance.
func (s Surface) Summary() Summary {
	return Summary{
		Name:        s.Name,
		Version:     s.Version,
		Description: s.Description,
		Digest:      s.Digest(),
		Endpoints:   s.Endpoints(),
		Packages:    s.Facts.Of(KindPackage).Keys(),
		Commands:    s.Facts.Of(KindCommand).Keys(),
		Auth:        s.Facts.Of(KindAuth).Keys(),
		Scopes:      s.Facts.Of(KindScope).Keys(),
		Inputs:      s.Facts.Of(KindInput).Keys(),
		Tools:       s.Facts.Tools(),
		Redirects:   s.Facts.Of(KindRedirect).Keys(),
		Unreadable:  s.Facts.Of(KindUnreadable).Keys(),
		Release:     s.Release,
		ToolsKnown:  len(s.Facts.Of(KindToolList)) > 0,
		Signature:   s.Signatures.Overall(),
	}
}

// Offers reports whether the server can be reached over a transport. An endpoint
// of unstated flavour counts as Streamable HTTP, which hosts try first.
func (s *Summary) Offers(transport string) bool {
	return transport == TransportStdio && len(s.Packages)+len(s.Commands) > 0 || slices.ContainsFunc(s.Endpoints, func(e Endpoint) bool {
		return e.Transport == transport || e.Transport == TransportHTTP && transport == TransportStreamable
	})
}
