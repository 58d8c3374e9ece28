//go:build linux || darwin

package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fakePrograms returns a folder whose postgres claims the given version.
func fakePrograms(t *testing.T, version string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	script := "#!/bin/sh\necho 'postgres (PostgreSQL) " + version + "'\n"
	for _, name := range []string{"postgres", "initdb"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755))
	}
	return dir
}

func TestFindPrograms(t *testing.T) {
	ancient := fakePrograms(t, "9.6.24")
	older := fakePrograms(t, "97.2 (Debian 97.2-1)")
	newer := fakePrograms(t, "98beta1")
	t.Setenv("PATH", strings.Join([]string{ancient, older, newer}, ":"))

	for _, tt := range []struct {
		name, env string
		major     int
		want      string
		wantErr   string
	}{
		{name: "a new cluster gets the newest", want: newer},
		{name: "a cluster gets its own version", major: 97, want: older},
		{name: "its version is missing", major: 96, wantErr: older + " has version 97"},
		{name: "the variable wins", env: older, want: older},
		{name: "the variable has no fallback", env: older, major: 98, wantErr: "needs PostgreSQL 98"},
		{name: "too old", env: ancient, wantErr: "found no PostgreSQL"},
		{name: "nothing there", env: t.TempDir(), wantErr: "is unusable"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Setenv(BinEnv, tt.env)
			got, err := findPrograms(t.Context(), account{}, tt.major)
			if got.dir != tt.want || err != nil && !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("got %q, %v; want %q, %q", got.dir, err, tt.want, tt.wantErr)
			}
		})
	}
}

func TestProgramsOutOfTheServersReachAreSkipped(t *testing.T) {
	needRoot(t)
	private := fakePrograms(t, "98.0")
	must(t, os.Chmod(private, 0o700))
	t.Setenv("PATH", private+":"+os.Getenv("PATH"))

	if got, err := FindPrograms(t.Context()); got == private || err != nil {
		t.Errorf("got %q, %v; want programs that the server's user can run", got, err)
	}
}
