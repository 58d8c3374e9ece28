package launch_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

func TestParseCommand(t *testing.T) {
	for _, text := range []string{`run 'a b' ""`, ` run  a\ b '' `, `["run", "a b", ""]`} {
		check(t, text, must(launch.ParseCommand(text)), launch.Command{"run", "a b", ""})
	}
	for _, text := range []string{"", "[]", `[""]`, `["secret", 1]`, `run "secret`, strings.Repeat("secret", launch.MaxCommandBytes)} {
		if _, err := launch.ParseCommand(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("ParseCommand(%.20q): got %v, want an error that does not repeat it", text, err)
		}
	}
}
