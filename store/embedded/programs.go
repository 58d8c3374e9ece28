//go:build linux || darwin

package embedded

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// minMajor is the oldest PostgreSQL that we create a cluster with.
const minMajor = 13

// systemDirs are where packages put the programs without adding them to PATH.
var systemDirs = []string{
	"/usr/lib/postgresql/*/bin",         // Debian, Ubuntu
	"/usr/pgsql-*/bin",                  // RHEL, Fedora
	"/usr/libexec/postgresql*",          // Alpine
	"/usr/lib/postgresql*/bin",          // SUSE
	"/usr/local/pgsql/bin",              // built from source
	"/opt/homebrew/opt/postgresql*/bin", // Homebrew
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

// homeInstallDir is where, below the home directory, scripts/install-postgres
// puts the programs for a user who is not root.
const homeInstallDir = ".local/opt/carded-postgres/bin"

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// programs is an installation of postgres and initdb.
type programs struct {
	dir   string
	major int
}

// FindPrograms returns the folder of the programs with which [Start] would
// create a cluster: $CARDED_POSTGRES_BIN if set, or else the newest among those
// on PATH and in the places that package managers use.
func FindPrograms(ctx context.Context) (string, error) {
	a, err := defaultAccount()
	if err != nil {
		return "", err
	}
	p, err := findPrograms(ctx, a, noVersion)
	return p.dir, err
}

// findPrograms returns programs that a can run: those of the given major
// version, or the newest for noVersion.
func findPrograms(ctx context.Context, a account, major int) (programs, error) {
	var best programs
	var seen strings.Builder
	for _, dir := range candidateDirs() {
		found, err := majorVersion(ctx, a, dir)
		if ctx.Err() != nil {
			return programs{}, context.Cause(ctx)
		}
		if err != nil {
			fmt.Fprintf(&seen, "\n\t%s is unusable: %v", dir, err)
			continue
		}
		fmt.Fprintf(&seen, "\n\t%s has version %d", dir, found)
		suitable := found == major || major == noVersion && found >= minMajor
		if suitable && found > best.major {
			best = programs{dir: dir, major: found}
		}
	}
	switch {
	case best.dir != "":
		return best, nil
	case major == noVersion:
		return programs{}, fmt.Errorf("found no PostgreSQL %d or later; install it (make postgres), point %s at its programs, or use --database-url%s",
			minMajor, BinEnv, &seen)
	default:
		return programs{}, fmt.Errorf("the data needs PostgreSQL %d and is untouched; install that version, point %s at its programs, or convert the data with pg_upgrade%s",
			major, BinEnv, &seen)
	}
}

// candidateDirs lists the folders that are worth trying, each once.
func candidateDirs() []string {
	if dir := os.Getenv(BinEnv); dir != "" {
		if abs, err := filepath.Abs(dir); err == nil {
			dir = abs
		}
		return []string{dir}
	}

	places := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range systemDirs {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		places = append(places, matches...)
	}
	places = append(places,
		filepath.Join(os.Getenv("CONDA_PREFIX"), "bin"),
		filepath.Join(os.Getenv("HOME"), homeInstallDir))

	var dirs []string
	for _, place := range places {
		// A relative place would run whatever the working directory holds.
		if !filepath.IsAbs(place) {
			continue
		}
		path, err := filepath.EvalSymlinks(filepath.Join(place, "postgres"))
		if dir := filepath.Dir(path); err == nil && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// majorVersion asks the server in dir for its version. Asking as a also weeds
// out an installation that only root can reach.
func majorVersion(ctx context.Context, a account, dir string) (int, error) {
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return 0, err
	}
	out, err := a.command(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		if a.other != nil {
			return 0, fmt.Errorf("as user %d: %w", a.other.Uid, err)
		}
		return 0, err
	}
	match := versionPattern.FindSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("it gives its version as %.80q", out)
	}
	return strconv.Atoi(string(match[1]))
}
