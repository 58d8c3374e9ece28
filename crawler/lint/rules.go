package lint

import (
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// The codes that only linting finds. A problem of the crawl keeps its own code.
const (
	CodeSchema              = "schema"
	codeSchemaAdvice        = "schema_advice"
	codeNonstandardJSON     = "nonstandard_json"
	codeNoOfficialCard      = "no_official_card"
	codeSecret              = "secret"
	codeCORS                = "cors"
	codeCORSUnchecked       = "cors_unchecked"
	codeNoETag              = "no_etag"
	codeCacheControl        = "cache_control"
	codeMediaType           = "media_type"
	codeUnsigned            = "unsigned"
	codeStaleBundle         = "stale_bundle"
	codeRelativeEndpoint    = "relative_endpoint"
	codeUnconfirmedEndpoint = "unconfirmed_endpoint"
	codeNoEndpoint          = "no_endpoint"
	codeDeprecatedTransport = "deprecated_transport"
	codeNoTools             = "no_tools"
)

const (
	codeInsecureURL = string(fetch.CodeInsecureURL)
	// codeNotRead is what a crawl of files makes of a pointer that leaves them.
	codeNotRead = "not_read"
)

type rule struct {
	severity Severity
	fix      string
}

const (
	fixWithInit  = "Run `carded init` against the server, then sign the card."
	fixReachable = "Make the URL answer from the public internet, or stop naming it."
)

var rules = map[string]rule{
	CodeSchema:              {Error, "Edit the member, or let `carded init` write a card that passes."},
	codeSchemaAdvice:        {Warning, "Edit the member: strict clients refuse it."},
	codeNonstandardJSON:     {Error, "Save it as plain JSON in UTF-8: no byte order mark, comments or trailing commas."},
	codeNoOfficialCard:      {Warning, fixWithInit},
	codeSecret:              {Error, "Remove it and, if it was ever published, revoke it. Ask for a secret with an input marked isSecret and no value."},
	codeCORS:                {Error, "Send `Access-Control-Allow-Origin: *` with the document."},
	codeCORSUnchecked:       {Warning, "Send `Access-Control-Allow-Origin: *` with the document, whoever asks."},
	codeNoETag:              {Warning, "Send an ETag, and answer If-None-Match with 304."},
	codeCacheControl:        {Warning, "Send `Cache-Control: public, max-age=3600`, or a shorter time."},
	codeMediaType:           {Warning, "Set the Content-Type for this path in the web server."},
	codeUnsigned:            {Warning, "Run `carded sign` on the card, and publish the bundle beside it."},
	codeStaleBundle:         {Error, "Run `carded sign` again, and publish card and bundle together. Nothing may rewrite the card on its way."},
	codeRelativeEndpoint:    {Warning, "Write the whole URL, starting with https://."},
	codeUnconfirmedEndpoint: {Warning, "Serve the card from the endpoint's site, or point to this card from that site's /.well-known/mcp.json."},
	codeNoEndpoint:          {Warning, "Run `carded init` with --endpoint, or add the URL to remotes."},
	codeDeprecatedTransport: {Warning, "Serve Streamable HTTP, and list that endpoint instead."},
	codeNoTools:             {Warning, fixWithInit},

	card.ProblemInvalidJSON:   {Error, "Mend the JSON at the line given."},
	card.ProblemDuplicateKey:  {Error, "Keep one of the members."},
	card.ProblemTooDeep:       {Error, "Flatten the document."},
	card.ProblemTooLarge:      {Error, "Shorten the document, or split its servers over several cards in a catalog."},
	card.ProblemHTML:          {Error, "Serve the file itself at this URL, not the site's fallback page."},
	card.ProblemNotAServer:    {Error, fixWithInit},
	card.ProblemBadEndpoint:   {Error, "Write the whole URL, starting with https://."},
	card.ProblemBadCatalog:    {Error, "Mend the entry or the pointer. The identity of a trust manifest is did:web: and the domain in the entry's identifier."},
	card.ProblemInvisibleText: {Error, "Remove the character from the server's text, and run `carded init` again."},
	card.ProblemCardDisagrees: {Error, fixWithInit},

	crawler.ProblemHTTPStatus:       {Error, fixReachable},
	crawler.ProblemRateLimited:      {Warning, "Lint again later, or exempt /.well-known from the limit."},
	crawler.ProblemCrawlLimit:       {Error, "List fewer servers, or nest catalogs less deeply."},
	crawler.ProblemNoServers:        {Error, "Run `carded init` against the server, and publish what it writes."},
	crawler.ProblemProbeFailed:      {Error, "Make the endpoint answer as an MCP server, or correct its URL in the card."},
	crawler.ProblemPartialList:      {Error, "Make the server answer each page of the list."},
	"foreign_resource":              {Error, "Set the metadata's resource to the endpoint's URL."},
	crawler.ProblemInvalidSignature: {Error, "Run `carded sign` again. A private Sigstore instance needs --trusted-root."},
	crawler.ProblemUnverifiable:     {Warning, "Give --trusted-root or --trusted-key, or lint the published site, which fetches the public root."},
	codeNotRead:                     {Warning, "Add the file, or lint the published site."},

	codeInsecureURL:                    {Error, "Serve it over HTTPS, and write https:// wherever it is named."},
	string(fetch.CodeAddressBlocked):   {Error, "Name a public address. For a private network, give --crawl-networks."},
	string(fetch.CodeDNSFailed):        {Error, fixReachable},
	string(fetch.CodeConnectFailed):    {Error, fixReachable},
	string(fetch.CodeTimeout):          {Error, fixReachable},
	string(fetch.CodeFetchFailed):      {Error, fixReachable},
	string(fetch.CodeTLSFailed):        {Error, "Serve a current certificate for this name, with its chain. A private CA needs --ca-file."},
	string(fetch.CodeTooManyRedirects): {Error, "Serve the document without the chain of redirects."},
	string(fetch.CodeBadURL):           {Error, "Write the whole URL, with no user name or password."},
}

// ruleFor takes a problem that it does not know for an error, so that a new kind
// cannot pass unseen.
func ruleFor(code string) rule {
	if known, ok := rules[code]; ok {
		return known
	}
	return rule{Error, "Mend what the message names, and lint again."}
}
