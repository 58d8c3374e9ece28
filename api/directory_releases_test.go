package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

func (g *gallery) addCommand(line string) v1.Server {
	return registrytest.Post[v1.Server](g.Client, g.OrgPath("/servers"), v1.LocalServerRequest{Name: "m", Command: strings.Fields(line)})
}

func (g *gallery) approveWith(server v1.Server, terms trust.Terms) {
	g.ApproveShown(g.Review(server.ID).Reviewed, terms)
}

// export returns a host's list without its whitespace.
func (g *gallery) export(format string) v1.Export {
	list := registrytest.Get[v1.Export](g.Client, g.OrgPath("/allowlist?explain=true&format="+format))
	list.Content = strings.Join(strings.Fields(list.Content), "")
	return list
}

func (g *gallery) wantVersions(path string, want ...string) {
	g.t.Helper()
	var got []string
	for _, entry := range g.page(path).Servers {
		got = append(got, strings.TrimSuffix(entry.Server.Version+" "+entry.status(), " active"))
	}
	if !slices.Equal(got, want) {
		g.t.Errorf("%q lists %q, want %q", path, got, want)
	}
}

func (g *gallery) wantIn(text string, parts ...string) {
	g.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			g.t.Errorf("%s is not in %s", part, text)
		}
	}
}

func (g *gallery) wantLeftOut(format, reason string) {
	g.t.Helper()
	if list := g.export(format); list.Listed != 0 || len(list.LeftOut) != 1 || !strings.Contains(list.LeftOut[0].Reason, reason) {
		g.t.Errorf("%s: got %+v, want one left out for %q", format, list, reason)
	}
}

func TestEveryListHasEachReleaseThatMayBeUsed(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	want := func(versions ...string) {
		t.Helper()
		g.wantVersions("", versions...)
		g.wantVersions("/local%2Fm/versions", versions...)
		g.wantVersions("?version=latest", versions[0])
		g.wantIn(g.get("/local%2Fm/versions/latest", http.StatusOK), `"identifier":"p","version":"`+versions[0]+`"`, `"isLatest":true`)
		for _, format := range hosts.Formats() {
			list := g.export(format)
			if format != "gemini" { // which has only names
				g.wantIn(list.Content, versions...)
			}
			if list.Listed != len(versions) || len(list.LeftOut) > 0 {
				t.Errorf("%s: got %+v, want %v", format, list, versions)
			}
		}
	}
	server := g.addCommand("npx -y p@1.0.0")
	g.Approve(server)
	want("1.0.0")
	candidate := g.addCommand("npx -y p@2.0.0")
	want("1.0.0")
	g.wantVersions("?include_deleted=true", "1.0.0")
	g.Approve(candidate)
	want("2.0.0", "1.0.0")
	g.Approve(g.addCommand("npx -y p@1.5.0"))
	want("2.0.0", "1.5.0", "1.0.0")
	g.wantIn(g.get("/local%2Fm/versions/1.0.0", http.StatusOK), `"identifier":"p","version":"1.0.0"`, `"isLatest":false`)
	g.wantVersions("?cursor="+g.page("?limit=2").Metadata.NextCursor, "1.0.0")

	g.Revoke(trust.Target{Package: "pkg:npm/p@2.0.0"})
	want("1.5.0", "1.0.0")
	registrytest.Post[v1.RulingResult](g.Client, g.OrgPath("/servers/"+server.ID+"/retirements"), v1.RetirementRequest{Version: "1.5.0", At: time.Now().Add(time.Hour)})
	want("1.5.0", "1.0.0")
	g.Advance(2 * time.Hour)
	want("1.0.0")
	g.get("/local%2Fm/versions/1.5.0", http.StatusNotFound)
	g.wantVersions("?include_deleted=true", "2.0.0 deleted", "1.5.0 deleted", "1.0.0")
}

func TestAListAllowsNoMoreThanTheTerms(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	server := g.addCommand("npx -y p@1.0.0 /home/me")
	g.approveWith(server, trust.Terms{Args: []string{"--read-only {dir}"}})
	g.wantLeftOut("claude-code", "placeholder")
	g.wantLeftOut("kiro", "cannot ask its user")
	entry := g.get("", http.StatusOK)
	g.wantIn(entry, `"packageArguments":[{"type":"positional","value":"--read-only"},{"type":"positional","value":"{dir}","variables":{"dir":`)
	if strings.Contains(entry, "/home/me") {
		t.Errorf("one user's folder is served: %s", entry)
	}

	g.approveWith(server, trust.Terms{Args: []string{"--read-only {dir}"}, Values: map[string][]string{"dir": {"/srv"}}})
	g.wantIn(g.export("claude-code").Content, `"allowedMcpServers":[{"serverCommand":["npx","-y","p@1.0.0","--read-only","/srv"]}]`)
	for _, list := range []string{g.export("kiro").Content, g.get("", http.StatusOK)} {
		g.wantIn(list, `"packageArguments":[{"type":"positional","value":"--read-only"},{"type":"positional","value":"/srv"}]`)
	}

	g.approveWith(server, trust.Terms{Tools: []string{}})
	g.wantVersions("")
	if list := g.export("claude-code"); list.Listed > 0 {
		t.Errorf("an approval of some tools is exported: %s", list.Content)
	}
}
