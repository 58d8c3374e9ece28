package publisher

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/crawler/lint"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

func TestLintExitStatuses(t *testing.T) {
	p := startPublishing(t)
	p.carded(0, "warning no_official_card", "lint", p.endpoint)
	p.carded(terminal.ExitNo, "error no_servers\n  .\n", "lint", ".")
	p.carded(terminal.ExitError, "missing.json", "lint", "missing.json")
	p.carded(terminal.ExitError, "--origin", "lint", ".", "--origin", "ftp://acme.example")
	p.site.Close()
	p.carded(terminal.ExitError, "cannot read", "lint", p.endpoint+"?key="+publishingToken)
}

func TestLintPrintsJSON(t *testing.T) {
	p := startPublishing(t)
	p.check(os.WriteFile("mine.json", []byte(`{"name":"a/b","version":"1","description":"D","tools":["a"]}`), 0o600))
	var result lintResult
	p.check(json.Unmarshal([]byte(p.carded(terminal.ExitNo, "", "lint", "mine.json", "--json")), &result))
	if first := result.Findings[0]; result.Errors != 1 || first.Code != lint.CodeSchema || first.Place != "mine.json" || first.Pointer != "/$schema" {
		t.Errorf("got %+v", result)
	}
}
