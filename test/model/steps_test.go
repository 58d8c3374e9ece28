package model_test

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// step does one thing to both the registry and the model, and tells it. If what it drew
// is not possible now, it does nothing.
func (tr *trial) step() {
	var choices []func()
	for _, step := range []struct {
		weight int
		do     func()
	}{
		{max(1, 12-3*len(tr.servers)), tr.add}, {1, tr.addCommand}, {6, tr.edit}, {2, tr.recrawl},
		{10, tr.approve}, {1, tr.reject}, {1, tr.withdraw}, {1, tr.setPolicy}, {2, tr.report},
		{1, tr.backUp}, {3, tr.restore},
		{5, tr.revoke}, {3 * len(tr.revocations), tr.lift}, // or nearly every answer would be deny
	} {
		choices = append(choices, slices.Repeat([]func(){step.do}, step.weight)...)
	}
	pick(tr, choices...)()
}

func (tr *trial) add() {
	site, owner := pick(tr, tr.sites...), pick(tr, everyone, orgs[0], orgs[1])
	url := pick(tr, site.URL, site.own, site.URL+namedCardPath)
	if tr.oneIn(4) {
		owner, url = everyone, site.URL // only such a server has a publisher
	}
	tr.tell("%s adds %s, which has %+v", who(owner), url, site.edition)
	tr.crawl(tr.client(owner).AddOrigin(url), site)
}

func (tr *trial) crawl(origin v1.Origin, site *site) {
	report, err := tr.registry.Client.Client.Crawl(tr.t.Context(), origin.ID)
	tr.must(err)
	if len(report.Servers) != 1 {
		tr.t.Fatalf("%s lists %d servers: %v", origin.URL, len(report.Servers), report.Problems)
	}
	i := slices.IndexFunc(tr.servers, func(s *server) bool { return s.originID == origin.ID })
	if i < 0 {
		i = len(tr.servers)
		tr.list(&server{id: report.Servers[0].ID, owner: origin.Owner, originID: origin.ID, origin: origin.URL, site: site.URL})
	}
	s := tr.servers[i]
	if report.Servers[0].ID != s.id {
		tr.errorf("%s has become another server", s.id)
	}
	s.record(site.seenFrom(s.origin))
	for _, org := range append(orgs, everyone) {
		for _, address := range append(s.current().locators(), s.origin) {
			tr.known[org][address] = tr.known[org][address] || s.isVisibleTo(org)
		}
		tr.applyPolicy(org, s)
	}
}

func (tr *trial) list(s *server) {
	s.rulings = map[string]rulings{}
	tr.servers = append(tr.servers, s)
	tr.aliases = append(tr.aliases, s.id, fmt.Sprint("server", len(tr.story)))
	tr.story[len(tr.story)-1] += ": " + s.id
}

func (tr *trial) addCommand() {
	org := pick(tr, orgs...)
	tr.tell("%s adds %s", org, sharedCommand)
	added, err := tr.client(org).In(org).AddLocalServer(tr.t.Context(), v1.LocalServerRequest{Command: strings.Fields(sharedCommand)})
	tr.must(err)
	if tr.server(added.ID) == nil {
		tr.list(&server{id: added.ID, owner: org})
	}
	tr.server(added.ID).record(edition{launch: sharedCommand})
}

func (tr *trial) siteOf(s *server) *site {
	return tr.sites[slices.IndexFunc(tr.sites, func(site *site) bool { return site.URL == s.site })]
}

// edit changes a site, and crawls one of its origins. The others stay behind.
func (tr *trial) edit() {
	if s := pick(tr, tr.servers...); s != nil && s.site != "" {
		tr.change(tr.siteOf(s))
		tr.crawlAgain(s)
	}
}

func (tr *trial) recrawl() {
	if s := pick(tr, tr.servers...); s != nil && s.site != "" {
		tr.crawlAgain(s)
	}
}

func (tr *trial) crawlAgain(s *server) {
	tr.tell("%s is crawled, and has %+v", s.id, tr.siteOf(s).seenFrom(s.origin))
	tr.crawl(v1.Origin{ID: s.originID, URL: s.origin}, tr.siteOf(s))
}

// pickServer returns a server that an organisation sees, or nil. The operator sees all.
func (tr *trial) pickServer(org string) *server {
	return pick(tr, slices.DeleteFunc(slices.Clone(tr.servers), func(s *server) bool { return org != everyone && !s.isVisibleTo(org) })...)
}

func (tr *trial) approve() {
	org := pick(tr, orgs...)
	s := tr.pickServer(org)
	if s == nil {
		return
	}
	tr.tell("%s approves %s", org, s.id)
	shown := tr.client(org).Review(s.id)
	tr.client(org).ApproveShown(shown.Reviewed, trust.Terms{})
	var reported []string
	for _, fact := range shown.Reported {
		reported = append(reported, fact.Key)
	}
	s.approve(org, s.current().locators(), reported)
}

func (tr *trial) reject() {
	org := pick(tr, orgs...)
	s := tr.pickServer(org)
	if s == nil {
		return
	}
	if last := s.rulings[org]; last.approval != nil && (last.approval.holds(s.current()) || last.approval.surface() == s.current().surface()) {
		return // there is nothing to turn down
	}
	tr.tell("%s rejects %s", org, s.id)
	_, err := tr.client(org).In(org).Reject(tr.t.Context(), v1.RejectionRequest{Reviewed: tr.client(org).Review(s.id).Reviewed, Note: privateNote})
	tr.must(err)
	s.refuse(org, rejected)
}

func (tr *trial) withdraw() {
	org := pick(tr, orgs...)
	s := tr.pickServer(org)
	if s == nil || s.rulings[org].approval == nil {
		return
	}
	tr.tell("%s withdraws its approval of %s", org, s.id)
	_, err := tr.client(org).In(org).WithdrawApproval(tr.t.Context(), s.id, v1.WithdrawalRequest{Note: privateNote})
	tr.must(err)
	s.refuse(org, withdrawn)
}

func (tr *trial) setPolicy() {
	const acme = `issuer: "` + sigstoretest.GitHubIssuer + `", repository: "https://github.com/acme/*"`
	org, p := pick(tr, orgs...), policy{monitor: tr.oneIn(3), automatic: !tr.oneIn(4), needsSigner: tr.oneIn(4), noDeleting: tr.oneIn(4)}
	tr.tell("%s sets the policy %+v", org, p)
	lines := []string{fmt.Sprintf("max_age: %dh", 72+len(tr.story))} // so that it is a new one
	for clause, chosen := range map[string]bool{
		"mode: monitor": p.monitor,
		"auto_approve: {signers: [{" + acme + ", ref: refs/tags/*}]}": p.automatic,
		"require: {signers: [{" + acme + "}]}":                        p.needsSigner,
		`rules: [deny: 'server.tools.exists(t, t.name == "delete")']`: p.noDeleting,
	} {
		if chosen {
			lines = append(lines, clause)
		}
	}
	_, err := tr.client(org).In(org).SetPolicy(tr.t.Context(), []byte(strings.Join(lines, "\n")), "", nil)
	tr.must(err)
	tr.policies[org] = p
	for _, s := range tr.servers {
		tr.applyPolicy(org, s)
	}
}

func (tr *trial) report() {
	org, address, seen := pick(tr, orgs...), pick(tr, tr.sites...).own, pick(tr, "search", "delete", "secret")
	want := tr.decide(org, address, seen)
	if len(want.listings) == 0 {
		return
	}
	tr.tell("a host of %s reports the tool %s at %s", org, seen, address)
	got := tr.client(org).ReportTools(address, mcptest.Definition(`{"name":"`+seen+`","inputSchema":{"type":"object"}}`))
	tr.compare("the report", org, address, got, want)
}
