package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// awaitInventory waits until the sightings are those given, each as its host, release and state.
func (c cli) awaitInventory(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	defer func() {
		if t.Failed() {
			t.Logf("the inventory has %q", got)
		}
	}()
	slices.Sort(want)
	registrytest.Eventually(t, fmt.Sprintf("the inventory has %q", want), func() bool {
		got = nil
		for _, s := range runJSON[v1.SightingList](t, c, exitOK, "inventory").Sightings {
			got = append(got, fmt.Sprint(s.Host, " ", s.String(), " ", s.State, " guarded=", s.Guarded))
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
}

func TestTheInventoryNamesTheDevicesThatRanARevokedRelease(t *testing.T) {
	t.Parallel()
	need.Program(t, "npx")
	need.Program(t, "bwrap")
	const filesystem, version = "@modelcontextprotocol/server-filesystem", "0.6.2"
	const release = "pkg:npm/%40modelcontextprotocol/server-filesystem@" + version
	index := npmtest.Serve(t, need.NodeModules(t), "zod@4.")
	in := serve(t)
	npm := []string{"npm_config_registry=" + index, "npm_config_audit=false", "npm_config_update_notifier=false", "npm_config_cache=" + t.TempDir()}
	admin := in.with(npm...).with("HOME=" + t.TempDir())
	server := runJSON[v1.Server](t, admin, exitOK, "add", "--name", "files", "--probe", "--", "npx", "-y", filesystem+"@"+version, t.TempDir())
	admin.run(t, exitOK, "approve", server.ID, "--yes", "--args", "{folder...}")
	key := decode[v1.NewEnrollment](t, admin.run(t, exitOK, "enrollments", "create", "laptops", "--json").Stdout).Key
	device := func(name string) cli {
		c, _ := laptop(t)
		c = c.with(npm...).with("PATH=" + os.Getenv("PATH"))
		c.with("CARDED_URL="+in.URL).run(t, exitOK, "enroll", key, "--name", name, "--person", name+"-user")
		return c
	}

	host := startGuardedHost(t, device("runs").with("CARDED_HOST=codex"), "--", "npx", "-y", filesystem+"@latest", t.TempDir())
	if got := host.order(t, `{}`); !slices.Contains(got.Tools, "list_allowed_directories") {
		t.Fatalf("got %+v", got)
	}
	file := tempFile(t, ".mcp.json", fmt.Appendf(nil, `{"mcpServers":{"files":{"command":"npx","args":["-y","%s@%s","/srv"]}}}`, filesystem, version))
	device("bare").run(t, exitOK, "audit", "--submit", file)
	admin.awaitInventory(t, "codex "+release+" running guarded=true", "claude-code "+release+" configured guarded=false")
	admin.run(t, exitOK, "show", server.ID).wantText(t, "2 devices of 2 people")

	id := admin.revoke(t, release).ID
	registrytest.Eventually(t, "the guard reports its cut", func() bool {
		return runJSON[v1.Exposure](t, admin, exitOK, "inventory", "--revocation", id).Counts[v1.OutcomeCutOff] == 1
	})
	var got []string
	for _, d := range runJSON[v1.Exposure](t, admin, exitOK, "inventory", "--revocation", id).Devices {
		got = append(got, fmt.Sprint(d.DeviceName(), " ", d.Person, " ", d.Outcome, " ", d.Ran))
	}
	if want := []string{"bare bare-user unguarded false", "runs runs-user cut_off true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	admin.run(t, exitOK, "orgs", "create", "other")
	outsider := admin.with("CARDED_ORG=other")
	outsider.awaitInventory(t)
	outsider.run(t, exitOK, "inventory", "--revocation", id).wantText(t, "No device of other")
}

func TestTheInventoryHearsOfBriefGuardsAndOfOutages(t *testing.T) {
	t.Parallel()
	in := serve(t)
	const address = "http://127.0.0.1:1/mcp"
	device := in.with("HOME="+t.TempDir(), "XDG_CACHE_HOME=")
	device.with("CARDED_HOST=brief").run(t, exitOK, "guard", address+"?key=secret")
	in.awaitInventory(t, "brief "+address+" refused guarded=true")
	in.run(t, exitOK, "queue").wantText(t, "(unverified)")

	listen := strings.TrimPrefix(in.URL, "http://")
	in.Stop()
	device.with("CARDED_HOST=offline").run(t, exitOK, "guard", address)
	in.flags = append(in.flags, "--listen", listen)
	in.start(t)
	device.with("CARDED_HOST=brief").run(t, exitOK, "guard", address)
	in.awaitInventory(t, "brief "+address+" refused guarded=true", "offline "+address+" refused guarded=true")
}

func TestAnEntryThatIsWrappedOrGoneStopsCountingAsUnguarded(t *testing.T) {
	t.Parallel()
	in := serve(t)
	device := in.with("HOME="+t.TempDir(), "XDG_CACHE_HOME=")
	file := tempFile(t, ".mcp.json", []byte(`{"mcpServers":{"files":{"command":"npx","args":["-y","files@1.0.0"]}}}`))
	const entry = "claude-code pkg:npm/files@1.0.0 "
	device.run(t, exitNo, "audit", "--submit", file)
	in.awaitInventory(t, entry+"configured guarded=false")

	device.run(t, exitOK, "wrap", file)
	device.run(t, exitNo, "audit", "--submit", file)
	in.awaitInventory(t, entry+"removed guarded=false", entry+"configured guarded=true")
	in.run(t, exitOK, "inventory", "--unguarded").wantText(t, "No sighting matches")

	noError(t, os.Remove(file))
	empty := filepath.Join(t.TempDir(), ".mcp.json")
	noError(t, os.WriteFile(empty, []byte(`{"mcpServers":{}}`), 0o600))
	device.run(t, exitOK, "audit", "--submit", empty)
	in.awaitInventory(t, entry+"removed guarded=false", entry+"removed guarded=true")
}

func TestAnAuditPassesOnWhatAGuardCouldNotTell(t *testing.T) {
	t.Parallel()
	in := serve(t)
	const address = "http://127.0.0.1:1/mcp"
	device := in.with("HOME="+t.TempDir(), "XDG_CACHE_HOME=")
	in.flags = append(in.flags, "--listen", strings.TrimPrefix(in.URL, "http://"))
	in.Stop()
	device.with("CARDED_HOST=offline").run(t, exitOK, "guard", address)
	in.start(t)
	device.run(t, exitOK, "audit", "--submit", tempFile(t, ".mcp.json", []byte(`{}`)))
	in.awaitInventory(t, "offline "+address+" refused guarded=true")
}
