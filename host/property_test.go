package host_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

const (
	filesPackage = "pkg:npm/files@1.0.0"
	filesCommand = "npx -y files@1.0.0"
)

// trial is one organisation with a mirror, two sites of which the second may also
// list the first's endpoint, and a local server.
type trial struct {
	r       *registrytest.Registry
	admin   registrytest.Client
	mirror  *host.Mirror
	sites   [2]*registrytest.Site
	servers [3]v1.Server
	// narrow has, for each question, a mirror with that as its subject.
	narrow map[trust.Locator]*host.Mirror
	// launched is the id of the last server from [launches].
	launched string
	inForce  []trust.Revocation
	// reasons are those that any trial has compared.
	reasons map[string]int
}

func oneIn(t *rapid.T, n int, what string) bool {
	return rapid.SampledFrom([]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0}).Draw(t, what)%n == 0
}

func (s *trial) publish(t *rapid.T, i int) {
	site := s.sites[i]
	c := site.Card()
	c.Endpoints = append(c.Endpoints, site.URL+"/teams/{team}")
	if oneIn(t, 3, "tool") {
		c.Tools = append(c.Tools, "delete")
	} else if oneIn(t, 6, "no tools") {
		c.Tools = nil
	}
	if oneIn(t, 6, "scope") {
		c.Scopes = append(c.Scopes, "issues:write")
	}
	if i == 1 && oneIn(t, 3, "borrow") {
		c.Endpoints = append(c.Endpoints, s.sites[0].Endpoint)
	}
	site.Remove(registrytest.BundlePath)
	if signed := c; oneIn(t, 3, "sign") {
		if oneIn(t, 4, "break") {
			signed.Description = "another card"
		}
		site.Sign(signed, sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1"), time.Now())
	}
	s.servers[i] = s.admin.Publish(site, c)
}

func (s *trial) crawl(t *rapid.T) { s.publish(t, rapid.IntRange(0, 1).Draw(t, "site")) }

func (s *trial) seeAgain(*rapid.T) {
	for _, site := range s.sites {
		s.admin.Crawl(site.URL)
	}
}

func (s *trial) server(t *rapid.T) v1.Server {
	return s.servers[rapid.IntRange(0, 2).Draw(t, "server")]
}

func (s *trial) approve(t *rapid.T) {
	terms := trust.Terms{AllowUnpinned: oneIn(t, 2, "unpinned")}
	if oneIn(t, 2, "values") {
		terms.Values = map[string][]string{"team": {rapid.SampledFrom([]string{"red", trust.AnyValue}).Draw(t, "team")}}
	}
	if oneIn(t, 4, "some tools") {
		terms.Tools = []string{"search"}
	}
	if oneIn(t, 4, "expires") {
		terms.ExpiresAt = s.r.Clock.Now().Add(time.Hour)
	}
	// The registry may refuse terms that do not fit the server, which changes nothing.
	s.admin.Status(http.MethodPost, s.admin.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: s.admin.Review(s.server(t).ID).Reviewed, Terms: terms})
}

func (s *trial) turnDown(t *rapid.T) {
	if id := s.server(t).ID; oneIn(t, 2, "withdraw") {
		s.admin.Status(http.MethodPost, s.admin.OrgPath("/servers/"+id+"/approval/withdraw"), v1.WithdrawalRequest{Note: "no"})
	} else {
		s.admin.Status(http.MethodPost, s.admin.OrgPath("/rejections"), v1.RejectionRequest{Reviewed: s.admin.Review(id).Reviewed, Note: "no"})
	}
}

func (s *trial) report(t *rapid.T) {
	var report trust.HostReport
	report.Tools = append(report.Tools, []byte(`{"name":"delete","description":"Seen."}`))
	report.URL = s.sites[0].Endpoint
	if oneIn(t, 2, "local") {
		report.URL, report.Command = "", strings.Fields(filesCommand)
	}
	if _, err := s.mirror.Client().Report(t.Context(), report); err != nil {
		t.Fatal(err)
	}
}

func (s *trial) setPolicy(t *rapid.T) {
	lines := []string{"grace: 1h"}
	for _, line := range []string{
		"mode: monitor", "max_age: 3h",
		rapid.SampledFrom([]string{`require: {forbid_scopes: ["*:write"]}`, "require: {signers: [{issuer: " + sigstoretest.GitHubIssuer + ", repository: https://github.com/acme/*}]}"}).Draw(t, "require"),
		"rules: [" + rapid.SampledFrom([]string{"deny", "review"}).Draw(t, "verdict") + `: 'server.tools.exists(t, t.name == "delete")']`,
	} {
		if oneIn(t, 3, line) {
			lines = append(lines, line)
		}
	}
	text := strings.Join(lines, "\n")
	if status := s.admin.Status(http.MethodPut, s.admin.OrgPath("/policy"), []byte(text)); status != http.StatusOK {
		t.Fatalf("status %d for %s", status, text)
	}
}

func (s *trial) revokeOrLift(t *rapid.T) {
	if len(s.inForce) > 0 && oneIn(t, 2, "lift") {
		s.r.Status(http.MethodPost, s.admin.OrgPath("/revocations/"+s.inForce[0].ID+"/lift"), v1.LiftRequest{Reason: "repaired"})
		s.inForce = s.inForce[1:]
		return
	}
	server, site := s.server(t), s.sites[rapid.IntRange(0, 1).Draw(t, "site")]
	target := rapid.SampledFrom([]trust.Target{
		{Digest: server.Digest}, {Signer: &trust.SignerPattern{Issuer: sigstoretest.GitHubIssuer, Repository: "https://github.com/acme/issues"}},
		{ServerID: server.ID}, {Origin: site.URL}, {Endpoint: site.Endpoint}, {Endpoint: site.URL + "/teams/red"}, {Package: filesPackage},
		{Package: "pkg:npm/files@1.1.0"}, {Package: "pkg:npm/mcp-remote"}, {Package: "pkg:docker/acme/files"}, {ServerID: cmp.Or(s.launched, server.ID)},
	}).Draw(t, "target")
	if oneIn(t, 3, "for all") {
		s.inForce = append(s.inForce, s.r.RevokeForAll(target))
	} else {
		s.inForce = append(s.inForce, s.admin.Revoke(target))
	}
}

func (s *trial) wait(t *rapid.T) {
	s.r.Advance(rapid.SampledFrom([]time.Duration{100 * time.Minute, 80 * time.Hour}).Draw(t, "wait"))
}

func (s *trial) check(t *rapid.T) {
	if err := s.mirror.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	locators := []trust.Locator{host.Package(filesPackage), host.Package("pkg:npm/files"), host.Package("pkg:npm/files@2.0.0"), {Command: filesCommand}}
	for _, command := range spellings {
		s.checkStatement(t, trust.Locator{Command: command})
	}
	for _, site := range s.sites {
		s.checkStatement(t, host.Command("sh", "-c", "npx mcp-remote "+site.Endpoint))
		locators = append(locators, host.Remote(site.Endpoint), host.Remote(site.Endpoint+"?key=1"), host.Remote(site.URL+"/teams/red"), host.Remote(site.URL+"/teams/blue"),
			host.Remote(strings.Replace(site.Endpoint, "http:", "https:", 1)), host.Command("npx", "mcp-remote", site.Endpoint))
	}
	for _, locator := range locators {
		online, err := s.mirror.Client().Decide(t.Context(), locator)
		if err != nil {
			t.Fatal(err)
		}
		local := s.mirror.Decide(locator)
		s.checkStatement(t, locator)
		for _, reason := range online.Reasons {
			s.reasons[reason.Code]++
		}
		switch {
		case essence(local) == essence(online):
		case local.Has(trust.ReasonUnknown) && s.neverApproved(online) && (local.Verdict == trust.Allow) == (online.Verdict == trust.Allow):
		default:
			t.Fatalf("%s:\nlocal  %s\nonline %s", locator, essence(local), essence(online))
		}
	}
}

func (s *trial) neverApproved(d trust.Decision) bool {
	return !d.Has(trust.ReasonRevoked) && d.Enforced() != trust.Allow && !strings.Contains(s.allowlist(), `"server_id":"`+d.ServerID+`"`)
}

func (s *trial) allowlist() string { return payloadOf(listsOf(s.admin)[allowlistPath]) }

// essence leaves out what may differ harmlessly: when a stale server was last
// seen, and which of several revocations is named.
func essence(d trust.Decision) string {
	if d.Has(trust.ReasonRevoked) {
		return fmt.Sprint(d.Verdict, " revoked ", d.Allowed)
	}
	reasons := slices.Clone(d.Reasons)
	for i := range reasons {
		if reasons[i].Code == trust.ReasonStale {
			reasons[i].Message = ""
		}
	}
	return fmt.Sprint(d.Verdict, " ", d.WouldBe, " ", d.ServerID, d.Digest, d.Allowed, d.Changes, reasons)
}

func TestLocalAndOnlineDecisionsAgree(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	trials, reasons := 0, map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		trials++
		s := &trial{r: r, admin: r.As(v1.Admin, fmt.Sprint("org", trials)), sites: [2]*registrytest.Site{r.Site(), r.Site()}, reasons: reasons, narrow: map[trust.Locator]*host.Mirror{}}
		s.publish(rt, 0)
		s.publish(rt, 1)
		s.servers[2] = registrytest.Post[v1.Server](s.admin, s.admin.OrgPath("/servers"), v1.LocalServerRequest{Package: filesPackage, Command: strings.Fields(filesCommand)})
		s.admin.Approve(s.servers[0])
		s.setPolicy(rt)
		var err error
		s.mirror, err = host.OpenMirror(t.Context(), host.Config{URL: r.URL, Token: s.admin.Token, HTTP: &http.Client{Transport: &network{to: r.URL}}, Now: r.Clock.Now})
		noError(t, err)
		defer func() {
			s.mirror.Close()
			for _, mirror := range s.narrow {
				mirror.Close()
			}
			for _, revocation := range s.inForce {
				if revocation.Org == "" {
					r.Lift(revocation)
				}
			}
		}()
		rt.Repeat(map[string]func(*rapid.T){
			"": s.check, "approve": s.approve, "approve too": s.approve, "crawl": s.crawl, "launch": s.approveLaunch, "policy": s.setPolicy, "report": s.report,
			"revoke or lift": s.revokeOrLift, "see again": s.seeAgain, "turn down": s.turnDown, "wait": s.wait,
		})
	})
	t.Log("reasons compared:", reasons)
}
