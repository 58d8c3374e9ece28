package hosts_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

func remote(name, transport string, urls ...string) trust.Export {
	export := trust.Export{Name: name, Server: new(trust.Server)}
	for _, url := range urls {
		export.Endpoints = append(export.Endpoints, card.Endpoint{URL: url, Transport: transport})
	}
	return export
}

func streamable(name string, urls ...string) trust.Export {
	return remote(name, card.TransportStreamable, urls...)
}

func launched(name string, l trust.ExportedLaunch) trust.Export {
	return trust.Export{Name: name, Server: new(trust.Server), Releases: []trust.ExportedRelease{{Launches: []trust.ExportedLaunch{l}}}}
}

var errOtherForm = errors.New("it has only the other form")

func local(name string, argv ...string) trust.Export {
	return launched(name, trust.ExportedLaunch{Commands: []launch.Command{argv}, NoManifest: errOtherForm})
}

func packaged(name, purl string) trust.Export {
	l := trust.ExportedLaunch{Key: purl, NoCommand: errOtherForm, NoManifest: errOtherForm}
	pkg, _ := launch.ParsePackage(purl)
	if manifest, ok := card.ManifestFor(pkg); ok {
		l.Manifests, l.NoManifest = []card.Manifest{manifest}, nil
	}
	return launched(name, l)
}

func write(tb testing.TB, format string, revoked []*trust.Revocation, allowed ...trust.Export) hosts.Allowlist {
	tb.Helper()
	list, err := hosts.ByFormat(format).Allowlist(hosts.Source{Allowed: allowed, Revoked: revoked}, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return list
}

// compact drops the layout of JSON, and leaves TOML on one line.
func compact(text string) string {
	if value := jsontext.Value(text); value.Compact() == nil {
		return string(value)
	}
	return strings.Join(strings.Fields(text), " ")
}

func TestEachFormat(t *testing.T) {
	const rules = `[{"serverUrl":"https://a.example/mcp"},{"serverUrl":"https://a.example/mcp/"},{"serverUrl":"https://b.example/sse"},` +
		`{"serverUrl":"https://b.example/sse/"},{"serverCommand":["npx","files@1.0.0"]}]`
	const command = `"local-files":{"command":"npx","args":["files@1.0.0"]}`
	tests := map[string]struct {
		want    string
		leftOut int
	}{
		"claude-code": {`{"allowManagedMcpServersOnly":true,"allowedMcpServers":` + rules + `,"deniedMcpServers":[]}`, 1},
		"copilot":     {`{"allowedMcpServers":` + rules + `,"deniedMcpServers":[]}`, 1},
		"vscode":      {`{"allowedMcpServers":` + rules + `,"deniedMcpServers":[]}`, 1},
		"gemini":      {`{"mcp":{"allowed":["a-docs","b-old","local-files","local-git"]}}`, 0},
		"bob":         {`{"mcpServers":{"a-docs":{"type":"streamable-http","url":"https://a.example/mcp/","httpURL":"https://a.example/mcp/"},` + command + `}}`, 2},
		"codex": {`[mcp_servers] [mcp_servers.a-docs] [mcp_servers.a-docs.identity] url = 'https://a.example/mcp/' [mcp_servers.local-files] ` +
			`[mcp_servers.local-files.identity] command = {executable = 'npx', args = [{match = 'exact', value = 'files@1.0.0'}]}`, 2},
		"kiro": {`{"servers":[{"server":{"name":"a-docs","description":"a-docs","version":"0.0.0","remotes":[{"type":"streamable-http","url":"https://a.example/mcp/"}]}},` +
			`{"server":{"name":"b-old","description":"b-old","version":"0.0.0","remotes":[{"type":"sse","url":"https://b.example/sse"}]}},` +
			`{"server":{"name":"local-git","description":"local-git","version":"2.0","packages":[{"registryType":"pypi","identifier":"git","version":"2.0","transport":{"type":"stdio"}}]}}]}`, 1},
	}
	for _, format := range hosts.Formats() {
		list := write(t, format, nil, streamable("a/docs", "https://a.example/mcp/"), remote("b/old", card.TransportSSE, "https://b.example/sse"),
			local("local/files", "npx", "files@1.0.0"), packaged("local/git", "pkg:pypi/git@2.0"))
		if got, test := compact(list.Content), tests[format]; got != test.want || len(list.LeftOut) != test.leftOut || list.Listed != 4-test.leftOut {
			t.Errorf("%s lists %d, and leaves out %v:\n got %s\nwant %s", format, list.Listed, list.LeftOut, got, test.want)
		}
	}
}

// allowsNothing is, for each format, the list that permits no server.
var allowsNothing = map[string]string{
	"claude-code": `{"allowManagedMcpServersOnly":true,"allowedMcpServers":[],"deniedMcpServers":[]}`,
	"copilot":     `{"allowedMcpServers":[],"deniedMcpServers":[]}`,
	"vscode":      `{"allowedMcpServers":[],"deniedMcpServers":[]}`,
	"gemini":      `{"mcp":{"allowed":["carded-allows-no-server"],"excluded":["carded-allows-no-server"]}}`,
	"bob":         `{"mcpServers":{}}`,
	"codex":       `[mcp_servers]`,
	"kiro":        `{"servers":[]}`,
}

func TestAnEmptyListAllowsNothing(t *testing.T) {
	for _, format := range hosts.Formats() {
		if got := compact(write(t, format, nil).Content); got != allowsNothing[format] {
			t.Errorf("%s: got %s", format, got)
		}
	}
}

func TestAPublishersTextIsNeverAWildcardOrVariable(t *testing.T) {
	for _, export := range []trust.Export{
		streamable("a/b", "https://a.example/*"),
		streamable("a/b", "https://a.example/mcp?x=*"),
		streamable("a/b", "https://a.example/$HOME"),
		streamable("a/b", "https://a.example/${TOKEN}"),
		streamable("a/b", "https://a.example/{tenant}"),
		local("a/b", "npx", "*"),
		local("a/b", "${SHELL}"),
		local("a/b", "run", "--key=$SECRET"),
		local("a/b", "run", "%USERPROFILE%"),
		local("a/b", "run", "\x1b[2J"),
		packaged("a/b", "pkg:npm/a@%24%7BX%7D"),
		packaged("a/b", "pkg:npm/--call@1.0.0"),
		packaged("a/b", "pkg:npm/a@1.0.0?repository_url=https://other.example"),
	} {
		for _, format := range hosts.Formats() {
			list := write(t, format, nil, export)
			if format == "gemini" && compact(list.Content) == `{"mcp":{"allowed":["a-b"]}}` {
				continue
			}
			if compact(list.Content) != allowsNothing[format] || len(list.LeftOut) != 1 {
				t.Errorf("%s leaves out %v, and has %s", format, list.LeftOut, list.Content)
			}
		}
	}
}

// urls returns the URLs in one of the lists of Copilot's format.
func urls(t *testing.T, list hosts.Allowlist, key string) (found []string) {
	t.Helper()
	var lists map[string][]map[string]string
	if err := json.Unmarshal([]byte(list.Content), &lists); err != nil {
		t.Fatal(err)
	}
	for _, rule := range lists[key] {
		found = append(found, rule["serverUrl"])
	}
	return found
}

func TestAURLAlwaysHasAPath(t *testing.T) {
	for written, want := range map[string][]string{
		"https://a.example":          {"https://a.example/"},
		"https://A.example:443?v=1":  {"https://a.example/?v=1"},
		"https://a.example/mcp/?v=1": {"https://a.example/mcp/?v=1", "https://a.example/mcp?v=1"},
		"https://a.example/café":     {"https://a.example/caf%C3%A9", "https://a.example/caf%C3%A9/"},
	} {
		if got := urls(t, write(t, "copilot", nil, streamable("a/b", written)), "allowedMcpServers"); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}

func TestRevokedAddressesAreDenied(t *testing.T) {
	list := write(t, "copilot", []*trust.Revocation{
		{Target: trust.Target{Endpoint: "https://a.example/mcp"}},
		{Target: trust.Target{ServerID: "srv_b"}, Addresses: []string{"https://b.example?v=1", "https://b.example/*", "https://{tenant}.b.example/mcp"}},
	})
	var want []string
	for _, scheme := range []string{"http://", "https://"} {
		for _, location := range []string{"a.example/mcp", "a.example/mcp/", "b.example/"} {
			want = append(want, scheme+location, scheme+location+"?*")
		}
	}
	slices.Sort(want)
	if !slices.Equal(urls(t, list, "deniedMcpServers"), want) || len(list.LeftOut) != 2 {
		t.Errorf("leaves out %v, and has %s", list.LeftOut, list.Content)
	}
}

func TestNamesAreValidUniqueAndRepeatable(t *testing.T) {
	var allowed []trust.Export
	long := strings.Repeat("n", 170)
	for i, name := range []string{"a/b", "A/B", "a/b.", "a.b/_", "-/x", "./-", "a/" + long, "b/" + long} {
		allowed = append(allowed, streamable(name, fmt.Sprintf("https://a.example/%d", i), fmt.Sprintf("https://b.example/%d", i)))
	}
	list := write(t, "kiro", nil, allowed...)
	names := regexp.MustCompile(`"name": "[a-z0-9][a-z0-9-]{2,63}"`).FindAllString(list.Content, -1)
	slices.Sort(names)
	if len(slices.Compact(names)) != 2*len(allowed) {
		t.Errorf("got %s", list.Content)
	}
	for _, format := range hosts.Formats() {
		if first, second := write(t, format, nil, allowed...), write(t, format, nil, allowed...); first.Content != second.Content || first.Listed != 2*len(allowed) {
			t.Errorf("%s lists %d, or differs from itself", format, first.Listed)
		}
	}
}

func TestStreamableHTTPGetsThePlainName(t *testing.T) {
	export := remote("a/b", card.TransportSSE, "https://a.example/events", "https://a.example/mcp")
	export.Endpoints = append(export.Endpoints, card.Endpoint{URL: "https://a.example/mcp", Transport: card.TransportHTTP})
	if list := write(t, "kiro", nil, export); list.Listed != 2 || !strings.Contains(compact(list.Content), `"a-b","version":"0.0.0","remotes":[{"type":"streamable-http"`) {
		t.Errorf("got %s", list.Content)
	}
}

func TestCodexMatchesEvenNoArguments(t *testing.T) {
	if got := write(t, "codex", nil, local("a/b", "npx")).Content; !strings.Contains(got, "command = {executable = 'npx', args = []}") {
		t.Errorf("got %s", got)
	}
}

func TestAChosenNameIsItsServersAlone(t *testing.T) {
	chosen := streamable("z/z", "https://z.example/mcp")
	chosen.ChosenName = "a-b"
	got := compact(write(t, "codex", nil, streamable("a/b", "https://a.example/mcp"), chosen).Content)
	if !strings.Contains(got, "[mcp_servers.a-b.identity] url = 'https://z.example/mcp'") || !strings.Contains(got, "https://a.example/mcp") {
		t.Errorf("got %s", got)
	}
}

var someSource = hosts.Source{
	Allowed: []trust.Export{streamable("a/docs", "https://a.example/mcp")}, Guardable: []string{"some-tools"},
	Revoked: []*trust.Revocation{{Target: trust.Target{Endpoint: "https://bad.example/"}}},
}

const someDenied = `"deniedMcpServers":[{"serverUrl":"http://bad.example/"},{"serverUrl":"http://bad.example/?*"},` +
	`{"serverUrl":"https://bad.example/"},{"serverUrl":"https://bad.example/?*"}]}`

func TestGuardedLists(t *testing.T) {
	const onlyGuard = `"allowedMcpServers":[{"serverCommand":["/usr/local/bin/carded","guard"]}],` + someDenied
	underName := func(name string) string {
		return fmt.Sprintf(" [mcp_servers.%s] [mcp_servers.%[1]s.identity] command = {executable = '/usr/local/bin/carded', args = [{match = 'exact', value = 'guard'}]}", name)
	}
	wants := map[string]string{
		"claude-code": `{"allowManagedMcpServersOnly":true,` + onlyGuard, "copilot": "{" + onlyGuard, "vscode": "{" + onlyGuard,
		"codex":  "[mcp_servers]" + underName("Mine") + underName("a-docs") + underName("some-tools"),
		"gemini": `{"mcp":{"allowed":["Mine","a-docs","some-tools"]}}`,
		"kiro":   compact(write(t, "kiro", nil, someSource.Allowed...).Content),
		"bob": `{"mcpServers":{"a-docs":{"command":"/usr/local/bin/carded","args":["guard"],` +
			`"env":{"CARDED_HOST":"bob","CARDED_TARGET":"http:1","CARDED_TARGET_1":"https://a.example/mcp"}}}}`,
	}
	for _, format := range hosts.Formats() {
		host, guarded := hosts.ByFormat(format), new(hosts.Guarded)
		if host.Export.ByName {
			guarded.Names = []string{"Mine", "a-docs"}
		}
		list, err := host.Allowlist(someSource, guarded)
		cannot := strings.Contains(strings.Join(list.Notes, " "), "cannot make the guard compulsory")
		if got := compact(list.Content); err != nil || got != wants[format] || cannot != slices.Contains([]string{"gemini", "kiro", "bob"}, format) {
			t.Errorf("%s: %v, with the notes %q:\n got %s\nwant %s", format, err, list.Notes, got, wants[format])
		}
	}
}

func TestAGuardedListTakesOnlyWhatIsLiteral(t *testing.T) {
	for _, guarded := range []hosts.Guarded{
		{Programs: []string{"carded"}}, {Programs: []string{"~/carded"}}, {Programs: []string{"/opt/*/carded"}}, {Programs: []string{"/$HOME/carded"}},
		{Programs: []string{"/bin/"}}, {Programs: []string{"/a/carded", "/b/carded"}},
		{Names: []string{"*"}}, {Names: []string{""}}, {Names: []string{"a\nb"}}, {Names: []string{hosts.NoServer}},
		{Names: slices.Repeat([]string{"a"}, hosts.MaxEntryNames+1)},
	} {
		if list, err := hosts.ByFormat("codex").Allowlist(someSource, &guarded); !errors.Is(err, hosts.ErrBadOptions) {
			t.Errorf("%q: got %s, %v", guarded, list.Content, err)
		}
	}
	list, err := hosts.ByFormat("copilot").Allowlist(someSource, &hosts.Guarded{Programs: []string{`C:\Program Files\carded\carded.exe`, "/bin/carded"}})
	if err != nil || strings.Count(list.Content, `"guard"`) != 2 {
		t.Errorf("for two systems: got %s, %v", list.Content, err)
	}
}

func TestInMonitorModeOnlyRevocationsAreEnforced(t *testing.T) {
	source := someSource
	source.Monitor = true
	for format, want := range map[string]string{"claude-code": "{" + someDenied, "copilot": "{" + someDenied, "vscode": "{" + someDenied, "codex": "", "gemini": "{}"} {
		for _, guarded := range []*hosts.Guarded{nil, {}} {
			if list, err := hosts.ByFormat(format).Allowlist(source, guarded); err != nil || compact(list.Content) != want || !strings.Contains(list.Summary, "only monitors") {
				t.Errorf("%s: got %+v, %v", format, list, err)
			}
		}
	}
}

func BenchmarkAllowlistOf2000(b *testing.B) {
	var allowed []trust.Export
	for i := range 2000 {
		allowed = append(allowed, streamable(fmt.Sprintf("example.s%d/docs", i), fmt.Sprintf("https://s%d.example/mcp", i)))
	}
	for _, format := range hosts.Formats() {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				write(b, format, nil, allowed...)
			}
		})
	}
}
