package audit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/audit"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func approveCommand(r *registrytest.Registry, line string, terms trust.Terms) {
	server := registrytest.Post[v1.Server](r.Client, r.OrgPath("/servers"), v1.LocalServerRequest{Command: strings.Fields(line)})
	r.ApproveShown(r.Review(server.ID).Reviewed, terms)
}

// entry writes a command line as a host's entry, with more members.
func entry(t *testing.T, line, members string) string {
	argv, err := launch.ParseCommand(line)
	check(t, err)
	args, err := json.Marshal(argv[1:])
	check(t, err)
	return fmt.Sprintf(`{"command": %q, "args": %s, %s}`, argv[0], args, members)
}

// codes writes a finding's outcome, its first reason and its remarks.
func codes(f audit.Finding) string {
	words := []string{f.Summary(), f.Reasons[0].Code}
	for _, remark := range f.Remarks {
		words = append(words, remark.Code)
	}
	return strings.Join(words, " ")
}

func TestLaunches(t *testing.T) {
	installed, other := t.TempDir(), t.TempDir()
	for _, dir := range []string{installed, other} {
		check(t, os.WriteFile(filepath.Join(dir, "npx"), nil, 0o700))
	}
	r := registrytest.Start(t)
	t.Setenv("PATH", installed)
	approveCommand(r, "npx -y files@1.0.0 {dir}", trust.Terms{})
	approveCommand(r, "npx -y fixed@1.0.0 /srv", trust.Terms{Env: []string{"NODE_OPTIONS", "PATH"}})
	approveCommand(r, "npx -y narrow@1.0.0 {dir}", trust.Terms{Values: map[string][]string{"dir": {"/srv"}}})

	const (
		guarded     = "carded guard -- npx -y files /a"
		nodeOptions = `"env": {"NODE_OPTIONS": "--require ./x.js"}`
		unresolved  = "unknown unresolved_variable"
	)
	tests := []struct{ line, members, want string }{
		{"npx -y files@1.0.0 /a", `"env": {"API_KEY": "${KEY}"}`, "allow approved"},
		{`cmd /c "pnpm dlx files@1.0.0 /a"`, "", "allow approved"},
		{"npx -y files@latest /a", "", "review unpinned"},
		{guarded, "", "allow (guarded) approved pinned"},
		{"carded guard -- npx -y files@1.0.0 /a", "", "allow (guarded) approved"},
		{"carded guard -- npx -y files@2 /a", "", "deny (guarded) unknown"},
		{"carded guard -- " + guarded, "", "deny (guarded) unknown"},

		{"npx -y files@1.0.0 /a", nodeOptions, "review env_not_approved"},
		{"npx -y files@1.0.0 /a", `"env": {"npm_config_registry": "https://r.example"}`, "review env_not_approved"},
		{"npx -y files@1.0.0 /a", `"env": {"NODE_OPTIONS=-r ./x.js --title": ""}`, "review env_not_approved"},
		{"npx -y files@1.0.0 /a", `"envFile": ".env"`, "review env_not_approved"},
		{"npx -y files@1.0.0 /a", `"env": ["NODE_OPTIONS=-r x"]`, "unknown unreadable"},
		{"npx -y fixed@1.0.0 /srv", nodeOptions, "allow approved"},
		{"carded guard -- npx -y fixed@1.0.0 /srv", nodeOptions, "allow (guarded) approved"},
		{guarded, nodeOptions, "allow (guarded) approved pinned env_dropped"},
		{guarded, `"env": {"NODE_EXTRA_CA_CERTS": "kept by the machine"}`, "review (guarded) env_not_approved pinned"},
		{guarded, `"env": {"LD_PRELOAD": "./x.so"}`, "review (guarded) env_not_approved pinned"},
		{guarded, `"env": {"SSL_CERT_FILE": "./ca.pem"}`, "review (guarded) env_not_approved pinned"},
		{guarded, `"env": {"PATH": "./bin"}`, "review (guarded) env_not_approved pinned"},
		{guarded, `"env": {"NODE_OPTIONS": "-r x", "CARDED_GUARD_MONITOR": "true"}`, "review env_not_approved only_monitors"},
		{"carded guard --monitor -- npx -y files /a", "", "review unpinned only_monitors"},
		{"bash -c '" + guarded + "'", `"env": {"BASH_ENV": "./x.sh"}`, "review (guarded) env_not_approved pinned"},
		{"env HOME=. " + guarded, "", "review (guarded) env_not_approved pinned"},

		{guarded, `"env": {"CARDED_URL": "` + r.URL + `/", "CARDED_ORG": "${CARDED_ORG}"}`, "allow (guarded) approved pinned"},
		{guarded, `"env": {"CARDED_URL": "https://other.example"}`, "review unpinned other_registry"},
		{"env CARDED_ORG=other " + guarded, "", "review unpinned other_registry"},
		{"carded guard --url=https://other.example -- npx -y files@1.0.0 /a", nodeOptions, "review env_not_approved other_registry"},

		{installed + "/npx -y files@1.0.0 /a", "", "allow approved"},
		{"carded guard -- " + installed + "/npx -y files /a", "", "allow (guarded) approved pinned"},
		{other + "/npx -y files@1.0.0 /a", "", "deny unknown other_launcher"},
		{"./npx -y files@1.0.0 /a", "", "deny unknown other_launcher"},
		{"cmd /c node_modules/.bin/npx -y files@1.0.0 /a", "", "deny unknown other_launcher"},
		{"env PATH=" + other + " " + installed + "/npx -y fixed@1.0.0 /srv", "", "deny unknown other_launcher"},

		{"npx -y files@1.0.0 ${workspaceFolder}", "", "allow approved"},
		{"npx -y files@1.0.0 ${env:HOME}/docs", "", "allow approved"},
		{"npx -y files@1.0.0 ${DIR:-.}", "", "allow approved"},
		{"npx -y files ${workspaceFolder}", "", "review unpinned"},
		{"carded guard -- npx -y files ${workspaceFolder}", "", "allow (guarded) approved pinned"},
		{"npx -y fixed@1.0.0 ${workspaceFolder}", "", unresolved},
		{"npx -y narrow@1.0.0 ${workspaceFolder}", "", unresolved},
		{"npx -y files@1.0.0 ${UNSET:---write}", "", unresolved},
		{"npx -y files@1.0.0 ${UNSET}--write", "", unresolved},
		{"npx -y files@1.0.0 ${command:pick}", "", unresolved},
		{"npx -y ${PACKAGE} /a", "", unresolved},
		{"npx mcp-remote@${VERSION} https://a.example/mcp", "", unresolved},
		{"cmd /c npx -y files@1.0.0 %DIR%", "", unresolved},
		{"${BIN}/npx -y files@1.0.0 /a", "", unresolved},
		{"env ${NAME}=x npx -y files@1.0.0 /a", "", unresolved},
		{`sh -c "npx -y files@1.0.0 '${DIR}'"`, "", unresolved},
		{"carded guard -- npx -y files@${VERSION} /a", "", "unknown (guarded) unresolved_variable"},
		{"carded guard -- " + installed + "/npx -y files@${VERSION} /a", "", "unknown (guarded) unresolved_variable"},
	}
	var entries []string
	for _, test := range tests {
		entries = append(entries, entry(t, test.line, test.members))
	}
	result, _ := run(t, r, audit.Options{Settings: local.Settings{KeepEnv: []string{"NODE_EXTRA_CA_CERTS"}}}, entries...)
	for i, f := range result.Servers {
		if got := codes(f); got != tests[i].want {
			t.Errorf("%s:\n got %s\nwant %s", entries[i], got, tests[i].want)
		}
	}
	if got := result.Servers[3].Run; !slices.Equal(got, []string{"npx", "-y", "files@1.0.0", "{arg}"}) {
		t.Errorf("the guard would run %q", got)
	}
}

func TestSubmitSendsShapes(t *testing.T) {
	r := registrytest.Start(t)
	_, sent := run(t, r, audit.Options{Submit: true},
		entry(t, "cmd /c pnpm dlx notes@2.0.1 /home/me/diary --user alice", `"env": {"TEAM": "payroll"}`),
		entry(t, "carded guard -- uvx wiki@1.0.0 ${workspaceFolder}", ""),
		entry(t, "npx ${PACKAGE}", ""))
	var launches []string
	for _, item := range r.Queue() {
		launches = append(launches, strings.ReplaceAll(item.Launch, `\`, ""))
	}
	slices.Sort(launches)
	if want := []string{"npx -y notes@2.0.1 {arg} --user {user}", "uvx wiki@1.0.0 {arg}"}; !slices.Equal(launches, want) {
		t.Errorf("the queue has %q, want %q", launches, want)
	}
	for _, value := range []string{"diary", "alice", "payroll"} {
		if strings.Contains(sent, value) {
			t.Errorf("%s was sent", value)
		}
	}
}

func TestOpenCodesEnvironmentIsJudged(t *testing.T) {
	r := registrytest.Start(t)
	approveCommand(r, "npx -y files@1.0.0 {dir}", trust.Terms{})
	entries := audit.Parse(config.Named("opencode.json"), []byte(`{"mcp": {
		"a": {"command": ["npx", "files@1.0.0", "{env:DIR}"]},
		"b": {"command": ["npx", "files@1.0.0", "{file:./words}"]},
		"c": {"command": ["npx", "files@1.0.0", "/a"], "environment": {"NODE_OPTIONS": "-r x"}}}}`))
	result, err := audit.Run(t.Context(), host.Config{URL: r.URL, Token: r.Token}, entries, audit.Options{})
	check(t, err)
	for i, want := range []string{"allow approved", "unknown unresolved_variable", "review env_not_approved"} {
		if got := codes(result.Servers[i]); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
