package card_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
)

var families = []struct{ name, document, want string }{
	{
		"official card",
		`{"$schema":"https://schemas.example/server-card.schema.json","name":"example.acme/mcp","version":"1.2.0","remotes":[
			{"type":"streamable-http","url":"https://{tenant}.acme.example/mcp","variables":{"tenant":{}},"headers":[{"name":"X-Key","isSecret":true}]},
			{"type":"sse","url":"/sse/"}]}`,
		"example.acme/mcp@1.2.0: sse=https://acme.example/sse/ streamable-http=https://{tenant}.acme.example/mcp input=header:x-key input=variable:tenant",
	},
	{
		"serverInfo draft",
		`{"version":"1.0","serverInfo":{"name":"acme","version":"2.1.0"},"transport":{"type":"streamableHttp","endpoint":"/mcp"},
			"capabilities":{"tools":{"listChanged":true},"prompts":false},"authentication":{"required":true,"schemes":["bearer","oauth2"]},
			"instructions":"Be brief.","tools":[{"name":"search"}],"prompts":["triage"],"resources":[{"uri":"a://b"},{"uriTemplate":"a://{id}"}]}`,
		"acme@2.1.0: streamable-http=https://acme.example/mcp auth=bearer auth=oauth2 capability=tools capability=tools.listChanged " +
			"instructions=yes prompt=triage template=a://{id} tool=search tool_list=yes",
	},
	{
		"flat manifest",
		`{"display_name":"Acme","url":"https://acme.example","server_url":"https://api.acme.example/v1","auth":"none"}`,
		"Acme: http=https://api.acme.example/v1 auth=none",
	},
	{
		"wrapped in mcp",
		`{"name":"acme","mcp":{"version":"2025-06-18","endpoints":{"http":"/rpc","ws":"wss://acme.example/ws","docs":"/docs"},"tools":["a"]}}`,
		"acme: http=https://acme.example/rpc websocket=wss://acme.example/ws tool=a tool_list=yes",
	},
	{
		"wrapped in server",
		`{"version":"1","server":{"name":"acme","version":"3.0","url":"https://api.acme.example","transport":"sse"}}`,
		"acme@3.0: sse=https://api.acme.example",
	},
	{
		"list of servers",
		`{"servers":[{"id":"b","url":"https://b.acme.example"},{"name":"a","command":"a-mcp"},{"name":"planned"},"https://c.acme.example"],
			"mcp":{"scopes":["read"]},"headers":{"X-Key":""}}`,
		"a: command=a-mcp input=header:x-key scope=read | b: http=https://b.acme.example input=header:x-key scope=read | " +
			"c.acme.example: http=https://c.acme.example input=header:x-key scope=read",
	},
	{
		"serverInfo with one listed address",
		`{"serverInfo":{"name":"acme"},"servers":["https://api.acme.example"]}`,
		"acme: http=https://api.acme.example",
	},
	{
		"top-level list",
		`[{"serverInfo":{"name":"a"},"remotes":[{"url":"/a"}]},{"serverInfo":{"name":"b"},"remotes":[{"url":"/b"}]},7]`,
		"a: http=https://acme.example/a | b: http=https://acme.example/b",
	},
	{
		"client config",
		`{"mcpServers":{"local":{"command":"npx","args":["-y","acme"],"env":{"TOKEN":""}},"remote":{"type":"http","url":"https://acme.example/a"},
			"bridged":{"command":"npx","args":["mcp-remote","https://acme.example/b"]}}}`,
		"bridged: http=https://acme.example/b | local: command=npx -y acme input=env:TOKEN | remote: http=https://acme.example/a",
	},
	{
		"registry server.json",
		`{"name":"example.acme/mcp","packages":[{"registryType":"pypi","identifier":"Acme_MCP","version":"1.0","environmentVariables":[{"name":"KEY"}]},
			{"registry_name":"oci","identifier":"ghcr.io/acme/mcp:1.2.3"}],"_meta":{"example.acme/x":{"auth":{"type":"apiKey"}}}}`,
		"example.acme/mcp: auth=api-key input=env:KEY package=pkg:docker/ghcr.io/acme/mcp@1.2.3 package=pkg:pypi/acme-mcp@1.0",
	},
	{
		"catalog with inline cards",
		`{"specVersion":"1.0","entries":[{"type":"text/markdown","data":{"name":"skill","endpoint":"/skill"}},
			{"mediaType":"application/ai-catalog+json","data":{"entries":[{"type":"application/mcp-server-card+json","data":{"name":"a","endpoint":"/a"}}]}}]}`,
		"a: http=https://acme.example/a",
	},
	{"card without an address", `{"name":"acme-mcp","version":"1.0","url":"https://acme.example"}`, "acme-mcp@1.0:"},

	{"unrelated JSON", `{"name":"Acme","version":"1.0","url":"https://acme.example"}`, ""},
	{"a bare value", `"https://acme.example/mcp"`, ""},
	{"OpenAPI", `{"openapi":"3.1.0","info":{},"servers":[{"url":"https://acme.example/mcp"}]}`, ""},
	{"A2A agent card", `{"name":"a","url":"https://acme.example/mcp","skills":[],"capabilities":{"streaming":true}}`, ""},
	{"tools in a web page", `{"serverInfo":{"name":"a"},"transport":{"type":"webmcp","endpoint":"/"},"tools":["a"]}`, ""},
	{"a REST API", `{"name":"a","endpoints":[{"url":"/users","auth":"bearer"}],"transport":"rest","serverUrl":"/api"}`, ""},
}

func TestFamilies(t *testing.T) {
	for _, tt := range families {
		check(t, tt.name, outline(card.Merge(read(t, cardURL, tt.document).Listings)), tt.want)
	}
}

// keySpellings maps the facts that a card gives to the ways of giving them.
var keySpellings = map[string][]string{
	"http=https://acme.example/a": {
		`"endpoint":"/a"`, `"Server-URL":"../a"`, `"mcp_server":"//acme.example/a"`, `"mcpEndpoint":{"url":"/a"}`, `"serverInfo":{"endpoint":"/a"}`,
		`"url":"/a","transport":"https"`, `"url":"/a","transport":["sse","streamable-http"]`, `"transport":{"url":"/a"}`, `"connection":{"url":"/a"}`,
		`"endpoints":{"mcp":"/a","rest":"/b"}`, `"endpoints":[{"type":"mcp","url":"/a"},{"url":"/b"}]`, `"server":{"url":"/a"}`,
		`"transports":{"main":{"type":"jsonrpc-http","url":"/a"},"page":{"type":"webmcp","url":"/b"}}`, `"servers":{"name":"acme","url":"/a"}`,
	},
	"sse=https://acme.example/a": {
		`"sse_url":"/a"`, `"transports":{"sse":{"url":"/a"}}`, `"remotes":[{"transport":"HTTP+SSE","url":"/a"}]`,
		`"mcp":{"endpoints":{"sse":{"url":"/a"},"messages":{"url":"/b"}}}`, `"_meta":{"transport_endpoints":{"old":{"type":"sse","url":"/a"}}}`,
	},
	"http=https://mcp.acme.example": {`"url":"https://mcp.acme.example/"`},
	"command=acme run": {
		`"command":"acme run"`, `"command":["acme","run"]`, `"server":{"command":"acme","args":["run"]}`, `"install":{"command":"acme run"}`,
		`"transport":{"type":"stdio","endpoint":"acme run"}`, `"transports":[{"command":"acme","args":[{"value":"run"}]}]`, `"invocation":{"stdio":"acme run"}`,
	},
	"command=acme --port 80": {`"command":"acme","arguments":[{"type":"named","name":"--port","value":80}]`},
	"package=pkg:npm/%40acme/mcp": {
		`"package":"@acme/mcp"`, `"packages":["pkg:npm/@acme/mcp"]`, `"package":{"npm":"@acme/mcp"}`,
		`"install":{"npm":"@acme/mcp","node":"18","pip":"pip install acme"}`,
	},
	"": {`"url":"https://acme.example"`, `"url":"https://acme.example/mcp","homepage":"https://acme.example/mcp/"`, `"endpoint":"coming soon"`},

	"tool=a tool=b tool_list=yes": {
		`"tools":["a",{"name":"b"}]`, `"tools":["a"],"Tools":["b"]`, `"tools":{"read":["a"],"write":{"tools":[{"id":"b"}]}}`,
		`"tools":{"a":{},"b":"Does a thing."}`, `"tools":[{"group":"all","tools":["a","b"]}]`,
	},
	"capability=tools tool=a tool_list=yes": {`"capabilities":{"tools":["a"]}`, `"capabilities":{"tools":{"a":{"description":"A."}}}`},
	"tool_list=yes":                         {`"tools":[]`},
	"tool=a":                                {`"tools":["a","dynamic"]`},
	"capability=tools": {
		`"capabilities":["tools"],"tools":12`, `"capabilities":{"tools":{}},"tools":["dynamic"]`, `"capabilities":{"tools":12},"tools":{"count":12}`,
		`"capabilities":{"tools":{"listChanged":false},"logging":null,"prompts":[],"sampling":"no","summary":["It searches."]}`,
	},
	"capability=actions capability=actions.delete": {`"capabilities":{"actions":["delete"]}`, `"capabilities":{"actions":{"delete":true}}`},
	"capability=requires.sampling":                 {`"requires":{"sampling":{},"node":">=18"}`},

	"auth=none":              {`"auth":false`, `"authentication":{"required":false,"oauth":null}`, `"auth":"No authentication needed"`, `"auth":"public"`},
	"auth=bearer":            {`"auth":{"scheme":"Bearer"}`, `"securitySchemes":{"a":{"type":"http","scheme":"bearer"}}`, `"auth":{"bearer":{}}`, `"transport":{"type":"http","auth":"jwt"}`},
	"auth=api-key":           {`"auth":"api_key"`, `"auth":"OpenAI API key"`, `"requirements":{"auth":{"type":"header"}}`},
	"auth=api-key auth=none": {`"auth":"API key (optional)"`, `"auth":{"type":"apiKey","required":false}`},
	"auth=publickey":         {`"auth":"public_key"`},
	"auth=other":             {`"auth":true`, `"auth":{"required":true}`, `"auth":"Ask our sales team"`},
	"auth=bearer auth=oauth2": {
		`"auth":"bearer_or_oauth2"`, `"auth":{"schemes":[{"type":"openIdConnect"},"token"]}`, `"auth":{"type":"oauth2","alternative_methods":[{"type":"bearer"}]}`,
	},
	"input=env:KEY input=header:x-key": {`"auth":{"header":"X-Key: …","env":"KEY"}`, `"headers":{"X-Key":"…"},"env":["KEY"]`},
	"scope=read scope=write": {
		`"scopes":["write","read"]`, `"auth":{"scope":"read write"}`, `"scopes":{"read":"Reads.","write":"Writes."}`, `"scopes_supported":[{"name":"read"},"write"]`,
		`"scopes":{"required":["read"],"optional":["write"]}`, `"scopes":{"read":[],"write":[]}`, `"auth":{"flows":{"code":{"scopes":{"read":"","write":""}}}}`,
	},
	"authorization_server=https://id.example": {
		`"authorization_servers":["https://ID.example/"]`, `"auth":{"authorization_server":"https://id.example/.well-known/oauth-authorization-server"}`,
		`"auth":{"issuer":"https://id.example","token_endpoint":"https://id.example/token"}`, `"auth":{"flows":{"code":{"authorizationUrl":"https://id.example/a"}}}`,
	},
}

func TestKeySpellings(t *testing.T) {
	for want, all := range keySpellings {
		for _, members := range all {
			got := outline(card.Merge(read(t, cardURL, `{"name":"acme","mcpVersion":"1",`+members+`}`).Listings))
			check(t, members, got, strings.TrimSpace("acme: "+want))
		}
	}
}

func TestRelativeURLsFollowARedirect(t *testing.T) {
	reading := must(card.Read(cardURL, "https://www.acme.example/card.json", []byte(`{"endpoint":"/mcp"}`)))
	check(t, "server", outline(card.Merge(reading.Listings)), "www.acme.example/mcp: http=https://www.acme.example/mcp")
}

func TestPointers(t *testing.T) {
	const target = "https://acme.example/card.json"
	entry := func(members string) string {
		return `{"identifier":"a","type":"application/mcp-server-card+json",` + members + `}`
	}
	for document, want := range map[string]card.Pointer{
		`{"server_card":"/card.json"}`:                                {URL: target},
		`{"discovery":{"serverCardUrl":"../card.json"}}`:              {URL: target},
		`{"servers":[{"url":"/card.json"},{"card":"/card.json"}]}`:    {URL: target},
		`{"endpoint":"/mcp/server-card"}`:                             {URL: endpoint + "/server-card"},
		`{"manifest_url":"/card.json","sigstore_bundle":"/sig.json"}`: {URL: target, Bundle: "https://acme.example/sig.json"},
		`{"entries":[` + entry(`"version":"1.9.0","url":"/a.json"`) + `,` + entry(`"version":"1.9.0","url":"/b.json"`) + `,` +
			entry(`"version":"1.10.0","url":"/card.json"`) + `,{"identifier":"a","version":"2.0.0","type":"text/plain"}]}`: {URL: target},
		`{"entries":[` + entry(`"url":"/card.json","trustManifest":{"identity":"a",
			"attestations":[{"type":"soc2","uri":"/a.pdf"},{"type":"sigstore","uri":"data:,{}","digest":"sha256:00"}]}`) + `]}`: {
			URL: target, Bundle: "data:,{}", BundleDigest: "sha256:00",
		},
	} {
		reading := read(t, cardURL, document)
		check(t, document, reading.Pointers, []card.Pointer{want})
		check(t, "servers in "+document, len(reading.Listings), 0)
	}
}

func TestPartsThatArePassedOver(t *testing.T) {
	const catalog = `{"entries":[{"type":"application/ai-catalog+json","data":`
	for document, want := range map[string]string{
		`{"remotes":[{"url":"https://acme..example"}]}`:                                                        card.ProblemBadEndpoint,
		`{"remotes":[{"url":"to be announced"}]}`:                                                              card.ProblemBadEndpoint,
		`{"specVersion":"2.0","entries":[]}`:                                                                   card.ProblemBadCatalog,
		`{"entries":[{"type":"mcp","url":"/a.json","data":{}}]}`:                                               card.ProblemBadCatalog,
		`{"entries":[{"type":"mcp","url":"/a.json","trustManifest":{"identity":"b"}}]}`:                        card.ProblemBadCatalog,
		strings.Repeat(catalog, card.MaxCatalogDepth+1) + `{}` + strings.Repeat(`}]}`, card.MaxCatalogDepth+1): card.ProblemBadCatalog,
	} {
		if problems := read(t, cardURL, document).Problems; len(problems) != 1 || problems[0].Code != want || problems[0].URL != cardURL {
			t.Errorf("%s has the problems %v, want one %s", document, problems, want)
		}
	}
}

func TestResourceMetadata(t *testing.T) {
	resource := func(url string) *card.Resource {
		return read(t, cardURL, `{"resource":"`+url+`","authorization_servers":["https://id.example"],"scopes_supported":["read"]}`).Resource
	}
	for url, want := range map[string]bool{
		endpoint + "/": true, "https://acme.example": true, "https://acme.example/other": false, "https://evil.example/mcp": false, "acme": false,
	} {
		check(t, url+" protects the endpoint", resource(url).Protects(address(endpoint)), want)
	}
	got := card.Merge([]card.Listing{resource(endpoint).For(address(endpoint)), listing(t, cardURL, acme(""))})
	check(t, "server", outline(got), "acme: http="+endpoint+" auth=oauth2 authorization_server=https://id.example scope=read")
}
