package web_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/test/testkit/browser"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// hostileCard has markup wherever it says @field@, and a link to a script wherever a URL goes.
const hostileCard = `{
	"name": "@name@", "title": "@title@", "version": "@version@", "description": "@description@", "instructions": "@instructions@",
	"websiteUrl": "SCRIPT", "documentationUrl": "SCRIPT", "homepage": "SCRIPT", "repository": {"url": "SCRIPT", "source": "@source@"},
	"iconUrl": "ICON", "icons": [{"src": "ICON"}, {"src": "SCRIPT"}], "_meta": {"@metakey@": "@meta@"},
	"remotes": [
		{"type": "streamable-http", "url": "ENDPOINT", "headers": [{"name": "@header@"}, {"name": "X-Key", "description": "@headertext@"}]},
		{"type": "@transport@", "url": "ENDPOINT/other?q=@query@"}, {"type": "sse", "url": "SCRIPT"}],
	"packages": [{"registryType": "npm", "identifier": "@package@", "version": "@packageversion@", "environmentVariables": [{"name": "@env@"}]}],
	"command": "run", "args": ["@argument@", "SCRIPT"],
	"auth": {"type": "oauth2", "scopes": ["@scope@", "SCRIPT"], "authorization_servers": ["SCRIPT", "ENDPOINT/@issuer@"]},
	"capabilities": {"@capability@": {}},
	"tools": [{"name": "@tool@", "title": "@tooltitle@", "description": "@tooltext@ [link](SCRIPT)", "icons": [{"src": "ICON"}],
		"annotations": {"title": "@annotation@"}, "inputSchema": {"type": "object", "properties": {"@parameter@": {"description": "@parametertext@"}}}}],
	"prompts": [{"name": "@prompt@", "description": "@prompttext@", "arguments": [{"name": "@promptargument@"}]}],
	"resourceTemplates": [{"uriTemplate": "SCRIPT/{path}@template@", "name": "@templatename@", "description": "@templatetext@"}]
}`

// markup leaves any attribute, title or text area, and makes an element. It has no
// white space, at which a scope would be split.
func markup(field string) string { return `"'></title></textarea><x-` + field + `/onclick=x>` }

// liveElements lists whatever on a page could run, load or lead to something of a publisher's.
const liveElements = `[...document.querySelectorAll("*")].filter(e => !e.matches('head > script[src="/static/console.js"]')).filter(e =>
	/^(x-|script|iframe|object|embed|style|base)/.test(e.localName) || [...e.attributes].some(a =>
		a.name.startsWith("on") || /^(href|src|srcset|action|formaction)$/.test(a.name) && new URL(a.value, location).origin != location.origin)
).map(e => e.outerHTML)`

func TestBrowserKeepsCardsInert(t *testing.T) {
	t.Parallel()
	c := start(t, plainHTTP)
	b, site, icons := browser.Launch(t, c.URL).SignIn(c.Token), c.Site(), c.Site()
	image := `<img src="` + icons.URL + `/icon.png"><script>document.title=1</script><a href="javascript:alert(1)">link</a>`
	live := mcptest.New(markup("livename"), markup("liveversion"), mcptest.Tool("live", markup("livetext")+image))
	live.SetInstructions(markup("liveinstructions") + image)
	site.Handle("/mcp", live.Stateless())
	serve := func(edition string) {
		card := regexp.MustCompile(`@\w+@`).ReplaceAllStringFunc(hostileCard, func(field string) string {
			quoted, err := json.Marshal(markup(strings.Trim(field, "@")) + edition)
			noError(t, err)
			return string(quoted[1 : len(quoted)-1])
		})
		site.Put(registrytest.CardPath, []byte(strings.NewReplacer("SCRIPT", "javascript:alert(1)", "ICON", icons.URL+"/icon.png", "ENDPOINT", site.Endpoint).Replace(card)))
	}
	var seen strings.Builder
	check := func(b *browser.Tab) {
		t.Helper()
		found := browser.Evaluate[struct {
			Path, Text string
			Live       []string
		}](b, `({Path: location.pathname, Text: document.body.textContent, Live: `+liveElements+`})`)
		if len(found.Live) > 0 || !strings.Contains(found.Text, "<x-") {
			t.Errorf("%s has the live elements %q, or shows nothing of the card: %.300s", found.Path, found.Live, found.Text)
		}
		seen.WriteString(found.Text)
	}

	serve("")
	check(b.Open(home+"/add").Fill("URL or domain", site.URL).Press("Look it up"))
	check(b.Press("Review"))
	check(b.Press("Check these terms"))
	check(b.Fill("Note", markup("note")).Press("Approve").Says("The approval is recorded"))
	check(b.Press("Server page"))
	for _, path := range browser.Evaluate[[]string](b, `[...document.links].filter(a => a.pathname.endsWith("/fact")).map(a => a.pathname + a.search)`) {
		check(b.Open(path))
	}
	serve("2")
	server := c.CrawlOne(site.URL)
	c.ReportTools(site.Endpoint, mcptest.Tool(markup("reported"), markup("reportedtext")))
	for _, path := range []string{home, home + "/servers", home + "/audit", reviewPath(server), serverPath(server) + "/diff?from=1"} {
		check(b.Open(path))
	}
	check(b.Open(reviewPath(server)).Fill("Note", markup("refusal")).Press("Reject").Says("Rejected."))
	check(b.Press("Review it again").Says("refused before"))
	c.ReportTools(site.Endpoint, mcptest.Tool("another", "It brings the server back to the queue."))
	check(b.Open(home + "/queue"))
	check(b.Choose("Select ").Press("Review the ticked servers"))
	check(b.Press("Approve the ticked servers").Says("1 approval recorded"))
	check(b.Open(home + "/connect/claude-code"))
	check(b.Open(home + "/origins/" + server.OriginID).Press("Check the site"))
	check(b.Open(home+"/policy").Fill("The policy", `require: {forbid_scopes: ["*"]}`).Press("Check and dry-run"))
	check(b.Open(serverPath(server)).Press("Revoke…"))
	check(b.Fill("Why", markup("reason")).Press("Revoke"))
	check(b.Press("Lift…"))

	for field := range strings.FieldsSeq(`name version description instructions header headertext argument env scope capability
		tool tooltitle tooltext annotation parameter parametertext prompt prompttext promptargument template templatename templatetext
		livetext liveinstructions reported reportedtext note refusal reason`) {
		if !strings.Contains(seen.String(), fmt.Sprintf("<x-%s/", field)) {
			t.Errorf("no page showed the %s as text", field)
		}
	}
	wantPhrases(t, seen.String(), "javascript:alert(1)", image)
	if requests := icons.Requests(); len(requests) > 0 {
		t.Errorf("the icons were asked for: %v", requests)
	}
	for _, request := range site.Requests() {
		if strings.Contains(request.Header.Get("User-Agent"), "Chrome") {
			t.Errorf("the browser asked the publisher for %s", request.Path)
		}
	}
}
