package sandbox

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

// installNPM has npm work out what to install, writes the recorded digest into the lock
// file that results, and has npm install that. npm then checks the bytes as it unpacks.
func installNPM(ctx context.Context, j *job) (installed, error) {
	// With a manifest, npm looks in no folder above for a project and its settings.
	if err := os.WriteFile(filepath.Join(j.packageDir(), "package.json"), []byte(`{"private":true}`), 0o600); err != nil {
		return installed{}, err
	}
	if err := j.npmResolve(ctx); err != nil {
		return installed{}, err
	}
	lockFile, entry := filepath.Join(j.packageDir(), "package-lock.json"), "node_modules/"+j.name
	lock, err := readLock(lockFile)
	if err != nil {
		return installed{}, err
	}
	program, err := j.npmProgram(lock.Packages[entry].Programs)
	if err != nil {
		return installed{}, err
	}
	release := installed{command: []string{path.Join(j.jail.layout().packageDir, "node_modules", ".bin", program)}}
	if len(j.content) == 0 {
		return release, j.npmInstall(ctx)
	}
	digest := j.content[0].Digest
	if err := lock.require(entry, digest); err != nil {
		return installed{}, err
	}
	if err := lock.write(lockFile); err != nil {
		return installed{}, err
	}
	if err := j.npmInstall(ctx); err != nil {
		return installed{}, err
	}
	// npm rewrites a lock file that it did not follow.
	followed, err := readLock(lockFile)
	if err == nil && followed.Packages[entry].Integrity != lock.Packages[entry].Integrity {
		err = ErrOtherBytes
	}
	release.checked = []string{digest}
	return release, err
}

// npmResolve writes the lock file, and leaves nothing installed. An npm that knows
// --allow-remote asks no address that a package names.
func (j *job) npmResolve(ctx context.Context) error {
	args := []string{"--allow-remote=none", "--save-prod", "--save-exact", "--", j.name + "@" + j.version()}
	err := j.npmInstall(ctx, append([]string{"--package-lock-only"}, args...)...)
	if !errors.Is(err, ErrUnsupported) {
		return err
	}
	// That way npm also refuses to open the index's own archive of a package that has a
	// shrinkwrap or bundles others. When it really installs, it knows better.
	if err := j.npmInstall(ctx, args...); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(j.packageDir(), "node_modules"))
}

// npmInstall runs `npm install` so that no code of any package can run. Options on the
// command line overrule every file of settings.
func (j *job) npmInstall(ctx context.Context, args ...string) error {
	// Some versions of npm run a git or folder dependency's prepare script in spite of
	// --ignore-scripts, and know no --allow option. They find neither a git nor a shell.
	missing := filepath.Join(j.scratch, "missing")
	options := []string{
		"install", "--ignore-scripts", "--git=" + missing, "--script-shell=" + missing, "--allow-git=none", "--allow-file=none", "--allow-directory=none",
		"--prefix=" + j.packageDir(), "--cache=" + filepath.Join(j.scratch, "cache"), "--global=false", "--location=project", "--dry-run=false",
		"--save", "--package-lock", "--lockfile-version=3", "--omit-lockfile-registry-resolved=false", "--install-strategy=hoisted", "--bin-links",
		"--json", "--loglevel=error", "--logs-max=0", "--audit=false", "--fund=false", "--update-notifier=false",
		"--fetch-retry-mintimeout=200", "--fetch-retry-maxtimeout=1000", // it would wait minutes for other bytes to change back
	}
	if index, err := url.Parse(j.NPMIndex); err == nil && j.NPMIndex != "" {
		j.indexEnviron, index.User = npmCredential(index), nil
		options = append(options, "--registry="+index.String())
		if scope, _, scoped := strings.Cut(j.name, "/"); scoped {
			options = append(options, "--"+scope+":registry="+index.String())
		}
	}
	if j.jail.isolation() == Container {
		options = append(options, "--os=linux", "--libc=glibc", "--cpu="+j.jail.layout().runtime.Machine)
	}
	if len(j.values("--legacy-peer-deps")) > 0 {
		options = append(options, "--legacy-peer-deps")
	}
	printed, err := j.runTool(ctx, "npm", append(options, args...)...)
	var answer struct {
		Error struct {
			Code    string `json:"code"`
			Summary string `json:"summary"`
		} `json:"error"`
	}
	switch {
	case err == nil, json.Unmarshal(printed, &answer) != nil, answer.Error.Summary == "":
		return err
	case answer.Error.Code == "EINTEGRITY":
		return fmt.Errorf("%w: npm says %s", ErrOtherBytes, card.Quote(answer.Error.Summary))
	case npmOutage.MatchString(answer.Error.Code):
		return lacking("the index gives no answer: npm says %s", card.Quote(answer.Error.Summary))
	case strings.HasPrefix(answer.Error.Code, "EALLOW"):
		return unsupported("a dependency is not from the index: npm says %s", card.Quote(answer.Error.Summary))
	}
	return fmt.Errorf("npm says %s", card.Quote(answer.Error.Summary))
}

// npmOutage matches npm's codes for an index that is down, busy or out of reach.
var npmOutage = regexp.MustCompile(`^E(5\d\d|429|CONNREFUSED|CONNRESET|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH|HOSTUNREACH)$`)

// npmCredential returns the variable by which npm sends a URL's credential to that index alone.
func npmCredential(index *url.URL) []string {
	if index.User == nil {
		return nil
	}
	prefix := "npm_config_//" + index.Host + strings.TrimSuffix(index.EscapedPath(), "/") + "/:"
	if password, has := index.User.Password(); has {
		return []string{prefix + "_auth=" + base64.StdEncoding.EncodeToString([]byte(index.User.Username()+":"+password))}
	}
	return []string{prefix + "_authToken=" + index.User.Username()}
}

// npmProgram chooses among a package's programs as npx does.
func (p *plan) npmProgram(files map[string]string) (string, error) {
	names := slices.Sorted(maps.Keys(files))
	wanted := p.launch.Program
	if wanted == "" {
		wanted = path.Base(p.name)
		if len(slices.Compact(slices.Sorted(maps.Values(files)))) == 1 {
			wanted = names[0]
		}
	}
	if !slices.Contains(names, wanted) || !filepath.IsLocal(wanted) {
		return "", unsupported("the package has no program %s", card.Quote(wanted))
	}
	return wanted, nil
}
