package model_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// tenant is how one organisation reaches the registry.
type tenant struct {
	token, hostToken, basePath string
	config                     host.Config
	// mirror lives through the whole history.
	mirror *host.Mirror
	// narrow has a mirror for each locator, which follows only the statement about that.
	narrow map[string]*host.Mirror
	// replica is where the registry listens, which a restore changes.
	replica atomic.Pointer[url.URL]
}

// RoundTrip gives the registry one address for all of its life, as a load balancer would.
func (te *tenant) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = te.replica.Load().Host
	return http.DefaultTransport.RoundTrip(r)
}

func (tr *trial) connect(te *tenant) {
	replica, err := url.Parse(tr.registry.URL)
	tr.must(err)
	te.replica.Store(replica)
}

func (tr *trial) newTenant(org string) *tenant {
	admin := tr.registry.As(v1.Admin, org)
	base, err := admin.In(org).RotateBasePath(tr.t.Context())
	tr.must(err)
	te := &tenant{token: admin.Token, hostToken: tr.registry.As(v1.Host, org).Token, basePath: "/r/" + path.Base(base.URL)}
	te.config = host.Config{URL: admin.URL, Token: admin.Token, Org: org, HTTP: &http.Client{Transport: te}, Now: tr.registry.Clock.Now}
	tr.connect(te)
	tr.openMirror(te)
	tr.t.Cleanup(te.closeMirrors)
	return te
}

func (tr *trial) openMirror(te *tenant) {
	mirror, err := host.OpenMirror(tr.t.Context(), te.config)
	tr.must(err)
	te.closeMirrors()
	te.mirror, te.narrow = mirror, map[string]*host.Mirror{}
}

func (te *tenant) closeMirrors() {
	if te.mirror != nil {
		te.mirror.Close()
	}
	for _, mirror := range te.narrow {
		mirror.Close()
	}
}

func (tr *trial) locators() []string {
	all := []string{sharedPackage, sharedCommand}
	for _, s := range tr.sites {
		all = append(all, s.addresses...)
	}
	return all
}

func questionAbout(locator string) trust.Locator {
	switch locator {
	case sharedPackage:
		return host.Package(locator)
	case sharedCommand:
		return host.Command(strings.Fields(locator)...)
	}
	return host.Remote(locator)
}

func (tr *trial) check() {
	tr.checkPrivacy("the public list", everyone, tr.payloadOf(tr.holding("", everyone).Text("/v1/revocations.jws")))
	for _, org := range orgs {
		tr.checkDecisions(org)
		tr.checkMirrors(org)
		tr.checkAudit(org)
		tr.checkExports(org, func(locator string) bool { return tr.decide(org, locator).verdict == allow })
		client := tr.client(org)
		allowlist, err := client.In(org).SignedAllowlist(tr.t.Context(), "")
		tr.must(err)
		tr.checkPrivacy("the signed lists", org, tr.payloadOf(allowlist)+tr.payloadOf(client.Text(client.OrgPath("/revocations.jws"))))
		revocations := client.OrgPath("/revocations?lifted=true")
		tr.checkPrivacy("a host's revocations", org, tr.holding(tr.tenants[org].hostToken, org).Text(revocations))
		tr.checkPrivacy("an admin's revocations", org, strings.ReplaceAll(client.Text(revocations), liftNote(org), ""))
	}
}

func (tr *trial) compare(source, org, locator string, got trust.Decision, want answer) {
	tr.t.Helper()
	given := want.given(tr.policies[org])
	if string(got.Verdict) != given.String() || string(got.Enforced()) != want.verdict.String() || got.Has(trust.ReasonRevoked) != want.revoked {
		tr.errorf("%s tells %s of %s: %s %v; want %s (enforced %s, revoked %t)", source, org, locator, got.Verdict, got.Reasons, given, want.verdict, want.revoked)
	}
	for _, tool := range got.AllowedTools {
		if want.verdict == deny || !slices.ContainsFunc(want.listings, func(s *server) bool {
			return s.isApprovedFor(org, locator) && slices.Contains(s.rulings[org].approval.tools(), tool.Name)
		}) {
			tr.errorf("%s allows %s the tool %s of %s", source, org, tool.Name, locator)
		}
	}
}

func (tr *trial) ask(org, locator string) trust.Decision {
	decision, err := tr.client(org).In(org).Decide(tr.t.Context(), questionAbout(locator))
	tr.must(err)
	return decision
}

func (tr *trial) checkDecisions(org string) {
	for _, locator := range tr.locators() {
		got := tr.ask(org, locator)
		tr.compare("the API", org, locator, got, tr.decide(org, locator))
		tr.checkPrivacy("the decision on "+locator, org, strings.ReplaceAll(fmt.Sprint(got.Reasons), locator, ""))
		if isAddress(locator) && tr.isRevoked(org, locator) {
			tr.client(org).Expect(strings.Replace(locator, "http:", "https:", 1)+"/?x=1", trust.Deny, trust.ReasonRevoked)
		}
	}
}

// mirrored returns what a host can tell from the lists. Those leave out the servers that
// its organisation never approved, and the addresses that it may not know of.
func (tr *trial) mirrored(org, locator string, got []trust.Reason) answer {
	want := tr.decide(org, locator)
	saysRevoked := slices.ContainsFunc(got, func(r trust.Reason) bool { return r.Code == trust.ReasonRevoked })
	if isAddress(locator) && !slices.ContainsFunc(tr.servers, func(s *server) bool { return s.isVisibleTo(org) && s.everListed(locator) }) {
		want.revoked = want.revoked && saysRevoked
	}
	if !slices.ContainsFunc(want.listings, func(s *server) bool { return s.rulings[org].approval != nil }) {
		want.verdict = deny
	}
	return want
}

func (tr *trial) checkMirrors(org string) {
	old := tr.tenants[org].mirror
	tr.must(old.Refresh(tr.t.Context()))
	fresh, err := host.OpenMirror(tr.t.Context(), tr.tenants[org].config)
	tr.must(err)
	defer fresh.Close()
	for name, mirror := range map[string]*host.Mirror{"an old mirror": old, "a fresh mirror": fresh} {
		for _, locator := range tr.locators() {
			got := mirror.Decide(questionAbout(locator))
			tr.compare(name, org, locator, got, tr.mirrored(org, locator, got.Reasons))
		}
	}
	tr.checkStatements(org, fresh)
}

func (tr *trial) checkAudit(org string) {
	locators := slices.DeleteFunc(tr.locators(), func(l string) bool { return l == sharedPackage })
	var entries []string
	for i, locator := range locators {
		entries = append(entries, fmt.Sprintf(`"s%d": {%q: %q}`, i, map[bool]string{true: "url", false: "command"}[isAddress(locator)], locator))
	}
	file := audit.Parse(config.Named("mcp.json"), []byte(`{"mcpServers": {`+strings.Join(entries, ",")+`}}`))
	result, err := audit.Run(tr.t.Context(), tr.tenants[org].config, file, audit.Options{})
	tr.must(err)
	for i, locator := range locators {
		got := result.Servers[i]
		given := tr.mirrored(org, locator, got.Reasons).given(tr.policies[org])
		// For a server that the lists leave out, the audit asks whether it waits for review.
		if exact := tr.decide(org, locator).given(tr.policies[org]); string(got.Outcome) != given.String() && string(got.Outcome) != exact.String() {
			tr.errorf("the audit tells %s of %s: %s %v; want %s", org, locator, got.Outcome, got.Reasons, exact)
		}
	}
}

// checkExports wants every list for hosts to have exactly what is allowed.
func (tr *trial) checkExports(org string, isAllowed func(locator string) bool) {
	for _, format := range hosts.Formats() {
		export, err := tr.client(org).In(org).Export(tr.t.Context(), format)
		tr.must(err)
		tr.checkPrivacy(format, org, fmt.Sprintf("%+v", export))
		allowed, denied := export.Content, ""
		var members map[string]jsontext.Value
		if json.Unmarshal([]byte(allowed), &members) == nil {
			denied = string(members["deniedMcpServers"])
			allowed = strings.Replace(allowed, denied, "", 1)
		}
		switch blocksNothing := strings.Contains(export.Summary, "only monitors"); {
		case blocksNothing && (!tr.policies[org].monitor || export.Listed > 0):
			tr.errorf("%s for %s says %q, and lists %d", format, org, export.Summary, export.Listed)
		case !blocksNothing && format != "gemini": // which has only names
			tr.checkList(format, org, allowed, format == "kiro", isAllowed)
		}
		for _, locator := range tr.locators() {
			if isAddress(locator) && strings.Contains(denied, locator) && !tr.decide(org, locator).revoked {
				tr.errorf("%s denies %s %s, which is not revoked", format, org, locator)
			}
		}
	}
	directory := tr.holding("", org).Text(tr.tenants[org].basePath + "/v0.1/servers")
	tr.checkPrivacy("the v0.1 API", org, directory)
	tr.checkList("the v0.1 API", org, directory, true, isAllowed)
}

func (tr *trial) checkList(name, org, text string, takesPackages bool, isAllowed func(string) bool) {
	for _, locator := range tr.locators() {
		sign := map[string]string{sharedPackage: `"shared-package"`, sharedCommand: "shared-command"}[locator]
		if isAddress(locator) {
			sign = locator
		}
		want := isAllowed(locator) && (takesPackages || locator != sharedPackage)
		if strings.Contains(text, sign) != want {
			tr.errorf("%s for %s: %s is listed %t, want %t", name, org, locator, !want, want)
		}
	}
}

// privateNote goes with every refusal, for the audit trail alone.
const privateNote = "between ourselves"

// liftNote is a private note that the admins who wrote it see on the lifted revocation too.
func liftNote(org string) string { return privateNote + ", says " + who(org) }

// checkPrivacy wants a text for hosts to hold no note, and no address that its reader could not see listed.
func (tr *trial) checkPrivacy(name, org, text string) {
	if strings.Contains(text, privateNote) {
		tr.errorf("%s shows %q a private note", name, org)
	}
	for _, s := range tr.sites {
		for _, address := range s.addresses {
			if !tr.known[org][address] && strings.Contains(text, strings.TrimPrefix(address, s.URL)) {
				tr.errorf("%s shows %q the private address %s", name, org, address)
			}
		}
	}
}

func (tr *trial) payloadOf(jws string) string {
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(jws, ".")[1])
	tr.must(err)
	return string(payload)
}
