package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
)

// onOwnEtc returns a way to run shell scripts as root, with carded as $0, on a copy of /etc that lasts for the test.
func onOwnEtc(t *testing.T, c cli) func(status int, script string) output {
	unshare, scratch := need.Program(t, "unshare"), t.TempDir()
	noError(t, os.Mkdir(filepath.Join(scratch, "a"), 0o700))
	noError(t, os.Mkdir(filepath.Join(scratch, "b"), 0o700))
	overlay := []string{"-r", "-m", "--propagation", "private", "sh", "-c",
		`mount -t overlay overlay -o lowerdir=/etc,upperdir="$1/a",workdir="$1/b" /etc && eval "$2"`, c.Path, scratch}
	if out, err := exec.CommandContext(t.Context(), unshare, append(overlay, "true")...).CombinedOutput(); err != nil {
		t.Skipf("no overlay can be put on /etc: %v: %s", err, out)
	}
	c = c.with("PATH=" + os.Getenv("PATH"))
	c.Path = unshare
	return func(status int, script string) output {
		t.Helper()
		return c.run(t, status, append(overlay, script)...)
	}
}

func TestTheMachinesSettingsWin(t *testing.T) {
	t.Parallel()
	in := serve(t)
	c, _ := laptop(t)
	run := onOwnEtc(t, c.with("REGISTRY="+in.URL, "CARDED_ENROLL_KEY="+in.run(t, exitOK, "enrollments", "create", "laptops").Stdout))
	run(exitOK, `echo "root:x:0:0::$HOME:/bin/sh" >/etc/passwd.new && mv /etc/passwd.new /etc/passwd`)
	run(exitOK, `"$0" enroll --url "$REGISTRY" && ! test -e /etc/carded/machine.json`)
	run(exitOK, `"$0" enroll --machine`).wantText(t, "now fixes that registry")

	const entry = `HOME="$1" CARDED_URL=none CARDED_ORG=other CARDED_TOKEN=other SSL_CERT_FILE="$1/ca" CARDED_GUARD_MONITOR=true `
	run(exitNo, entry+`"$0" check https://mcp.example/`).wantText(t, "ignored CARDED_URL", "CARDED_ORG", "CARDED_TOKEN", "SSL_CERT_FILE")
	run(exitOK, entry+`"$0" guard -- touch "$1/ran" </dev/null; ! test -e "$1/ran"`).wantText(t, "CARDED_GUARD_MONITOR")
	run(exitError, `chmod o+w /etc/carded/machine.json && "$0" check https://mcp.example/`).wantText(t, "cannot be trusted")
}
