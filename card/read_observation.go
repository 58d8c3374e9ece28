package card

import (
	"cmp"
	"net/url"
)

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
		d.addEndpoint(endpoint, root.exact("transport").str(), value{})
		if len(d.addresses) == 0 {
			return Listing{}, &Problem{Code: ProblemBadEndpoint, Message: "the observed endpoint is not an absolute URL", URL: documentURL}
		}
		address = d.addresses[0]
	}
	d.readGreeting(root.exact("greeting"))
	for _, spec := range Lists {
		list := root.exact(spec.Member)
		for _, item := range list.exact("items").children {
			d.add(spec.Kind, spec.keyOf(item), item)
		}
		if spec.Kind == KindTool && list.exact("whole").isTrue() {
			d.addName(KindToolList, address)
		}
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
