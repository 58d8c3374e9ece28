package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

// laptop returns a command line with a home of its own, and no variable of carded's.
func laptop(t *testing.T) (c cli, deviceFile string) {
	c, home := newCLI(t), t.TempDir()
	c.Env = []string{"HOME=" + home, "PATH=" + t.TempDir()}
	return c, filepath.Join(home, ".config", "carded", "device.json")
}

func TestEnrollWithAKey(t *testing.T) {
	t.Parallel()
	in := serve(t)
	key := decode[v1.NewEnrollment](t, in.run(t, exitOK, "enrollments", "create", "laptops", "--uses", "1", "--json").Stdout).Key
	c, file := laptop(t)
	device := runJSON[v1.Enrolled](t, c.with("CARDED_URL="+in.URL, "XDG_CONFIG_HOME="+t.TempDir()), exitOK, "enroll", key)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the device's file: %v, %v", info, err)
	}
	if who := runJSON[v1.Caller](t, c, exitOK, "whoami"); who.TokenID != device.ID || who.Role != v1.Host {
		t.Errorf("%+v is not the device %s", who, device.ID)
	}
	c.run(t, exitNo, "check", "https://mcp.example/")
}

func TestARevokedDeviceDoesNotReturnByItsLoginScript(t *testing.T) {
	t.Parallel()
	in := serve(t)
	newKey := func() string { return in.run(t, exitOK, "enrollments", "create", "laptops").Stdout }
	c, file := laptop(t)
	script := c.with("CARDED_URL="+in.URL, "CARDED_ENROLL_KEY="+newKey())
	device := runJSON[v1.Enrolled](t, script, exitOK, "enroll")
	script.run(t, exitOK, "enroll").wantText(t, "Already enrolled", device.ID)
	in.run(t, exitOK, "enrollments").wantText(t, "1 of 100")

	in.run(t, exitOK, "devices", "revoke", device.ID)
	c.run(t, exitError, "whoami").wantText(t, "refuses this device")
	script.run(t, exitError, "enroll", newKey()).wantText(t, "revoked this device")
	noError(t, os.Remove(file))
	script.run(t, exitError, "enroll").wantText(t, "revoked this device")
	script.run(t, exitOK, "enroll", "--again", newKey()).wantText(t, "Enrolled as")
}

func TestARevokedDevicesGuardCutsItsServer(t *testing.T) {
	t.Parallel()
	command := []string{"node", filepath.Join(need.NodeModules(t), "@modelcontextprotocol/server-everything/dist/index.js"), "stdio"}
	in := serve(t)
	in.addAndApproveCommand(t, command)
	c, _ := laptop(t)
	c = c.with("PATH=" + os.Getenv("PATH"))
	device := runJSON[v1.Enrolled](t, c.with("CARDED_URL="+in.URL), exitOK, "enroll", in.run(t, exitOK, "enrollments", "create", "laptops").Stdout)
	const echo = `{"call":"echo","arguments":{"message":"hello"}}`
	host := startGuardedHost(t, c, append([]string{"--"}, command...)...)
	host.want(t, echo, "Echo: hello")

	in.run(t, exitOK, "devices", "revoke", device.ID)
	registrytest.Eventually(t, "the guard refuses", func() bool {
		answer := host.order(t, echo)
		return strings.Contains(answer.Text+answer.Error, "refuses the token")
	})
	c.run(t, exitOK, append([]string{"guard", "--"}, command...)...).wantText(t, "enroll --again")
}
