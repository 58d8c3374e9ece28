package hosts

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// patience bounds each command. It only keeps a hang from costing the whole run.
const patience = 2 * time.Minute

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is a laptop whose one user is its administrator.
type machine struct {
	home, project, bin string
	env                []string
}

// newMachine must run under [need.OwnMachine], since it writes to /etc.
func newMachine(t *testing.T, modules string) *machine {
	m := &machine{home: t.TempDir(), project: t.TempDir(), bin: t.TempDir()}
	m.env = []string{"HOME=" + m.home, "PATH=" + m.bin + ":/usr/bin:/bin", "GEMINI_CLI_NO_RELAUNCH=true"} // which halves its start
	_, err := binary.Build(t.Context(), "cmd/carded", m.bin)
	noError(t, err)
	noError(t, os.Symlink(need.Program(t, "modern-node"), filepath.Join(m.bin, "node")))
	for _, h := range realHosts {
		found, _ := filepath.Glob(filepath.Join(modules, h.installedAt)) // the pattern is ours
		if len(found) == 0 {
			need.Missing(t, "%s is not in %s", h.program, modules)
		}
		noError(t, os.Symlink(found[0], filepath.Join(m.bin, h.program)))
	}

	// Under the machine's settings a guard takes its home from the list of accounts.
	accounts, err := os.ReadFile("/etc/passwd")
	noError(t, err)
	noError(t, textfile.Write("/etc/passwd", fmt.Appendf(nil, "root:x:0:0::%s:/bin/sh\n%s", m.home, accounts), 0o644))
	m.write(t, filepath.Join(m.home, ".claude.json"), fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, m.project))
	return m
}

func (m *machine) write(t *testing.T, path, text string) {
	t.Helper()
	noError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	noError(t, os.WriteFile(path, []byte(text), 0o644))
}

// command returns one of the machine's programs, run as root, with further variables.
func (m *machine) command(t *testing.T, env []string, argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	argv = slices.Concat([]string{filepath.Join(m.bin, argv[0])}, argv[1:])
	if os.Geteuid() != 0 {
		argv = slices.Concat([]string{"unshare", "--map-root-user"}, argv)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = m.project, slices.Concat(m.env, env), time.Second
	return cmd
}

// run returns what a command printed, and ends the test if it fails.
func (m *machine) run(t *testing.T, env []string, argv ...string) string {
	t.Helper()
	output, err := m.command(t, env, argv...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(argv, " "), err, output)
	}
	return string(output)
}

func (m *machine) carded(t *testing.T, args ...string) {
	t.Helper()
	m.run(t, nil, append([]string{"carded"}, args...)...)
}

// runRecipe runs one of the fleet's scripts with this machine's carded, and with no home but its own.
func (m *machine) runRecipe(t *testing.T, name string) {
	t.Helper()
	script, err := os.ReadFile("../../deploy/fleet/" + name)
	noError(t, err)
	here := strings.NewReplacer("/usr/local/bin", m.bin, "homes=/home", "homes="+t.TempDir())
	noError(t, os.WriteFile(filepath.Join(m.bin, name), []byte(here.Replace(string(script))), 0o755))
	m.run(t, nil, name)
}
