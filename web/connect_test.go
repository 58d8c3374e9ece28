package web_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestAServerIsNamedForExports(t *testing.T) {
	t.Parallel()
	c := start(t)
	site, server := c.listed("com.acme/issues", "search")
	admin := c.visit(c.Token)
	admin.open(serverPath(server)).lacks("Save the name")
	c.Approve(server)
	refused := admin.open(serverPath(server)).fill("Name", "My Issues").press("Save the name").want(http.StatusBadRequest, "lower-case")
	if kept := attribute(refused.field("Name"), "value"); kept != "My Issues" {
		t.Errorf("the form now has %q", kept)
	}
	refused.fill("Name", "issues").press("Save the name").
		says("The name is saved.", "[mcp_servers.issues]", `"CARDED_TARGET_1": "`+site.Endpoint, `"CARDED_URL": "http`).lacks("CARDED_TOKEN")
}

func TestListsAreDownloadedUnderTheirOwnNames(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	for format, want := range map[string][2]string{
		"claude-code": {"managed-settings.json", "application/json"}, "codex": {"requirements.toml", "application/toml"},
	} {
		header := admin.send(http.MethodGet, home+"/connect/"+format+"?raw=yes", nil).Header()
		if header.Get("Content-Disposition") != `attachment; filename="`+want[0]+`"` || header.Get("Content-Type") != want[1] {
			t.Errorf("%s is sent with %v", format, header)
		}
	}

	const paths = "Where the machines have carded"
	admin.open(home + "/connect/gemini").press("Show the guarded list").says("cannot make the guard compulsory")
	refused := admin.open(home+"/connect/codex").fill(paths, "carded").press("Show the guarded list").want(http.StatusBadRequest, "absolute path").lacks("Download")
	guarded := refused.fill(paths, "/opt/carded\r\n").fill("Further names", "mine\r\nyours").press("Show the guarded list").says("only the guard, started as /opt/carded, under 2 names")
	if got := textOf(guarded.follow("Download").root); !strings.Contains(got, "[mcp_servers.yours.identity]") {
		t.Errorf("the download has %s", got)
	}
}
