package local

import (
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

var (
	// homeVariables move what is otherwise kept in the user's home.
	homeVariables = []string{"XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_CACHE_HOME", "XDG_DATA_HOME"}
	// connectionVariables choose the way that carded's own requests take, and whom they believe.
	connectionVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}
)

// AccountHome returns the user's home as the system records it, which no variable moves.
// It is empty for a user whom the system does not list.
func AccountHome() string {
	account, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if onWindows {
		account, err = user.Current()
	}
	if err != nil || !filepath.IsAbs(account.HomeDir) {
		return ""
	}
	return account.HomeDir
}

// CacheDir is where a guard keeps what it fetched, or empty if there is no place. If the settings name
// a registry it is in [AccountHome], so that an entry cannot bring lists from before a revocation.
func (s Settings) CacheDir() string {
	if !s.FixesRegistry() {
		dir, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		return filepath.Join(dir, "carded")
	}
	home := AccountHome()
	switch {
	case home == "":
		return ""
	case onWindows:
		return filepath.Join(home, "AppData", "Local", "carded")
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Caches", "carded")
	}
	return filepath.Join(home, ".cache", "carded")
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(named string) bool { return strings.EqualFold(named, name) })
}

// Drops reports whether a guard keeps a variable from a server whose approval names those allowed.
func (s Settings) Drops(name string, allowed []string) bool {
	return launch.Droppable(name) && !hasName(allowed, name) && !hasName(s.KeepEnv, name) && !s.Sets(name)
}

// Sets reports whether the settings decide a server's variable, so that an entry's value has no effect.
func (s Settings) Sets(name string) bool {
	_, setsHome := s.SetEnv["HOME"]
	return hasName(slices.Collect(maps.Keys(s.SetEnv)), name) || setsHome && hasName(homeVariables, name)
}

// Shields reports whether the guard's own connections take no notice of an entry's variable.
func (s Settings) Shields(name string) bool {
	return hasName(connectionVariables, name) && (s.Sets(name) || s.FixesRegistry() && !hasName(s.KeepEnv, name))
}

// Environ returns an environment of NAME=value pairs as the settings leave it for a server.
func (s Settings) Environ(environ []string) []string {
	environ = slices.DeleteFunc(slices.Clone(environ), func(pair string) bool { return s.Sets(nameOf(pair)) })
	for _, name := range slices.Sorted(maps.Keys(s.SetEnv)) {
		environ = append(environ, name+"="+s.valueOf(name))
	}
	return environ
}

// valueOf takes a ~ at the start of a path for the user's home.
func (s Settings) valueOf(name string) string {
	paths := strings.Split(s.SetEnv[name], string(os.PathListSeparator))
	for i, path := range paths {
		if startsAtHome(path) {
			paths[i] = AccountHome() + path[1:]
		}
	}
	return strings.Join(paths, string(os.PathListSeparator))
}

func startsAtHome(path string) bool {
	return path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
}

func (s Settings) checkSetEnv() error {
	for name, value := range s.SetEnv {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+value, "\x00") {
			return fmt.Errorf("set_env: %q cannot be set", name)
		}
		if slices.ContainsFunc(filepath.SplitList(value), startsAtHome) && AccountHome() == "" {
			return errors.New("set_env has a ~, and the system records no home for this user")
		}
	}
	return nil
}

// Shield has this process connect as the settings say, and returns the variables that it
// therefore ignores. It must come before the first connection: Go reads the proxy and the trusted
// roots from the environment once, and here that happens with the settings' values in place.
// Servers still get the variables.
func (s Settings) Shield() (ignored []string) {
	changed := false
	for _, name := range connectionVariables {
		given, fixed := os.Getenv(name), s.valueOf(name)
		if !s.Shields(name) || given == fixed {
			continue
		}
		if changed = true; given != "" {
			ignored = append(ignored, name)
			defer os.Setenv(name, given)
		} else {
			defer os.Unsetenv(name)
		}
		_ = os.Setenv(name, fixed) // checkSetEnv has passed it, and Go takes an empty one as unset
	}
	if changed {
		_, _ = http.ProxyFromEnvironment(&http.Request{URL: &url.URL{}})
		_, _ = x509.SystemCertPool() // a failure shows at the first connection
	}
	return ignored
}
