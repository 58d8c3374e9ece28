package registry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// edition is what a site serves: a card, perhaps signed, and an unsigned second one.
type edition struct {
	major int
	// writes is a scope, deletes a tool in the card, and extra a tool in the second card.
	writes, deletes, extra bool
	// repository is empty for an unsigned card.
	repository     string
	tagged, broken bool
	signedAt       int
}

// signer is empty unless the signature is valid.
func (e edition) signer() string {
	if e.broken {
		return ""
	}
	return e.repository
}

// surface is equal for editions with the same digest.
func (e edition) surface() edition {
	return edition{major: e.major, writes: e.writes, deletes: e.deletes, extra: e.extra, repository: e.signer()}
}

func (e edition) tools() []string {
	return slices.DeleteFunc([]string{"delete", "extra", "search"}, func(tool string) bool { return tool == "delete" && !e.deletes || tool == "extra" && !e.extra })
}

func (e edition) continues(earlier edition) bool {
	return e.signer() == earlier.signer() && (e.signer() == "" || e.signedAt >= earlier.signedAt)
}

func (e edition) within(earlier edition) bool {
	return e.continues(earlier) && e.major == earlier.major && (!e.writes || earlier.writes) && (!e.deletes || earlier.deletes) && (!e.extra || earlier.extra)
}

// oracle says what the answer must be, with none of the registry's code.
type oracle struct {
	// history has an edition for each version. The last is the current one.
	history []edition
	// approved is nil without an approval, and approvedAt is its place in the history.
	approved   *edition
	approvedAt int
	reported   []string
	withdrawn  bool

	monitor, automatic, needsSigner, noDeleting bool
	revocations                                 []modelRevocation
}

type modelRevocation struct {
	trust.Revocation
	// surface is what a revoked digest stands for.
	surface edition
}

func (o *oracle) current() edition { return o.history[len(o.history)-1] }

func (o *oracle) trusted() bool { return strings.HasPrefix(o.current().signer(), "acme/") }

func (o *oracle) revoked() bool {
	return slices.ContainsFunc(o.revocations, func(r modelRevocation) bool {
		switch {
		case r.Signer != nil:
			return o.current().signer() == "acme/issues"
		case !r.Digest.IsZero():
			since := o.history
			if o.approved != nil {
				since = since[o.approvedAt:]
			}
			return slices.ContainsFunc(since, func(e edition) bool { return e.surface() == r.surface })
		}
		return true
	})
}

func (o *oracle) denied(seen ...string) bool {
	return o.revoked() || o.current().broken || o.needsSigner && !o.trusted() ||
		o.noDeleting && slices.Contains(slices.Concat(o.current().tools(), o.reported, seen), "delete")
}

func (o *oracle) approvedTools() []string {
	if o.approved == nil {
		return nil
	}
	return slices.Concat(o.approved.tools(), o.reported)
}

func (o *oracle) verdict(seen ...string) trust.Verdict {
	unapproved := func(tool string) bool { return !slices.Contains(o.approvedTools(), tool) }
	switch {
	case o.denied(seen...):
		return trust.Deny
	case o.approved == nil || !o.current().within(*o.approved) || slices.ContainsFunc(seen, unapproved):
		return trust.Review
	}
	return trust.Allow
}

func (o *oracle) approve() {
	o.approved, o.approvedAt, o.withdrawn = new(o.current()), len(o.history)-1, false
}

func (o *oracle) crawl(e edition) {
	if len(o.history) > 0 && o.current().surface() == e.surface() {
		o.history = o.history[:len(o.history)-1]
	}
	o.history = append(o.history, e)
	o.applyPolicy()
}

func (o *oracle) applyPolicy() {
	e := o.current()
	allSigned := !e.extra || o.approved != nil && o.approved.extra
	if o.automatic && o.trusted() && e.tagged && allSigned && !o.withdrawn && o.verdict() == trust.Review && (o.approved == nil || e.continues(*o.approved)) {
		o.approve()
	}
}

// trial is one organisation with one server, in a registry and in an oracle.
type trial struct {
	oracle
	t      *testing.T
	admin  registrytest.Client
	site   *registrytest.Site
	server v1.Server
}

var trialEpoch = time.Now().Add(-24 * time.Hour)

func (s *trial) publish(e edition) {
	first, second := s.site.Card(), s.site.Card()
	first.Version, second.Version = fmt.Sprint(e.major, ".0.0"), ""
	if e.writes {
		first.Scopes = append(first.Scopes, "issues:write")
	}
	if e.deletes {
		first.Tools = append(first.Tools, "delete")
	}
	if e.extra {
		second.Tools = append(second.Tools, "extra")
	}
	s.site.Put(secondCardPath, second.JSON())
	s.site.Remove(registrytest.BundlePath)
	if e.repository != "" {
		signed, ref := first, "refs/heads/main"
		if e.broken {
			signed.Description = "another card"
		}
		if e.tagged {
			ref = "refs/tags/v1"
		}
		s.site.Sign(signed, sigstoretest.GitHubWorkflow(e.repository, ref), trialEpoch.Add(time.Duration(e.signedAt)*time.Minute))
	}
	s.server = s.admin.Publish(s.site, first)
	s.crawl(e)
}

// edit changes one or two things, since an edition that is drawn afresh is seldom allowed.
func (s *trial) edit(t *rapid.T) {
	e := s.current()
	e.broken, e.tagged, e.signedAt = false, true, e.signedAt+1
	edits := []string{"scope", "tool", "extra", "major", "signer", "ours", "branch", "rollback", "break"}
	for _, edit := range rapid.SliceOfN(rapid.SampledFrom(edits), 1, 2).Draw(t, "edits") {
		switch edit {
		case "scope":
			e.writes = !e.writes
		case "tool":
			e.deletes = !e.deletes
		case "extra":
			e.extra = !e.extra
		case "major":
			e.major = 3 - e.major
		case "signer":
			e.repository = rapid.SampledFrom([]string{"", "acme/other", "evil/issues"}).Draw(t, "repository")
		case "ours":
			e.repository = "acme/issues"
		case "branch":
			e.tagged = false
		case "rollback":
			e.signedAt -= 3
		case "break":
			e.broken = true
		}
	}
	e.broken = e.broken && e.repository != ""
	s.publish(e)
}

func (s *trial) setPolicy(t *rapid.T) {
	text := "max_age: 72h\n"
	clause := func(chosen *bool, quarters int, line string) {
		if *chosen = rapid.SampledFrom([]int{0, 1, 2, 3}).Draw(t, line) < quarters; *chosen {
			text += line + "\n"
		}
	}
	clause(&s.automatic, 3, approveAcmeTags)
	clause(&s.monitor, 1, "mode: monitor")
	clause(&s.needsSigner, 1, requireAcme)
	clause(&s.noDeleting, 1, forbidDeleteTools)
	enactPolicy(s.t, s.admin, text)
	s.applyPolicy()
}

func (s *trial) approveShown(*rapid.T) {
	for _, fact := range approveWithReports(s.admin, s.server.ID).Reported {
		s.reported = append(s.reported, fact.Key)
	}
	s.approve()
}

func (s *trial) withdraw(t *rapid.T) {
	if s.approved == nil {
		t.Skip("nothing is approved")
	}
	registrytest.Post[trust.Ruling](s.admin, s.admin.OrgPath("/servers/"+s.server.ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "no"})
	s.approved, s.reported, s.withdrawn = nil, nil, true
}

func (s *trial) report(t *rapid.T) {
	seen := rapid.SliceOfN(rapid.SampledFrom([]string{"search", "delete", "secret"}), 1, 2).Draw(t, "seen")
	report := trust.HostReport{URL: s.site.Endpoint}
	for _, tool := range seen {
		report.Tools = append(report.Tools, mcptest.Definition(`{"name":"`+tool+`","inputSchema":{"type":"object"}}`))
	}
	s.compare(t, registrytest.Post[trust.Decision](s.admin, s.admin.OrgPath("/reports"), report), seen...)
}

// revokeOrLift lifts more often than it revokes, or nearly every answer would be deny.
func (s *trial) revokeOrLift(t *rapid.T) {
	if len(s.revocations) > 0 && rapid.IntRange(0, 4).Draw(t, "lift") < 4 {
		s.admin.Lift(s.revocations[0].Revocation)
		s.revocations = s.revocations[1:]
		return
	}
	target := rapid.SampledFrom([]trust.Target{
		{Digest: s.server.Digest}, {Signer: &trust.SignerPattern{Issuer: sigstoretest.GitHubIssuer, Repository: "https://github.com/acme/issues"}},
		{Endpoint: s.site.Endpoint}, {ServerID: s.server.ID}, {Origin: s.site.URL},
	}).Draw(t, "target")
	s.revocations = append(s.revocations, modelRevocation{s.admin.Revoke(target), s.current().surface()})
}

func (s *trial) compare(t *rapid.T, d trust.Decision, seen ...string) {
	enforced := s.verdict(seen...)
	want := enforced
	if s.monitor && !s.revoked() {
		want = trust.Allow
	}
	if d.Verdict != want || d.Enforced() != enforced {
		t.Fatalf("got %s (enforced %s) %v, want %s (%s); the oracle has %+v", d.Verdict, d.Enforced(), d.Reasons, want, enforced, s.oracle)
	}
	for _, tool := range d.AllowedTools {
		if enforced == trust.Deny || !slices.Contains(s.approvedTools(), tool.Name) {
			t.Fatalf("the tool %s is allowed; the oracle has %+v", tool.Name, s.oracle)
		}
	}
}

func (s *trial) check(t *rapid.T) {
	s.compare(t, s.admin.Decide(s.site.Endpoint))
	if d := s.admin.Decide(strings.Replace(s.site.Endpoint, "http:", "https:", 1) + "?x=1"); d.Has(trust.ReasonRevoked) != s.revoked() {
		t.Fatalf("under another scheme and query: %s %v; the oracle has %+v", d.Verdict, d.Reasons, s.oracle)
	}
}

// The oracle gives the exact verdict, so a needless alarm fails like a wrong allow.
func TestNoHistoryAllowsWhatWasNotApproved(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	trials := 0
	rapid.Check(t, func(rt *rapid.T) {
		trials++
		s := &trial{t: t, admin: r.As(v1.Admin, fmt.Sprint("org", trials)), site: r.Site()}
		s.publish(edition{major: 1, repository: rapid.SampledFrom([]string{"acme/issues", ""}).Draw(rt, "repository"), tagged: true})
		s.setPolicy(rt)
		rt.Repeat(map[string]func(*rapid.T){
			"": s.check, "approve": s.approveShown, "crawl": s.edit, "crawl too": s.edit, "policy": s.setPolicy,
			"report": s.report, "revoke or lift": s.revokeOrLift, "withdraw": s.withdraw,
		})
	})
}
