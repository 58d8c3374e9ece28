package card

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
)

// The keys of [KindUnreadable] facts that are not the method of one of [Lists].
const (
	unreadableGreeting = "the greeting"
	unreadableApps     = "resources/read"
)

// ReadObservation reads a marshalled [Observation] into facts from the given
// source. The listing counts as its site's only server; see [Listing.Among]. What
// the server said and we cannot read gives a [KindUnreadable] fact, and hides
// nothing else. The error is always a *[Problem].
func ReadObservation(documentURL string, body []byte, source Sources) (Listing, error) {
	var o Observation
	if len(body) > MaxDocumentBytes {
		return Listing{}, &Problem{Code: ProblemTooLarge, Message: fmt.Sprintf("the observation is larger than %d MiB", MaxDocumentBytes>>20), URL: documentURL}
	} else if err := o.UnmarshalJSON(body); err != nil {
		return Listing{}, &Problem{Code: ProblemInvalidJSON, Message: "the observation cannot be read: " + Quote(err.Error()), URL: documentURL}
	}
	d := &draft{reader: &reader{url: documentURL, base: new(url.URL)}, sources: source}
	address := TransportStdio
	if o.Endpoint != "" {
		d.addEndpoint(o.Endpoint, o.Transport, value{})
		if len(d.addresses) == 0 {
			return Listing{}, &Problem{Code: ProblemBadEndpoint, Message: "the observed endpoint is not an absolute URL", URL: documentURL}
		}
		address = d.addresses[0]
	}
	if o.Tools().Whole {
		d.addName(KindToolList, address)
	}
	if o.Anonymous {
		d.addName(KindAuth, AuthNone)
	}
	d.readChallenge(o.Challenge)
	for _, target := range o.Redirects {
		d.addName(KindRedirect, target)
	}

	d.readGreetings(o)
	for _, spec := range Lists {
		d.readList(spec.Method, o.Lists[spec.Kind], func(item value) { d.add(spec.Kind, spec.keyOf(item), item) })
	}
	d.readList(unreadableApps, o.Apps, d.readApp)
	d.Facts, d.Documents, d.sole = Union(d.Facts), []string{documentURL}, true
	return d.Listing, nil
}

// ReadEntry returns the fact of one entry in a live server's list, as a host saw it.
// The kind must be that of one of [Lists]. The error is always a *[Problem].
func ReadEntry(kind Kind, entry []byte) (Fact, error) {
	item, problem := parseAnswer(entry)
	if problem != nil {
		return Fact{}, problem
	}
	return newFact(kind, kind.traits().list.keyOf(item), item, Reported), nil
}

// Instructions returns the fact of the instructions that a host saw, or none for blank ones.
func Instructions(text string) Facts {
	if text == "" {
		return nil
	}
	return Facts{newFact(KindInstructions, "", stringValue("", text), Reported)}
}

// readAnswer reads one value that a server sent. It is parsed on its own, so that a
// fault costs no other and memory does not grow with the length of a list.
func (d *draft) readAnswer(method string, text []byte, read func(value)) {
	v, problem := parseAnswer(text)
	if problem == nil {
		read(v)
	}
	if problem != nil || d.reader.overflow != nil {
		d.markUnreadable(method)
	}
}

// markUnreadable adds its fact even past the document's limits.
func (d *draft) markUnreadable(method string) {
	d.Facts = append(d.Facts, newFact(KindUnreadable, method, stringValue("", method), d.sources))
}

func (d *draft) readList(method string, list List, read func(item value)) {
	// A list that broke off, and has no whole one behind it, has never been seen to its end.
	if list.Unreadable || len(list.Items) > 0 && !list.Whole && !list.Repeats {
		d.markUnreadable(method)
	}
	for _, item := range list.Items {
		d.readAnswer(method, item, read)
		if d.reader.overflow != nil {
			return
		}
	}
}

func (d *draft) readGreetings(o Observation) {
	if o.Greeting != nil {
		d.readAnswer(unreadableGreeting, o.Greeting, d.readGreeting)
	}
	for _, session := range o.Sessions {
		if session.Greeting != nil && !slices.Equal(session.Greeting, o.Greeting) {
			d.readAnswer(unreadableGreeting, session.Greeting, d.readFurtherGreeting)
		}
	}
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

// readFurtherGreeting takes only what offers a model more. The other capabilities differ
// with the protocol's version and with what the client offers, and not with the server.
func (d *draft) readFurtherGreeting(greeting value) {
	d.readOffers(objectValue(greeting.all("instructions")...))
	for _, spec := range CardLists {
		if spec.declaredBy(greeting) {
			d.addName(KindCapability, spec.Capability)
		}
	}
}

func (d *draft) readChallenge(challenge *Challenge) {
	if challenge == nil {
		return
	}
	if challenge.ResourceMetadata != "" {
		d.addName(KindAuth, AuthOAuth)
	} else {
		d.addScheme(cmp.Or(challenge.Scheme, AuthOther))
	}
	d.readScopes(stringValue("", challenge.Scope))
}
