package web_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

// wantLaunch asks as a host would, about a command whose entry sets some variables.
func (c *console) wantLaunch(command string, verdict trust.Verdict, env ...string) trust.Decision {
	c.t.Helper()
	operator, err := c.Core.Accounts.Authenticate(c.Token)
	noError(c.t, err)
	decision, err := c.Core.Decisions.Decide(operator, trust.DefaultOrg, trust.Locator{Command: command, Env: strings.Join(env, " ")})
	noError(c.t, err)
	if decision.Verdict != verdict {
		c.t.Fatalf("%s gets %s %v, want %s", command, decision.Verdict, decision.Reasons, verdict)
	}
	return decision
}

// addLocal lists a version of the local server named files.
func (c *console) addLocal(request v1.LocalServerRequest) v1.Server {
	c.t.Helper()
	operator, err := c.Core.Accounts.Authenticate(c.Token)
	noError(c.t, err)
	request.Name = "files"
	server, err := c.Core.Packages.Add(c.t.Context(), operator, trust.DefaultOrg, request)
	noError(c.t, err)
	return server
}

func npx(words ...string) v1.LocalServerRequest {
	return v1.LocalServerRequest{Command: append([]string{"npx", "-y"}, words...)}
}

func TestTheFormSetsTermsForALaunch(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin, server := c.visit(c.Token), c.addLocal(npx("p@1.0.0", "{dir}"))
	refused := admin.open(reviewPath(server)).shows("Its placeholders: dir").
		fill("Allowed arguments", "(none)\n[{dir}").fill("Allowed variables", "NODE_OPTIONS, PYTHONPATH").fill("Allowed values", "dir=/a").
		press("Approve").want(http.StatusBadRequest, "Nothing was approved.", "The allowed arguments:")
	if got := valuesOf(enclosing(refused.field("Note"), "form")); squeezed(got.Get("args")) != "(none) [{dir}" || got.Get("env") != "NODE_OPTIONS, PYTHONPATH" || got.Get("values") != "dir=/a" {
		t.Errorf("the form lost what was typed: %v", got)
	}

	const terms = "dir=/a; the arguments (none) or `{dir} [--read-only]`; setting NODE_OPTIONS, PYTHONPATH"
	refused.fill("Allowed arguments", "(none)\n\n {dir} [--read-only]").press("Approve").says("Approved.", terms)
	admin.open(serverPath(server)).shows("Terms: all tools; " + terms)
	admin.open(reviewPath(server)).shows("Terms in force: all tools; " + terms).press("Approve").says(terms)
	c.wantLaunch("npx p@1.0.0", trust.Allow)
	c.wantLaunch("npx p@1.0.0 /a --read-only", trust.Allow, "PYTHONPATH")
	c.wantLaunch("npx p@1.0.0 /b", trust.Review)

	admin.open(reviewPath(server)).fill("Allowed arguments", "").fill("Allowed variables", "").press("Approve").says("Approved.")
	c.wantLaunch("npx p@1.0.0 /a", trust.Review, "PYTHONPATH")
	c.wantLaunch("npx p@1.0.0", trust.Deny)
}

func TestAReleaseThatNobodyProbedKeepsTheChosenTools(t *testing.T) {
	t.Parallel()
	c := start(t)
	probed := npx("p@1.0.0")
	probed.Observation = []byte(`{"tools":{"items":[` + string(mcptest.Tool("read", "")) + "," + string(mcptest.Tool("write", "")) + `],"whole":true}}`)
	admin, server := c.visit(c.Token), c.addLocal(probed)
	admin.open(reviewPath(server)).tick("Only the ticked", true).tick("write", false).press("Approve").says("only read.")
	c.addLocal(npx("p@2.0.0"))
	admin.open(reviewPath(server)).press("Approve").says("only read.")
}

func TestReleasesAreListedAndRetired(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	for _, release := range []string{"p@1.0.0", "p@2.0.0", "p@3.0.0", "p@4.0.0"} {
		admin.open(reviewPath(c.addLocal(npx(release)))).press("Approve").says("Approved.")
	}
	path := serverPath(c.addLocal(npx("p@5.0.0")))
	c.Revoke(trust.Target{Package: "pkg:npm/p@3.0.0"})

	question := admin.open(path).press("Retire…").says("Retire pkg:npm/p@1.0.0?", "ends now")
	c.wantLaunch("npx p@1.0.0", trust.Allow)
	question.press("Retire the release").says("The retirement is recorded.", "no longer allows")
	c.wantLaunch("npx p@1.0.0", trust.Review)

	later := time.Now().UTC().AddDate(1, 0, 0)
	admin.open(path).fill("On this day", "soon").press("Retire…").want(http.StatusBadRequest, "A date is written")
	admin.open(path).fill("On this day", later.Format(time.DateOnly)).press("Retire…").press("Retire the release").says("Hosts can use the release 2.0.0 until")
	c.wantLaunch("npx p@2.0.0", trust.Allow)

	admin.open(path).shows("Candidate", "Approved", "Revoked", "Retires at "+later.Format("2 Jan 2006"), "Retired at")
	c.visit(c.As(v1.Host, trust.DefaultOrg).Token).open(path).shows("Candidate").lacks("Retire…")
}

func TestAWantedLaunchIsApprovedFromTheQueue(t *testing.T) {
	t.Parallel()
	c := start(t)
	const asked, other = "npx -y p@2.0.1 /home/me/docs", "npx -y p@2.0.1 --root /home/me"
	admin := c.visit(c.Token)
	for _, command := range []string{asked, asked, other} {
		c.wantLaunch(command, trust.Deny)
	}
	admin.open(home+"/queue").shows("pkg:npm/p@2.0.1", `npx -y p@2.0.1 \{arg}`).lacks("/home/me").
		press("List and review").press("Approve").says("that is not enough", "--root").lacks("Hosts are allowed")
	c.wantLaunch(asked, trust.Allow)
	admin.open(home+"/queue").press("List and review").press("Approve").says("Approved.", "Hosts are allowed")
	c.wantLaunch(asked, trust.Allow)
	c.wantLaunch(other, trust.Allow)
	admin.open(home + "/queue").says("Nothing waits here.")
}

func TestAWantedLaunchWithoutAVersionNeedsARelease(t *testing.T) {
	t.Parallel()
	c := start(t)
	admin := c.visit(c.Token)
	for _, command := range []string{"uvx q --debug", "uvx q --debug", "uvx q"} {
		c.wantLaunch(command, trust.Deny)
	}
	admin.open(home+"/queue").press("Dismiss").says("Dismiss uvx q --debug?").fill("Why", "no").press("Dismiss").lacks("--debug").
		press("List and review").says("Which release?", "uvx q").
		press("List and review").want(http.StatusBadRequest, "give the version").
		fill("Release", "1.4.0").press("List and review").press("Approve").says("Approved.")
	if run := c.wantLaunch("uvx q", trust.Review).Run; strings.Join(run, " ") != "uvx q@1.4.0" {
		t.Errorf("a guard would run %q", run)
	}
}

func TestAKeyInAnAddedCommandBecomesAPlaceholder(t *testing.T) {
	t.Parallel()
	c := start(t)
	const key = "ctx7sk-0a1b2c3d-4e5f-6789-abcd-ef0123456789"
	c.visit(c.Token).open(home+"/add").fill("Command or package", "npx p@1.0.0 --api-key "+key).press("Add").says("became a placeholder", "{api-key}").lacks(key)
}
