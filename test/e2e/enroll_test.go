package e2e

import (
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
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
