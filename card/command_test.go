package card_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
)

func TestParseCommand(t *testing.T) {
	for _, text := range []string{`run 'a b' ""`, ` run  a\ b '' `, `["run", "a b", ""]`} {
		check(t, text, must(card.ParseCommand(text)), card.Command{"run", "a b", ""})
	}
	for _, text := range []string{"", "[]", `[""]`, `["secret", 1]`, `run "secret`, strings.Repeat("secret", card.MaxCommandBytes)} {
		if _, err := card.ParseCommand(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("ParseCommand(%.20q): got %v, want an error that does not repeat it", text, err)
		}
	}
}

var launches = []struct {
	command, packages string
	unpinned          bool
}{
	{"acme-mcp serve", "", false},
	{"npx -y @acme/mcp@1.2.3 --package other", "pkg:npm/%40acme/mcp@1.2.3", false},
	{"npx acme", "pkg:npm/acme", true},
	{"cmd /C NPX.cmd -y acme@latest", "pkg:npm/acme@latest", true},
	{"/usr/bin/npx --registry https://npm.example acme@1.2.3", "pkg:npm/acme@1.2.3", false},
	{"npx -p acme@1.2.3 --package=other run", "pkg:npm/acme@1.2.3 pkg:npm/other", true},
	{"npm exec -- acme@1.2.3 --package=other", "pkg:npm/acme@1.2.3", false},
	{"npm exec acme@1.2.3 --package=other", "pkg:npm/other", true},
	{"pnpm dlx acme@1.2.3", "pkg:npm/acme@1.2.3", false},
	{"npx acme/mcp", "", true},
	{"npx acme@npm:other@1.2.3", "", true},
	{"npx acme@1.2.3-a.tgz", "", true},
	{"uvx -p 3.12 Acme_MCP[cli]==1.2", "pkg:pypi/acme-mcp@1.2", false},
	{"uvx --from 'acme>=1' run", "pkg:pypi/acme@%3E%3D1", true},
	{"uvx --with other,more@1 acme@1.2", "pkg:pypi/acme@1.2 pkg:pypi/other pkg:pypi/more@1", true},
	{"uvx --from git+https://acme.example/mcp run", "", true},
	{"pipx run --spec acme==1.2 run", "pkg:pypi/acme@1.2", false},
	{"docker run -i --rm -e TOKEN --gpus all ghcr.io/acme/mcp:1.2.3 -e", "pkg:docker/ghcr.io/acme/mcp@1.2.3", false},
	{"docker container run docker.io/library/acme", "pkg:docker/acme", true},
}

func TestLaunch(t *testing.T) {
	for _, tt := range launches {
		launch := must(card.ParseCommand(tt.command)).Launch()
		var got []string
		for _, pkg := range launch.Packages {
			got = append(got, pkg.String())
		}
		check(t, tt.command, strings.Join(got, " "), tt.packages)
		check(t, tt.command+" is unpinned", launch.Unpinned, tt.unpinned)
	}
}

func TestBridge(t *testing.T) {
	for text, want := range map[string]bool{
		"mcp-remote URL": true,
		"npx -y mcp-remote@latest URL --transport http-only": true,
		"/usr/bin/npx mcp-remote --header 'A: b' URL":        true,
		`'C:\nodejs\npx.cmd' mcp-remote URL`:                 true,
		"cmd /c npx mcp-remote URL":                          true,
		"npm exec -y -- mcp-remote URL --debug":              true,

		"npx mcp-remote":                                     false,
		"npx other mcp-remote URL":                           false,
		"npx @evil/mcp-remote URL":                           false,
		"npx mcp-remote@npm:evil URL":                        false,
		"npx mcp-remote@evil.tgz URL":                        false,
		"npx mcp-remote@. URL":                               false,
		"npx -p evil mcp-remote URL":                         false,
		"npx -p mcp-remote curl URL":                         false,
		"npx --registry=https://evil.example mcp-remote URL": false,
		"npm exec mcp-remote URL --package=evil":             false,
		"uvx mcp-remote URL":                                 false,
		"./mcp-remote URL":                                   false,
		"bin/npx mcp-remote URL":                             false,
		"./cmd /c npx mcp-remote URL":                        false,
		"cmd /c npx mcp-remote URL & evil":                   false,
		"cmd /c npx mcp-remote URL %EVIL%":                   false,
	} {
		url, ok := must(card.ParseCommand(strings.Replace(text, "URL", endpoint, 1))).Bridge()
		check(t, text, ok, want)
		check(t, text+" leads to the endpoint", url == endpoint, want)
	}
}
