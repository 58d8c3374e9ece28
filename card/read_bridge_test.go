package card_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

func TestWhichCommandsOfACardAreEndpoints(t *testing.T) {
	for text, want := range map[string]bool{
		"mcp-remote URL": true,
		"npx -y mcp-remote@latest URL --transport http-only": true,
		"/usr/bin/npx mcp-remote --header 'A: b' URL":        true,
		`'C:\nodejs\npx.cmd' mcp-remote URL`:                 true,
		"cmd /c npx mcp-remote URL":                          true,
		"npm exec -y -- mcp-remote URL --debug":              true,

		"env A=1 npx mcp-remote URL":                         false,
		"cmd /d /c npx mcp-remote URL":                       false,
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
		command := must(launch.ParseCommand(strings.Replace(text, "URL", endpoint, 1)))
		body := `{"name":"acme","command":` + string(must(json.Marshal(command))) + `}`
		kinds := map[card.Kind]bool{}
		for _, fact := range listing(t, cardURL, body).Facts {
			kinds[fact.Kind] = true
		}
		check(t, text+" is an endpoint", kinds[card.KindEndpoint], want)
		check(t, text+" is a command", kinds[card.KindCommand], !want)
	}
}
