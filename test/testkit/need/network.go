package need

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"
)

// isolated is set for a test that runs in a network namespace of its own.
const isolated = "CARDED_TEST_ISOLATED"

// OwnNetwork runs body where loopback is the only interface, for a server that
// cannot be kept from listening on all of them. It starts the test again in a new
// network namespace, so t must be a top-level test.
func OwnNetwork(t *testing.T, body func(*testing.T)) {
	t.Helper()
	isolate(t, nil, body)
}

// OwnMachine is [OwnNetwork] for a test that also writes to /etc. What it writes there
// stays in memory, and no other process sees it.
func OwnMachine(t *testing.T, body func(*testing.T)) {
	t.Helper()
	const overlay = `mount -t tmpfs tmpfs "$0" && mkdir -m 755 "$0/upper" "$0/work" &&
		mount -t overlay overlay -o "lowerdir=/etc,upperdir=$0/upper,workdir=$0/work" /etc && exec "$@"`
	isolate(t, []string{"unshare", "--mount", "--propagation", "private", "sh", "-c", overlay, t.TempDir()}, body)
}

// isolate starts the test again in a new network namespace, through the prefix's command.
func isolate(t *testing.T, prefix []string, body func(*testing.T)) {
	t.Helper()
	if os.Getenv(isolated) != "" {
		body(t)
		return
	}
	if output, err := inNewNetwork(t, slices.Concat(prefix, []string{"true"})...).CombinedOutput(); err != nil {
		Missing(t, "cannot make the namespaces: %v %s", err, output)
	}
	argv := []string{os.Args[0], "-test.run=^" + t.Name() + "$", "-test.v"}
	if deadline, ok := t.Deadline(); ok {
		argv = append(argv, "-test.timeout="+time.Until(deadline).String())
	}
	output, err := inNewNetwork(t, slices.Concat(prefix, argv)...).CombinedOutput()
	if err != nil {
		t.Fatalf("in a network namespace: %v\n%s", err, output)
	}
	if !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")) {
		Missing(t, "it did not run in the network namespace:\n%s", output)
	}
}

// inNewNetwork returns a command that keeps our user's id, since PostgreSQL
// refuses a root that has no other account to change to.
func inNewNetwork(t *testing.T, argv ...string) *exec.Cmd {
	flags := []string{"--net"}
	if os.Geteuid() != 0 {
		flags = append(flags, "--map-current-user", "--keep-caps")
	}
	shell := []string{"sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"`, "sh"}
	cmd := exec.CommandContext(t.Context(), "unshare", slices.Concat(flags, shell, argv)...)
	cmd.Env = append(os.Environ(), isolated+"=1")
	return cmd
}
