package api_test

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func (w *world) outsiders() []worldCaller {
	return slices.DeleteFunc(slices.Clone(w.callers), func(c worldCaller) bool { return c.is&insiders != 0 })
}

// ask makes a request with the caller's token, or with none.
func (w *world) ask(c worldCaller, method, path, body string) answer {
	w.t.Helper()
	if c.Token == "" {
		return send(w.t, c.Client, method, path, body, "Authorization", "")
	}
	return send(w.t, c.Client, method, path, body)
}

var thingID = regexp.MustCompile(`\b([a-z]{3})_[a-z2-7]{20}\b`)

// unknownIDs replaces each id by one of its kind that nothing has.
func unknownIDs(text string) string {
	return thingID.ReplaceAllString(text, "${1}_"+strings.Repeat("a", 20))
}

func TestHiddenThingsAnswerAsMissingOnes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	same := func(c worldCaller, method, path, body string, missing func(string) string) {
		t.Helper()
		hidden, absent := w.ask(c, method, path, body), w.ask(c, method, missing(path), missing(body))
		if hidden.status != absent.status || missing(hidden.body) != absent.body {
			t.Errorf("%s %s %s as %s:\nhidden:  %d %s\nmissing: %d %s", method, path, body, c.name, hidden.status, hidden.body, absent.status, absent.body)
		}
	}
	for _, p := range permits {
		method, path, body := p.request()
		if p.may&^insiders != 0 || strings.Contains(p.id, "for-all") || strings.Contains(p.id, "published") {
			continue // it is about nothing private
		}
		for _, c := range w.outsiders() {
			same(c, method, w.fill(path), w.fill(body), strings.NewReplacer(privateWord, "nowhere").Replace)
			// The same things, asked for in the caller's own organisation.
			inOwn := func(text string) string { return w.fill(strings.ReplaceAll(text, "{org}", "globex")) }
			if path, body := inOwn(path), inOwn(body); thingID.MatchString(path + body) {
				same(c, method, path, body, unknownIDs)
			}
		}
	}

	// A cursor or a filter is an id too.
	outsider := w.outsiders()[3]
	ownHook := registrytest.Post[v1.NewWebhook](outsider.Client, "/v1/orgs/globex/webhooks", v1.WebhookRequest{URL: w.Site().URL}).ID
	registrytest.Post[v1.Delivery](outsider.Client, "/v1/orgs/globex/webhooks/"+ownHook+"/test", nil)
	outsider.Approve(w.published)
	delivery := registrytest.Post[v1.Delivery](w.owner, w.fill("/v1/orgs/{org}/webhooks/{webhooks}/test"), nil).ID
	approval := w.owner.Approve(w.server).ID
	entry := registrytest.Get[v1.AuditList](w.owner, w.owner.OrgPath("/audit")).Entries[0].ID
	for prefix, id := range map[string]string{
		"/v1/servers?cursor=":                                         w.server.ID,
		"/v1/servers?q=":                                              w.server.ID,
		"/v1/servers?origin_id=":                                      w.server.OriginID,
		"/v1/orgs/globex/approvals?cursor=":                           approval,
		"/v1/orgs/globex/approvals?server_id=":                        w.server.ID,
		"/v1/orgs/globex/audit?cursor=":                               entry,
		"/v1/orgs/globex/audit?subject=":                              w.server.ID,
		"/v1/orgs/globex/revocations?cursor=":                         w.value("{revocations}"),
		"/v1/orgs/globex/webhooks/" + ownHook + "/deliveries?cursor=": delivery,
	} {
		same(outsider, http.MethodGet, prefix+id, "", strings.NewReplacer(id, unknownIDs(id)).Replace)
	}
	queueCursor := func(id string) string { return base64.RawURLEncoding.EncodeToString([]byte("0 new " + id)) }
	same(outsider, http.MethodGet, "/v1/orgs/globex/queue?cursor="+queueCursor(w.server.ID), "",
		strings.NewReplacer(queueCursor(w.server.ID), queueCursor(unknownIDs(w.server.ID))).Replace)
}

func TestNothingPrivateShowsToOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	outsider := w.outsiders()[3]
	hook := registrytest.Post[v1.NewWebhook](outsider.Client, "/v1/orgs/globex/webhooks", v1.WebhookRequest{URL: w.Site().URL}).ID
	outsider.Approve(w.published)

	// The owner leaves its marks on its own server, and on the one that all share.
	private := []string{
		privateWord, w.site.URL + `"`, w.site.Endpoint, w.server.OriginID, w.value("{approved}"), w.local.ID,
		w.value("{tokens}"), w.value("{webhooks}"), w.value("{revocations}"), w.value("{wanted}"),
	}
	shared := w.published.Endpoints[0].URL
	w.owner.ReportTools(shared, mcptest.Tool(privateWord, ""))
	private = append(private, w.owner.ApproveShown(w.owner.Review(w.published.ID).Reviewed, trust.Terms{}).ID)
	w.owner.ReportTools(shared, mcptest.Tool(privateWord+"2", ""))
	send(t, w.owner, http.MethodPut, w.owner.OrgPath("/policy"), "require: {forbid_scopes: ["+privateWord+"]}")
	w.site.Remove(registrytest.BundlePath)
	signed := w.server
	w.server = w.owner.Publish(w.site, w.site.Card())
	w.owner.Revoke(trust.Target{ServerID: w.published.ID})
	// These reach the private server, and must not tell of it.
	w.RevokeForAll(trust.Target{Digest: signed.Digest})
	outsider.Revoke(trust.Target{Digest: signed.Digest})

	wantPrivate := func(what, text string) {
		t.Helper()
		for _, secret := range private {
			if strings.Contains(text, secret) {
				t.Errorf("%s shows %s: %.400s", what, secret, text)
			}
		}
	}
	paths := []string{
		"/v1/servers?delisted=true", "/v1/servers?q=" + privateWord, "/v1/tokens?ended=true", outsider.DecisionPath(shared),
		"/v1/orgs/globex/webhooks/" + hook + "/deliveries",
	}
	for _, p := range permits {
		// A question about the private site would put that in the asker's own queue.
		if method, path, _ := p.request(); method == http.MethodGet && !strings.Contains(path, "{site}") {
			path = strings.ReplaceAll(path, "{org}", "globex")
			paths = append(paths, w.fill(path), w.fill(strings.ReplaceAll(path, "{servers}", w.published.ID)))
		}
	}
	for _, path := range paths {
		for _, c := range w.outsiders() {
			wantPrivate(path+" for "+c.name, w.ask(c, http.MethodGet, path, "").body)
		}
	}
	for _, org := range []string{"", "globex"} {
		list, err := jsonout.Marshal(outsider.RevocationList(org))
		check(t, err)
		wantPrivate("the signed list of "+org, string(list))
	}
	wantPrivate("/metrics", w.Text("/metrics"))
	outsider.Expect(shared, trust.Allow)
	outsider.Expect(w.site.Endpoint, trust.Deny, trust.ReasonUnknown)

	if list := w.owner.RevocationList(privateWord).Revocations; !slices.ContainsFunc(list, func(r *trust.Revocation) bool { return r.Versions[w.server.ID] == 1 }) {
		t.Error("the owner's own list lacks the revoked version of its server")
	}
}
