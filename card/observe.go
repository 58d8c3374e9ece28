package card

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
)

// Observation is what a live server said about itself, in its own JSON. Typed
// copies would drop the fields that we do not know and round large numbers.
type Observation struct {
	// Endpoint and Transport are empty for a server on stdio.
	Endpoint  string `json:"endpoint,omitempty"`
	Transport string `json:"transport,omitempty"`
	// Greeting is the result of initialize or server/discover.
	Greeting  json.RawMessage `json:"greeting,omitempty"`
	Tools     List            `json:"tools,omitzero"`
	Prompts   List            `json:"prompts,omitzero"`
	Templates List            `json:"resource_templates,omitzero"`
	// Anonymous means that the server listed its tools without any credential.
	Anonymous bool `json:"anonymous,omitzero"`
	// Challenge is set when the server asked for sign-in.
	Challenge *Challenge `json:"challenge,omitempty"`
}

// List is the items from the pages of one list.
type List struct {
	Items []json.RawMessage `json:"items,omitempty"`
	// Whole means that the last page was reached.
	Whole bool `json:"whole,omitzero"`
}

// Challenge is the WWW-Authenticate header of a 401 answer.
type Challenge struct {
	// Scheme is in lower case, or empty if there was no header.
	Scheme           string `json:"scheme,omitempty"`
	Scope            string `json:"scope,omitempty"`
	ResourceMetadata string `json:"resource_metadata,omitempty"`
}

// Keep fills the lists that broke off with what an earlier observation had, for
// half a list removes nothing. It reports whether it kept anything, even the
// knowledge that a list is empty, in which case the observation is only as fresh
// as the earlier one. It is for a probe that failed: sign-in is no failure.
func (o *Observation) Keep(earlier Observation) bool {
	keptTools := o.Tools.keep(earlier.Tools)
	if keptTools {
		o.Anonymous = earlier.Anonymous
	}
	keptPrompts, keptTemplates := o.Prompts.keep(earlier.Prompts), o.Templates.keep(earlier.Templates)
	return keptTools || keptPrompts || keptTemplates
}

func (l *List) keep(earlier List) bool {
	if l.Whole || !earlier.Whole && len(earlier.Items) == 0 {
		return false
	}
	all := slices.Concat(earlier.Items, l.Items)
	slices.SortFunc(all, func(a, b json.RawMessage) int { return bytes.Compare(a, b) })
	l.Items = slices.CompactFunc(all, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
	l.Whole = earlier.Whole
	return true
}

// Marshal returns the observation as the document that is stored. It changes
// nothing in the server's JSON but white space.
func (o Observation) Marshal() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(o)
	return out.Bytes(), err
}

// ReadObservation reads a marshalled [Observation] into facts from the given
// source. The listing counts as its site's only server; see [Listing.Among].
// The error is always a *[Problem].
func ReadObservation(documentURL string, body []byte, source Sources) (Listing, error) {
	root, problem := parseDocument(body)
	if problem != nil {
		problem.URL = documentURL
		return Listing{}, problem
	}
	d := &draft{reader: &reader{url: documentURL, base: new(url.URL)}, sources: source}
	address := TransportStdio
	if endpoint := root.exact("endpoint").str(); endpoint != "" {
		if d.addEndpoint(endpoint, root.exact("transport").str(), value{}); len(d.addresses) == 0 {
			return Listing{}, &Problem{Code: ProblemBadEndpoint, Message: "the observed endpoint is not an absolute URL", URL: documentURL}
		}
		address = d.addresses[0]
	}
	d.readGreeting(root.exact("greeting"))
	d.addNamed(KindTool, root.exact("tools").exact("items").children)
	if root.exact("tools").exact("whole").isTrue() {
		d.addName(KindToolList, address)
	}
	d.addNamed(KindPrompt, root.exact("prompts").exact("items").children)
	for _, template := range root.exact("resource_templates").exact("items").children {
		d.add(KindTemplate, template.exact("uriTemplate").text, template)
	}
	if root.exact("anonymous").isTrue() {
		d.addName(KindAuth, AuthNone)
	}
	d.readChallenge(root.exact("challenge"))

	if problem := d.reader.overflow; problem != nil {
		problem.URL = documentURL
		return Listing{}, problem
	}
	d.Facts, d.Documents, d.sole = Union(d.Facts), []string{documentURL}, true
	return d.Listing, nil
}

func (d *draft) readGreeting(greeting value) {
	info := greeting.exact("serverInfo")
	if !info.exists() {
		info = greeting.exact("_meta").exact("io.modelcontextprotocol/serverInfo")
	}
	d.Name = label(info.exact("name").str(), maxLabelBytes)
	d.Description = label(info.exact("description").str(), maxDescriptionBytes)
	d.setVersion(info.exact("version").text)
	d.readOffers(objectValue(greeting.all("instructions")...))
	d.readCapabilities("", greeting.exact("capabilities"))
}

func (d *draft) readChallenge(challenge value) {
	if !challenge.exists() {
		return
	}
	if challenge.exact("resource_metadata").exists() {
		d.addName(KindAuth, AuthOAuth)
	} else {
		d.addScheme(cmp.Or(challenge.exact("scheme").str(), AuthOther))
	}
	d.readScopes(challenge.exact("scope"))
}
