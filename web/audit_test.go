package web_test

import (
	"encoding/csv"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// downloaded returns the action and what it was about, for each row of the page's CSV.
func (p *page) downloaded() (rows []string) {
	p.v.c.t.Helper()
	records, err := csv.NewReader(p.follow("Download CSV").Body).ReadAll()
	noError(p.v.c.t, err)
	for _, record := range records[1:] {
		rows = append(rows, record[3]+" "+record[4])
	}
	if lines := strings.Count(p.follow("Download JSON Lines").Body.String(), "\n"); lines != len(rows) || strings.Count(p.Body.String(), `<details class="crawl"`) != min(len(rows), 50) {
		p.v.c.t.Errorf("%s: the page, %d lines and %d rows differ", p.path, lines, len(rows))
	}
	return rows
}

func TestTheTrailFindsAServersWholeHistory(t *testing.T) {
	t.Parallel()
	c := start(t)
	site, server := c.listed("Acme Issues")
	_, other := c.listed("other")
	ann := c.Client
	ann.Token = registrytest.Post[v1.NewToken](c.Client, "/v1/tokens", v1.TokenRequest{Name: "Änn Lee", Role: v1.Admin}).Secret
	ann.Approve(server)
	c.Approve(other)
	c.Lift(c.Revoke(trust.Target{ServerID: server.ID}))
	c.RevokeForAll(trust.Target{Endpoint: site.Endpoint})
	c.Revoke(trust.Target{Package: "pkg:npm/unrelated"})
	admin := c.visit(ann.Token)

	history := []string{"revocation.added endpoint " + site.Endpoint, "revocation.lifted server Acme Issues", "revocation.added server Acme Issues", "approval.granted Acme Issues"}
	if got := admin.open(serverPath(server)).follow("History").downloaded(); !slices.Equal(got, history) {
		t.Errorf("its history is %q", got)
	}
	today, yesterday := time.Now().UTC().Format(time.DateOnly), time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)
	for _, search := range []struct {
		typed map[string]string
		want  []string
	}{
		{map[string]string{"About": " acme ISS "}, history},
		{map[string]string{"About": site.Endpoint + "/?key=x", "Since": yesterday, "Until": today}, history},
		{map[string]string{"About": "acme", "Until": yesterday}, nil},
		{map[string]string{"About": "acme", "Kind": "approval"}, history[3:]},
		{map[string]string{"Who": "nn lee", "Kind": "approval"}, history[3:]},
		{map[string]string{"Who": "änn", "Kind": "approval"}, history[3:]},
		{map[string]string{"About": "UNRELATED"}, []string{"revocation.added package pkg:npm/unrelated"}},
		{map[string]string{"About": "%"}, nil},
	} {
		p := admin.open(home + "/audit")
		for label, value := range search.typed {
			p.fill(label, value)
		}
		if got := p.press("Filter").downloaded(); !slices.Equal(got, search.want) {
			t.Errorf("%v finds %q, want %q", search.typed, got, search.want)
		}
	}
	admin.do(get, home+"/audit?until=soon&actor=ann", nil).want(http.StatusBadRequest, "2030-12-31", "Filter")
}

func TestTheTrailsCSVIsTextAndItsSearchGivesNothingAway(t *testing.T) {
	t.Parallel()
	c := start(t)
	_, formula := c.listed("=cmd|' /C calc'!A0")
	c.Approve(formula)
	site := c.Site()
	private := c.As(v1.Admin, "other").Publish(site, cardOf(site, "secret-server"))
	c.RevokeForAll(trust.Target{ServerID: private.ID})
	c.RevokeForAll(trust.Target{Endpoint: site.Endpoint})
	admin := c.visit(c.As(v1.Admin, trust.DefaultOrg).Token)
	if got := admin.open(home + "/audit?action=approval").downloaded(); !slices.Equal(got, []string{"approval.granted '=cmd|' /C calc'!A0"}) {
		t.Errorf("got %q", got)
	}
	for _, about := range []string{"secret", private.ID, site.Endpoint} {
		if got := admin.open(home + "/audit?subject=" + url.QueryEscape(about)).downloaded(); got != nil {
			t.Errorf("%s finds %q", about, got)
		}
	}
	admin.do(get, home+"/audit.csv?scope=all", nil).want(http.StatusForbidden)
	c.visit(c.Token).open(home + "/audit?scope=all&subject=secret").says("server secret-server")
}
