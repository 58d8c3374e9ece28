package trust_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// fromCI returns a signature made in a repository by the release workflow of another, or the same.
func fromCI(repository, workflowRepository string) card.Signature {
	const ref = "refs/tags/v1"
	workflow := "https://git.example/" + workflowRepository + "/release.yml"
	return card.Signature{Status: card.Valid, SignedAt: now, Ref: ref, Signer: card.Signer{
		Issuer: "https://ci.example", Subject: workflow + "@" + ref, Repository: "https://git.example/" + repository, OwnerID: "7", Workflow: workflow,
	}}
}

// alsoListedBy gives the server a second document.
func (l *listing) alsoListedBy(first, second manifest) *listing {
	a, b := first.server(), second.server()
	l.content.Facts, l.content.Signatures = card.Union(a.Facts, b.Facts), slices.Concat(a.Signatures, b.Signatures)
	l.State = trust.NewState(l.content, l.content.Summary(), l.content.Facts.Of(card.KindEndpoint).Keys())
	return l
}

func TestRequiredSigners(t *testing.T) {
	t.Parallel()
	const byRepository, bySubject = `repository: "https://git.example/acme/*"`, `subject: "https://git.example/acme/ci/release.yml@refs/tags/*"`
	const other, purl = origin + "/other", "pkg:npm/@acme/mcp@1.2.3"
	ours, theirs := fromCI("acme/issues", "acme/issues"), fromCI("evil/issues", "evil/issues")
	signed := func(m manifest, s card.Signature) manifest { m.signature = s; return m }
	one := func(s card.Signature) *listing { return list(1, manifest{signature: s}) }
	two := func(a, b manifest) *listing { return list(1, a).alsoListedBy(a, b) }
	for name, tt := range map[string]struct {
		listing *listing
		asked   trust.Question
		allowed bool
		// pattern, if it is not byRepository, has no rule that says the same.
		pattern string
	}{
		"ours":                     {listing: one(ours), asked: byURL(endpoint), allowed: true},
		"theirs":                   {listing: one(theirs), asked: byURL(endpoint)},
		"unsigned":                 {listing: list(1, manifest{}), asked: byURL(endpoint)},
		"unverifiable":             {listing: one(card.Signature{Status: card.Unverifiable}), asked: byURL(endpoint)},
		"owner with a longer name": {listing: one(fromCI("acme-evil/x", "acme-evil/x")), asked: byURL(endpoint)},
		"relative endpoint":        {listing: list(1, manifest{url: "/mcp", signature: ours}), asked: byURL(endpoint)},
		"ours beside theirs":       {listing: two(manifest{url: other, signature: theirs}, manifest{signature: ours}), asked: byURL(endpoint), allowed: true},
		"theirs beside ours":       {listing: two(manifest{url: other, signature: ours}, manifest{signature: theirs}), asked: byURL(endpoint)},
		"beside a copied card":     {listing: two(manifest{url: other, signature: ours}, manifest{}), asked: byURL(endpoint)},
		"package":                  {listing: list(1, signed(npm("1.2.3"), ours)), asked: byPackage(purl), allowed: true},
		"unsigned package":         {listing: two(manifest{signature: ours}, npm("1.2.3")), asked: byPackage(purl)},
		"package of a stranger":    {listing: two(manifest{signature: ours}, signed(npm("1.2.3"), theirs)), asked: byPackage(purl)},
		"command":                  {listing: list(1, signed(npx("acme@1.2.3"), ours)), asked: byCommand("npx -y acme@1.2.3"), allowed: true},

		"letter case":            {one(ours), byURL(endpoint), true, `repository: "https://git.example/ACME/*"`},
		"other ref":              {one(ours), byURL(endpoint), false, byRepository + ", ref: refs/heads/main"},
		"re-created owner":       {one(ours), byURL(endpoint), false, byRepository + ", owner_id: 8"},
		"subject":                {one(fromCI("acme/ci", "acme/ci")), byURL(endpoint), true, bySubject},
		"workflow, borrowed":     {one(fromCI("evil/issues", "acme/ci")), byURL(endpoint), false, bySubject},
		"workflow, used by ours": {one(fromCI("acme/issues", "acme/ci")), byURL(endpoint), true, bySubject + ", " + byRepository},
	} {
		t.Run(name, func(t *testing.T) {
			const require = `require: {signers: [{issuer: "https://ci.example", subject: nobody@acme.example}, {issuer: "https://ci.example", %s}]}`
			policies := map[string]string{fmt.Sprintf(require, tt.pattern): "deny signer_required"}
			if tt.pattern == "" {
				policies = map[string]string{
					fmt.Sprintf(require, byRepository):                                            "deny signer_required",
					`rules: [deny: '!signer.repository.startsWith("https://git.example/acme/")']`: "deny rule",
				}
			}
			for text, want := range policies {
				if tt.allowed {
					want = "allow approved"
				}
				c := governed(text, tt.listing.approve())
				c.Decide(org, byURL(other), now) // its result must not be taken for another address's
				expect(t, c.Decide(org, tt.asked, now), want)
			}
		})
	}
}

func TestTransportsAndScopes(t *testing.T) {
	t.Parallel()
	const allow, transport, scope = "allow approved", "deny transport_forbidden", "deny scope_forbidden"
	sse := manifest{launch: `"remotes":[{"type":"sse","url":"HTTPS://Acme.Example:443/x/../mcp/"}]`}
	both := manifest{launch: `"remotes":[{"type":"streamable-http","url":"` + endpoint + `"},{"type":"sse","url":"` + origin + `/sse"}]`}
	unstated := manifest{launch: `"endpoint":"` + endpoint + `"`}
	for name, tt := range map[string]struct {
		require string
		server  manifest
		asked   trust.Question
		want    string
	}{
		"allowed transport":   {"transports: [streamable-http]", both, byURL(endpoint), allow},
		"its other endpoint":  {"transports: [streamable-http]", both, byURL(origin + "/sse"), transport},
		"odd spelling":        {"transports: [streamable-http]", sse, byURL(endpoint), transport},
		"through a bridge":    {"transports: [streamable-http, stdio]", sse, byCommand("npx mcp-remote " + endpoint), transport},
		"unstated":            {"transports: [streamable-http]", unstated, byURL(endpoint), transport},
		"unstated, either":    {"transports: [streamable-http, sse]", unstated, byURL(endpoint), allow},
		"package":             {"transports: [streamable-http]", npm("1.2.3"), byPackage("pkg:npm/@acme/mcp@1.2.3"), transport},
		"command":             {"transports: [stdio]", npx("acme@1.2.3"), byCommand("npx -y acme@1.2.3"), allow},
		"scope":               {`forbid_scopes: ["admin:*"]`, manifest{scopes: "read Admin:org/all"}, byURL(endpoint), scope},
		"scope that is a URL": {`forbid_scopes: ["*.write"]`, manifest{scopes: "https://acme.example/files.write"}, byURL(endpoint), scope},
		"other scope":         {`forbid_scopes: ["admin:*"]`, manifest{scopes: "admin read:admin:x"}, byURL(endpoint), allow},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, governed("require: {"+tt.require+"}", list(1, tt.server).approve()).Decide(org, tt.asked, now), tt.want)
		})
	}
}

func TestMaxAge(t *testing.T) {
	t.Parallel()
	c := governed("max_age: 2h", list(1, manifest{}).approve())
	expect(t, c.Decide(org, byURL(endpoint), now.Add(2*time.Hour)), "allow approved")
	expect(t, c.Decide(org, byURL(endpoint), now.Add(2*time.Hour+time.Second)), "review stale")
}

func TestConsentFor(t *testing.T) {
	t.Parallel()
	for bump, held := range map[string]map[string]bool{
		"none":  {},
		"major": {"2.0.0": true},
		"minor": {"2.0.0": true, "1.1.0": true, "nightly": true},
		"patch": {"2.0.0": true, "1.1.0": true, "nightly": true, "1.0.1": true},
	} {
		for _, version := range []string{"1.0.0", "1.0.1", "1.1.0", "2.0.0", "nightly"} {
			t.Run(bump+" "+version, func(t *testing.T) {
				decide := func(m manifest) trust.Decision {
					return governed("consent_for: "+bump, list(1, manifest{}).approve().becomes(m)).Decide(org, byURL(endpoint), now)
				}
				want := "allow approved"
				if held[version] {
					want = "review expanded"
				}
				expect(t, decide(manifest{version: version}), want)
				grown := decide(manifest{version: version, tools: "search delete"})
				expect(t, grown, "review expanded")
				if (grown.AllowedTools == nil) != held[version] {
					t.Errorf("allowed tools = %v", grown.AllowedTools)
				}
			})
		}
	}
}
