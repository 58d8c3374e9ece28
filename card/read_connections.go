package card

import (
	"cmp"
	"regexp"
	"strings"
)

// transportOther stands for in-browser WebMCP, REST and the like.
const transportOther = "other"

var transportNames = map[string]string{
	"streamablehttp": TransportStreamable, "streamable": TransportStreamable, "httpstream": TransportStreamable,
	"httpstreamable": TransportStreamable, "streaminghttp": TransportStreamable,
	"sse": TransportSSE, "httpsse": TransportSSE, "http+sse": TransportSSE,
	"http": TransportHTTP, "https": TransportHTTP, "remote": TransportHTTP, "jsonrpc": TransportHTTP,
	"jsonrpchttp": TransportHTTP, "httpjsonrpc": TransportHTTP, "mcp": TransportHTTP,
	"ws": TransportWebSocket, "wss": TransportWebSocket, "websocket": TransportWebSocket,
	"stdio": TransportStdio, "local": TransportStdio,
	"webmcp": transportOther, "none": transportOther, "documentationonly": transportOther, "rest": transportOther,
	"restapi": transportOther, "openapi": transportOther, "a2a": transportOther, "graphql": transportOther,
}

func transportNamed(name string) string { return transportNames[normalise(name)] }

// statedTransport returns the transport that an object gives its own URL.
func statedTransport(v value) string {
	return cmp.Or(transportOfAll(v.get("transport", "transports").items()), transportNamed(v.get("transport").get("type").str()),
		transportNamed(v.get("transporttype").str()), transportNamed(v.get("type").str()))
}

// transportOfAll returns what a list of transport names has in common, if anything.
func transportOfAll(names []value) string {
	var common string
	for i, name := range names {
		switch transport := transportNamed(name.str()); {
		case i == 0 || transport == common:
			common = transport
		case isRemote(transport) && isRemote(common):
			common = TransportHTTP
		default:
			return ""
		}
	}
	return common
}

func isRemote(transport string) bool {
	return transport != "" && transport != TransportStdio && transport != transportOther
}

var (
	// endpointKeyNames say by themselves that their URL is the endpoint.
	endpointKeyNames = []string{"endpoint", "endpointurl", "serverurl", "mcp", "mcpurl", "mcpendpoint", "mcpserver", "mcpserverurl", "httpurl", "remoteurl"}
	connectionKeys   = []string{"transport", "transports", "remote", "remotes", "connection", "connections", "transportendpoints", "invocation", "endpoints"}
	// endpointShaped matches URLs that are unlikely to be a homepage.
	endpointShaped = regexp.MustCompile(`(?i)/(mcp|sse)/?($|\?)|/mcp/|^\w+://mcp\.`)
)

// readConnections finds the endpoints and launch commands of a manifest.
func (d *draft) readConnections(sections []value, listed bool) {
	var stated string
	for _, section := range sections {
		transport := d.noteTransport(statedTransport(section))
		stated = cmp.Or(stated, transport)
		d.readLaunch(section)
		d.readInputs(section)
		for _, member := range section.all(endpointKeyNames...) {
			if member.isString() {
				d.readTarget(member.text, transport, value{})
			} else if !member.is("mcp", "mcpserver") {
				d.readConnection(member, cmp.Or(transport, TransportHTTP))
			}
		}
		for _, member := range section.all("sseurl", "sseendpoint") {
			d.readTarget(member.str(), TransportSSE, value{})
		}
		for _, member := range section.all(connectionKeys...) {
			implied := TransportHTTP
			if isRemote(transport) {
				implied = transport
			}
			if member.is("endpoints") {
				implied = "" // often a list of REST routes
			}
			d.readConnection(member, implied)
		}
	}

	d.readPlainURLs(sections, stated, listed)
}

// readPlainURLs reads the fields called "url". These are as often the homepage,
// so they need more to go on: their shape, a stated transport, or their place.
func (d *draft) readPlainURLs(sections []value, stated string, listed bool) {
	found, pages := len(d.addresses) > 0, webPages(sections)
	for _, section := range sections {
		expected := isRemote(stated) || !d.launchable && (listed && section.key == "" || section.is("mcp", "server", "mcpserver"))
		transport := statedTransport(section)
		if transport == "" || !isRemote(transport) && isRemote(stated) {
			transport = stated
		}
		if transport == TransportStdio {
			transport = TransportHTTP
		}
		for _, member := range section.all("url") {
			reference := member.str()
			switch shaped := endpointShaped.MatchString(reference); {
			case pages[strings.TrimRight(reference, "/")] && (!shaped || !isRemote(stated)):
			case shaped, expected && (!found || listed):
				d.readTarget(reference, transport, value{})
			case listed && LooksLikeCard(reference):
				d.readTarget(reference, "", value{})
			}
		}
	}
}

// webPages returns the URLs that a manifest gives as pages for people.
func webPages(sections []value) map[string]bool {
	pages := map[string]bool{}
	for _, section := range sections {
		for _, page := range section.all("homepage", "website", "websiteurl", "documentation", "documentationurl", "docs", "repository") {
			pages[strings.TrimRight(cmp.Or(page.str(), page.get("url").str()), "/")] = true
		}
	}
	return pages
}

func (d *draft) noteTransport(transport string) string {
	d.launchable = d.launchable || transport == TransportStdio
	d.otherTransport = d.otherTransport || transport == transportOther
	return transport
}

// readConnection reads a URL, a connection object, a list of either, or a map
// from transport names or labels to either. With no implied transport, a URL
// counts only if something says that it is an MCP endpoint.
func (d *draft) readConnection(v value, implied string) {
	switch {
	case v.isArray():
		for _, item := range v.children {
			d.readConnection(item, implied)
		}
	case v.isString():
		if d.noteTransport(transportNamed(v.text)) == "" && (implied != "" || endpointShaped.MatchString(v.text)) {
			d.readTarget(v.text, implied, value{})
		}
	case v.get("url", "uri", "href", "endpoint", "serverurl", "command", "type").isString():
		transport := cmp.Or(d.noteTransport(statedTransport(v)), implied)
		d.readLaunch(v)
		before := len(d.addresses)
		for _, target := range append(v.all("url", "uri", "href"), v.all(endpointKeyNames...)...) {
			if transport != "" || endpointShaped.MatchString(target.str()) {
				d.readTarget(target.str(), transport, v)
			}
		}
		// An object may describe the connection and leave its URL to the manifest.
		if len(d.addresses) > before || v.get("command").exists() || transport != "" && transport != transportOther {
			d.readInputs(v)
			d.readAuth(v)
			d.readOffers(v)
		}
	default:
		for _, member := range v.members() {
			if member.is(endpointKeyNames...) || member.is("rpc") {
				d.readConnection(member, cmp.Or(implied, TransportHTTP))
			} else if transport := transportNamed(member.key); transport != "" && transport != transportOther && !member.isFalse() {
				d.readConnection(member, d.noteTransport(transport))
			} else if transport == "" && statedTransport(member) != "" {
				d.readConnection(member, "")
			}
		}
	}
}

// readTarget reads what a field says to connect to: an endpoint, a card, or for
// stdio a command.
func (d *draft) readTarget(text, transport string, connection value) {
	switch {
	case transport == transportOther || strings.TrimSpace(text) == "" || d.reader.overflow != nil:
	case transport == TransportStdio && !strings.Contains(text, "://"):
		d.addCommand(text, nil)
	case !looksLikeReference(text):
		if connection.exists() {
			d.reader.warn(ProblemBadEndpoint, "the endpoint %s is not a URL", Quote(text))
		}
	case LooksLikeCard(text):
		d.pointsTo = append(d.pointsTo, d.reader.point(text, Pointer{}))
	default:
		d.addEndpoint(text, transport, connection)
	}
}

func (d *draft) addEndpoint(reference, transport string, connection value) {
	written, relative := d.reader.resolve(reference)
	pattern, err := ParsePattern(written)
	if err != nil {
		d.reader.warn(ProblemBadEndpoint, "the endpoint %s is unusable: %v", Quote(reference), err)
		return
	}
	key := pattern.String()
	if strings.HasPrefix(key, "ws") {
		transport = TransportWebSocket
	} else if !isRemote(transport) {
		transport = TransportHTTP
	}
	// What the connection object says beyond these keys is read into other facts.
	rest := connection.without(endpointKeyNames...).without("url", "uri", "href", "type", "transport", "transporttype").
		without(inputKeys...).without(authKeys...).without(offerKeys...)
	d.add(KindEndpoint, key, rest.with(stringValue("url", RequestURL(key, written))).with(stringValue("transport", transport)))
	d.addresses = append(d.addresses, key)
	if !relative {
		d.absolute = append(d.absolute, key)
	}
}
