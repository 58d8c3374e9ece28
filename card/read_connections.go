package card

import (
	"cmp"
	"regexp"
	"slices"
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

func statedTransport(v value) string {
	return cmp.Or(transportNamed(v.get("transport").str()), transportNamed(v.get("transport").get("type").str()),
		transportNamed(v.get("transporttype").str()), transportNamed(v.get("type").str()))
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

	// A plain "url" is as often the homepage, so it needs more to go on.
	found := len(d.addresses) > 0
	for _, section := range sections {
		for _, member := range section.all("url") {
			expected := isRemote(stated) || !d.launchable && (listed && section.key == "" || section.is("mcp", "server", "mcpserver"))
			switch reference := member.str(); {
			case isHomepage(sections, reference) && !(isRemote(stated) && endpointShaped.MatchString(reference)):
			case endpointShaped.MatchString(reference), expected && (!found || listed):
				transport := statedTransport(section)
				if !isRemote(transport) && isRemote(stated) || transport == "" {
					transport = stated
				}
				if transport == TransportStdio {
					transport = TransportHTTP
				}
				d.readTarget(reference, transport, value{})
			case LooksLikeCard(reference) && listed:
				d.readTarget(reference, "", value{})
			}
		}
	}
}

func isHomepage(sections []value, reference string) bool {
	return slices.ContainsFunc(sections, func(section value) bool {
		pages := section.all("homepage", "website", "websiteurl", "documentation", "documentationurl", "docs", "repository")
		return slices.ContainsFunc(pages, func(page value) bool {
			return strings.TrimRight(cmp.Or(page.str(), page.get("url").str()), "/") == strings.TrimRight(reference, "/")
		})
	})
}

func (d *draft) noteTransport(transport string) string {
	d.launchable = d.launchable || transport == TransportStdio
	d.otherTransport = d.otherTransport || transport == transportOther
	return transport
}

// readConnection reads a URL, a connection object, a list of either, or a map
// from transport names to either. With no implied transport, a URL counts only
// if something says that it is an MCP endpoint.
func (d *draft) readConnection(v value, implied string) {
	targets := append(v.all("url", "uri", "href"), v.all(endpointKeyNames...)...)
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
		for _, target := range targets {
			if transport != "" || endpointShaped.MatchString(target.str()) {
				d.readTarget(target.str(), transport, v)
			}
		}
		if len(d.addresses) > before || v.get("command").exists() {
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
			}
		}
	}
}

// readTarget reads what a field says to connect to: an endpoint, a card, or for
// stdio a command.
func (d *draft) readTarget(text, transport string, connection value) {
	switch {
	case transport == transportOther || strings.TrimSpace(text) == "":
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
		without(inputKeys...).without(authKeys...).without("capabilities", "tools", "prompts", "instructions")
	d.add(KindEndpoint, key, rest.with(stringValue("url", RequestURL(key, written))).with(stringValue("transport", transport)))
	d.addresses = append(d.addresses, key)
	if !relative {
		d.absolute = append(d.absolute, key)
	}
}
