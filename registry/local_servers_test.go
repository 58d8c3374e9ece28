package registry_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func addCommand(t *testing.T, c registrytest.Client, name, line string) v1.Server {
	t.Helper()
	command, err := launch.ParseCommand(line)
	if err != nil {
		t.Fatal(err)
	}
	return addLocal(c, v1.LocalServerRequest{Name: name, Command: command})
}

// wantCommand demands a verdict with a reason, as in "review unpinned".
func wantCommand(t *testing.T, c registrytest.Client, line, want string) trust.Decision {
	t.Helper()
	d := c.DecideOn("command", line)
	verdict, reason, _ := strings.Cut(want, " ")
	if string(d.Verdict) != verdict || reason != "" && !d.Has(reason) {
		t.Errorf("%s: got %s %v, want %s", line, d.Verdict, d.Reasons, want)
	}
	return d
}

func wantRun(t *testing.T, c registrytest.Client, line, want string) {
	t.Helper()
	if d := c.DecideOn("command", line); strings.Join(d.Run, " ") != want {
		t.Errorf("%s: a guard would run %q, want %q: %v", line, d.Run, want, d.Reasons)
	}
}

func approveReview(c registrytest.Client, review v1.Review) v1.RulingResult {
	return registrytest.Post[v1.RulingResult](c, c.OrgPath("/approvals"), review.Approval())
}

func wantedLaunches(c registrytest.Client) (all []string) {
	for _, item := range c.Queue() {
		if item.Kind == v1.QueueWanted {
			all = append(all, item.Launch)
		}
	}
	return all
}

func TestCandidateChangesNoOtherRelease(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.Approve(addCommand(t, r.Client, "m", "npx -y p@1.0.0"))

	candidate := addCommand(t, r.Client, "m", "npx -y p@2.0.0")
	for _, step := range []func(){func() {}, func() { r.RejectShown(asShown(candidate)) }} {
		step()
		for _, c := range []registrytest.Client{r.Client, r.Replica().Client} {
			wantCommand(t, c, "npx -y p@1.0.0", "allow")
			wantCommand(t, c, "npx -y p@2.0.0", "deny")
			wantRun(t, c, "npx p@latest", "npx p@1.0.0")
		}
	}

	third := addCommand(t, r.Client, "m", "npx -y p@3.0.0")
	r.Approve(third)
	wantCommand(t, r.Client, "npx -y p@1.0.0", "allow")
	wantCommand(t, r.Client, "npx -y p@2.0.0", "deny")
	wantCommand(t, r.Client, "npx -y p@3.0.0", "allow")
	wantCommand(t, r.Client, "npx -y p", "review unpinned")
	wantRun(t, r.Client, "pnpm dlx p", "pnpm dlx p@3.0.0")
	wantRun(t, r.Client, "npx p@^1", "npx p@1.0.0")
	wantCommand(t, r.Client, "npx p@^2", "deny unknown")
	revocation := r.Revoke(trust.Target{Package: "pkg:npm/p@3.0.0"})
	wantCommand(t, r.Client, "npx p", "deny revoked")
	wantRun(t, r.Client, "npx p", "npx p@1.0.0")
	r.Lift(revocation)

	registrytest.Post[v1.RulingResult](r.Client, r.OrgPath("/servers/"+third.ID+"/approval/withdraw"), map[string]string{"note": "unused"})
	wantCommand(t, r.Client, "npx -y p@1.0.0", "deny")
	wantCommand(t, r.Client, "npx -y p@3.0.0", "deny")
}

func TestRetiringARelease(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	var server v1.Server
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0"} {
		server = addCommand(t, r.Client, "m", "npx -y p@"+version)
		r.Approve(server)
	}
	path := r.OrgPath("/servers/" + server.ID + "/retirements")
	wantStatus(t, "a release that was never approved", r.Status(http.MethodPost, path, v1.RetirementRequest{Version: "4.0.0"}), http.StatusNotFound)

	registrytest.Post[v1.RulingResult](r.Client, path, v1.RetirementRequest{Version: "1.0.0", At: r.Clock.Now().Add(time.Hour)})
	registrytest.Post[v1.RulingResult](r.Client, path, v1.RetirementRequest{Version: "3.0.0"})
	wantCommand(t, r.Client, "npx -y p@1.0.0", "allow")
	wantCommand(t, r.Client, "npx -y p@3.0.0", "review retired")
	wantRun(t, r.Client, "npx p", "npx p@2.0.0")

	r.Approve(addCommand(t, r.Client, "m", "npx -y p@4.0.0"))
	wantCommand(t, r.Client, "npx -y p@3.0.0", "deny")
	wantCommand(t, r.Client, "npx -y p@1.0.0", "allow")
	r.Advance(time.Hour)
	wantCommand(t, r.Replica().Client, "npx -y p@1.0.0", "review retired")
	wantCommand(t, r.Client, "npx -y p@2.0.0", "allow")
}

func TestEachReleaseHasItsOwnToolsAndTerms(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	release := func(version string, terms trust.Terms, tool string) {
		command := launch.Command{"npx", "-y", "p@" + version}
		r.ApproveShown(asShown(addLocal(r.Client, v1.LocalServerRequest{Name: "m", Command: command})), terms)
		report := struct {
			Command launch.Command       `json:"command"`
			Tools   []mcptest.Definition `json:"tools"`
		}{command, []mcptest.Definition{mcptest.Tool(tool, "A tool.")}}
		review := r.Review(registrytest.Post[trust.Decision](r.Client, r.OrgPath("/reports"), report).ServerID)
		request := review.Approval()
		request.Terms = terms
		registrytest.Post[v1.RulingResult](r.Client, r.OrgPath("/approvals"), request)
	}
	release("1.0.0", trust.Terms{}, "read")
	release("2.0.0", trust.Terms{Args: []string{launch.Any}}, "write")

	wantAllowed(t, r.DecideOn("command", "npx p@1.0.0"), trust.Allow, "read")
	wantCommand(t, r.Client, "npx p@1.0.0 --write", "deny")
	if d := wantCommand(t, r.Client, "npx p@2.0.0 --write", "allow"); !slices.Contains(allowedNames(d), "write") {
		t.Errorf("2.0.0 allows %q", allowedNames(d))
	}
}

func TestWantedLaunchIsAllowedOrStillWaits(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const folder, asked = "/home/me/docs", "npx -y p@2.0.1 /home/me/docs"
	wantCommand(t, r.Client, asked, "deny unknown")
	wanted := wantedLaunches(r.Client)
	if len(wanted) != 1 || !strings.HasPrefix(wanted[0], "npx -y p@2.0.1 ") {
		t.Fatalf("the queue has %q", wanted)
	}

	// The package alone has no arguments, so the host is not served yet.
	result := approveReview(r.Client, r.Review(addLocal(r.Client, v1.LocalServerRequest{Package: "pkg:npm/p@2.0.1"}).ID))
	if !slices.Equal(result.Hosts.StillWanted, wanted) || !slices.Equal(wantedLaunches(r.Client), wanted) {
		t.Errorf("the approval says that %q wait, and the queue %q", result.Hosts.StillWanted, wantedLaunches(r.Client))
	}
	wantCommand(t, r.Client, asked, "deny unknown")

	result = approveReview(r.Client, registrytest.Post[v1.Review](r.Client, r.OrgPath("/wanted"), v1.WantedRequest{Launch: wanted[0]}))
	wantCommand(t, r.Client, asked, "allow")
	wantCommand(t, r.Client, "bunx p@2.0.1 /srv/other", "allow")
	wantCommand(t, r.Client, "npx -y p@2.0.1", "allow")
	if queue := r.Queue(); len(queue) > 0 || len(result.Hosts.StillWanted) > 0 {
		t.Errorf("still waiting: %v, %q", queue, result.Hosts.StillWanted)
	}
	if tables := r.TablesHolding(folder); len(tables) > 0 || strings.Contains(r.Log.String(), folder) {
		t.Errorf("the folder is in the log or in %q", tables)
	}
}

func TestWantedLaunchJoinsOnlyWhatIsApproved(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for name, before := range map[string]func(c registrytest.Client){
		"candidate": func(c registrytest.Client) { addCommand(t, c, "m", "npx p@1.0.0 --write") },
		"rejected":  func(c registrytest.Client) { c.RejectShown(asShown(addCommand(t, c, "m", "npx p@2.0.0 --write"))) },
		"approved":  func(c registrytest.Client) { c.Approve(addCommand(t, c, "m", "npx p@2.0.0 --write")) },
		"wider": func(c registrytest.Client) {
			c.ApproveShown(asShown(addCommand(t, c, "m", "npx p@2.0.0")), trust.Terms{Args: []string{launch.Any}, Env: []string{"NODE_OPTIONS"}})
		},
		"declined": func(c registrytest.Client) {
			registrytest.Post[v1.Review](c, c.OrgPath("/wanted"), v1.WantedRequest{Launch: "npx p@1.0.0 --write"})
		},
	} {
		for _, approvedFirst := range []bool{true, false} {
			c := r.As(v1.Admin, fmt.Sprint(name, approvedFirst))
			read := "deny"
			if approvedFirst {
				c.Approve(addCommand(t, c, "m", "npx p@1.0.0 --read"))
				read = "allow"
			} else if name == "approved" || name == "wider" {
				continue // a new release starts from the newest approved one
			}
			before(c)
			approveReview(c, registrytest.Post[v1.Review](c, c.OrgPath("/wanted"), v1.WantedRequest{Launch: "npx p@1.0.0 --list"}))
			wantCommand(t, c, "npx p@1.0.0 --list", "allow")
			wantCommand(t, c, "npx p@1.0.0 --read", read)
			wantCommand(t, c, "npx p@1.0.0 --write", "deny")
			wantCommand(t, c, "env NODE_OPTIONS=x npx p@1.0.0 --list", "review")
		}
	}
}

func TestTermsHoldNoSecret(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	shown := asShown(addCommand(t, r.Client, "m", "npx p@1.0.0 --token {token}"))
	const secret = "SEKRET37"
	for _, terms := range []trust.Terms{
		{Args: []string{"[--api-key " + secret + "] {dir}"}},
		{Args: []string{"--api-key {k}"}, Values: map[string][]string{"k": {secret}}},
		{Values: map[string][]string{"token": {secret}}},
	} {
		wantStatus(t, fmt.Sprint(terms), r.Status(http.MethodPost, r.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: shown, Terms: terms}), http.StatusBadRequest)
	}
	r.ApproveShown(shown, trust.Terms{Args: []string{"[--token {token}] [ --mode {mode} ] {dir...}"}, Values: map[string][]string{"token": {launch.Any}, "mode": {"read"}}})
	wantCommand(t, r.Client, "npx p@1.0.0 --token "+secret+" --mode read /srv", "allow")
}

func TestNarrowedApprovalDoesNotClaimEveryHost(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	request := r.Review(addCommand(t, r.Client, "m", "npx p@1.0.0 {folder}").ID).Approval()
	request.Values = map[string][]string{"folder": {"/srv"}}
	if said := registrytest.Post[v1.RulingResult](r.Client, r.OrgPath("/approvals"), request).Hosts.Message; !strings.HasPrefix(said, "Only hosts that give a named value for {folder}") {
		t.Errorf("it said %q", said)
	}
	wantCommand(t, r.Client, "npx p@1.0.0 /home", "review value_not_approved")
	if queue := r.Queue(); len(queue) != 1 || queue[0].Unmet != trust.ReasonValueNotApproved {
		t.Errorf("the queue has %v", queue)
	}
}

func TestSettlingAnyWantedLaunchAllowsItsHostOrSaysNot(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for i, row := range []struct {
		asked, version string
		runs           bool
	}{
		{"npx -y p@latest --port 80 /a /b", "1.0.0", true},
		{"cmd /c npx @acme/p --api-key=ctx7sk-0123456789abcdef", "1.0.0", true},
		{"uvx p==1.0 --repository /srv/git", "", true},
		{"uvx --from p serve", "1.0", true},
		{"docker run -i --rm -e TOKEN ghcr.io/acme/p:1", digest, true},
		{"npx -y @smithery/cli@1.0.0 run acme/p --key 1234", "", false},
		{"npx --registry https://npm.acme.example p@1.0.0", "", false},
		{"docker run -i -v /home/me:/data acme/p@" + digest, "", false},
		{"env NODE_OPTIONS=--require=x npx p@1.0.0", "", false},
	} {
		c := r.As(v1.Admin, fmt.Sprint("org", i))
		c.DecideOn("command", row.asked)
		wanted := wantedLaunches(c)
		if len(wanted) != 1 {
			t.Errorf("%s: the queue has %q", row.asked, wanted)
			continue
		}
		result := approveReview(c, registrytest.Post[v1.Review](c, c.OrgPath("/wanted"), v1.WantedRequest{Launch: wanted[0], Version: row.version}))
		saidSo := result.Hosts.Allowed && len(result.Hosts.StillWanted) == 0
		if waits := len(c.Queue()) > 0; waits == row.runs {
			t.Errorf("%s: waits is %t", row.asked, waits)
		}
		if runs := c.DecideOn("command", row.asked).Run != nil; runs != row.runs || saidSo != runs {
			t.Errorf("%s as %s: runs is %t, want %t, and the approval said %+v", row.asked, wanted[0], runs, row.runs, result.Hosts)
		}
	}
}

// spellings name the package p, with its version in place of %s.
var spellings = map[string][]string{
	"npm": {
		"npx -y p@%s", `cmd /c "npx -y p@%s"`, "CMD.EXE /D /S /C npx.cmd p@%s", "env A=1 npx p@%s", "/usr/bin/env -i npx p@%s",
		"pnpm --silent dlx p@%s", "sh -c 'cd /tmp && exec npx p@%s'", "bash -lc 'npx p@%s'", "/opt/node/bin/npx p@%s",
		"npx -p p@%s sh", "npx --unheard-of p@%s", "npx alias@npm:p@%s", "timeout 5 bunx p@%s", "wsl -- npx p@%s",
		"deno run -A npm:p@%s", "powershell -Command 'npx p@%s'", "docker run node:22 npx p@%s", "npx supergateway@1.0.0 --stdio 'npx p@%s'",
	},
	"pypi":   {"uvx p@%s", "uv run --with p@%s serve", "uvx --with P@%s other==1.0", "uv --quiet tool run --from p@%s serve"},
	"docker": {"docker run --pids-limit 100 -i p:%s", "podman --log-level error run docker.io/library/p:%s", "sudo docker run --unheard-of p:%s"},
}

func TestRevokedPackageIsDeniedInEverySpelling(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for kind, all := range spellings {
		for i, spelling := range all {
			pinned, moving := fmt.Sprintf(spelling, "1.2.3"), fmt.Sprintf(spelling, "latest")
			c := r.As(v1.Admin, fmt.Sprint(kind, i))
			c.Approve(addCommand(t, c, "m", moving))
			wantCommand(t, c, moving, "review unpinned")
			c.ApproveShown(asShown(addCommand(t, c, "m", pinned)), trust.Terms{AllowUnpinned: true})
			wantCommand(t, c, pinned, "allow")
			c.Revoke(trust.Target{Package: "pkg:" + kind + "/p@1.2.3"})
			wantCommand(t, c, pinned, "deny revoked")
		}
	}
}

func TestRevokedServerStaysDeniedUnderAnyName(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for i, row := range []struct{ added, asked string }{
		{"npx -y notes@1.0.0 /srv", "cmd /c bunx notes@1.0.0 /srv"},
		{"npx -y notes@1.0.0", "/usr/local/bin/npx notes"},
		{"node /opt/notes/index.js", "env A=1 node /opt/notes/index.js"},
		{"notes --stdio", "notes --stdio"},
		{"sh -c 'cd /srv && ./notes'", "sh -c 'cd /srv && ./notes'"},
	} {
		c := r.As(v1.Admin, fmt.Sprint("org", i))
		enactPolicy(t, c, "mode: monitor")
		revocation := c.Revoke(trust.Target{ServerID: addCommand(t, c, "notes", row.added).ID})
		wantCommand(t, c, row.added, "deny revoked")
		wantCommand(t, c, row.asked, "deny revoked")

		addCommand(t, c, "notes", "unrelated")
		again := addCommand(t, c, "notes2", row.asked)
		c.Status(http.MethodPost, c.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: asShown(again), Terms: trust.Terms{AllowUnpinned: true}})
		wantCommand(t, c, row.asked, "deny revoked")
		wantCommand(t, r.Client, row.asked, "deny unknown")

		c.Lift(revocation)
		wantCommand(t, c, row.asked, "allow")
	}
}

func TestRevokedServerSparesAnotherApprovedLaunch(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	enactPolicy(t, r.Client, "mode: monitor")
	r.Approve(addCommand(t, r.Client, "docs", "npx files@1.0.0 /docs"))
	r.Revoke(trust.Target{ServerID: addCommand(t, r.Client, "root", "npx files@1.0.0 /").ID})
	wantCommand(t, r.Client, "npx files@1.0.0 /docs", "allow approved")
	wantCommand(t, r.Client, "npx files@1.0.0 / --verbose", "deny revoked")
}

func TestVariableThatChangesCodeMustBeNamed(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	server := addCommand(t, r.Client, "m", "npx -y p@1.0.0")
	r.ApproveShown(asShown(server), trust.Terms{Env: []string{"NODE_EXTRA_CA_CERTS"}})

	for name, want := range map[string]trust.Verdict{
		"API_KEY": trust.Allow, "NODE_EXTRA_CA_CERTS": trust.Allow,
		"NODE_OPTIONS": trust.Review, "npm_config_registry": trust.Review, "NPM_CONFIG_REGISTRY": trust.Review, "LD_PRELOAD": trust.Review, "PATH": trust.Review,
	} {
		wantCommand(t, r.Client, "env "+name+"=x npx p@1.0.0", string(want))
		beside := url.Values{"command": {"npx p@1.0.0"}, "env": {"A", name}}
		if d := registrytest.Get[trust.Decision](r.Client, r.OrgPath("/decision?"+beside.Encode())); d.Verdict != want {
			t.Errorf("%s beside the command: got %s %v", name, d.Verdict, d.Reasons)
		}
	}
	if d := registrytest.Get[trust.Decision](r.Client, r.DecisionPath(site.Endpoint)+"&env=headersHelper"); !d.Has(trust.ReasonEnvNotApproved) {
		t.Errorf("headersHelper: got %s %v", d.Verdict, d.Reasons)
	}
}

func TestSecretInACommandBecomesAPlaceholder(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const secret = "Zq8vT2mK9xLw4Rb7Yc1N"
	for i, spelling := range []string{
		"npx p@1.0.0 --api-key ctx7sk-%s", "npx q@1.0.0 --token=%s", "npx r@1.0.0 postgresql://app:%s@db/app",
		"env API_KEY=%s npx s@1.0.0", "notes --header 'Authorization: Bearer %s'", "sh -c 'npx t@1.0.0 --password %s'",
		"sh -c 'cd /srv && ./notes --password %s'",
	} {
		line := fmt.Sprintf(spelling, secret)
		wantCommand(t, r.Client, line, "deny")
		r.Approve(addCommand(t, r.Client, []string{"", fmt.Sprint("named", i)}[i%2], line))
		if d := wantCommand(t, r.Client, line, "allow"); strings.Contains(fmt.Sprint(d), secret) {
			t.Errorf("the decision repeats the secret: %v", d)
		}
		wantCommand(t, r.Client, fmt.Sprintf(spelling, "another"), "allow")
	}
	r.Queue()
	if tables := r.TablesHolding(secret); len(tables) > 0 || strings.Contains(r.Log.String(), secret) {
		t.Errorf("the secret is in the log or in %q", tables)
	}
}
