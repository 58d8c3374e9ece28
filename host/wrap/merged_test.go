//go:build unix

package wrap

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/host/config"
)

func TestEntriesThatCodexMergesAreWrappedOnlyIfTheyStillFit(t *testing.T) {
	const remote, whole, bare = "url = 'https://a.example/mcp'", "command = 'a'\nargs = ['b']", "command = 'c'"
	for _, test := range []struct {
		users, projects string
		together        bool
		want            Outcome
	}{
		{remote, remote, false, Failed},
		{remote, remote, true, Wrapped},
		{remote, "http_headers = {a = 'b'}", true, Failed},
		{remote, "enabled = false", false, Wrapped},
		{whole, whole, false, Wrapped},
		{whole, "env = {A = 'b'}", false, Wrapped},
		{whole, bare, false, Failed},
		{whole, bare, true, Failed},
		{whole, "args = ['d']", false, Failed},
		{bare, bare, true, Wrapped},
	} {
		project := t.TempDir()
		other := write(t, filepath.Join(project, ".codex/config.toml"), []byte("[mcp_servers.s]\n"+test.projects))
		own := write(t, filepath.Join(t.TempDir(), ".codex/config.toml"), fmt.Appendf(nil, "[projects.%q]\ntrust_level = 'trusted'\n[mcp_servers.s]\n%s", project, test.users))
		files := []config.File{config.Named(own)}
		if test.together {
			files = append(files, config.Named(other))
		}
		for _, again := range []Outcome{test.want, map[Outcome]Outcome{Wrapped: Unchanged, Failed: Failed}[test.want]} {
			got := Run(t.Context(), files, Options{Guard: testGuard}).Servers[0]
			if got.Outcome != again || again == Failed && !strings.Contains(got.Note, other) {
				t.Errorf("%+v: got %+v, want it %s", test, got, again)
			}
		}
	}
}
