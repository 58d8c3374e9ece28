package host

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/textfile"
)

// cache is the file in which mirrors of one registry keep their lists. Several
// processes may share it: each write replaces it whole.
type cache struct {
	path       string // empty: nothing is kept
	configured []string
}

func newCache(config Config) cache {
	if config.CacheDir == "" {
		return cache{configured: config.Keys}
	}
	// Without an organisation's name, the token stands for it.
	audience := "org " + config.Org
	if config.Org == "" {
		audience = "token " + config.Token
	}
	name := sha256.Sum256([]byte("lists " + strings.TrimRight(config.URL, "/") + " " + audience))
	return cache{filepath.Join(config.CacheDir, fmt.Sprintf("lists-%x.json", name[:16])), config.Keys}
}

// load returns the cached lists, or empty ones with the reason why there are none.
func (c cache) load(org string) (*lists, error) {
	empty := &lists{Org: org, Pins: c.configured, Configured: c.configured}
	if c.path == "" {
		return empty, nil
	}
	text, err := textfile.Read(c.path, apiclient.MaxResponseBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return empty, nil
	}
	var cached lists
	if err == nil {
		err = json.Unmarshal(text, &cached)
	}
	if err == nil && !slices.Equal(cached.Configured, c.configured) && len(c.configured) > 0 {
		cached.Pins, cached.Configured = c.configured, c.configured // the host has been given other keys
	}
	if err == nil {
		err = cached.restore()
	}
	if err != nil || org != "" && cached.Org != org {
		return empty, errors.Join(fmt.Errorf("%s is not used", c.path), err)
	}
	cached.compile()
	return &cached, nil
}

// save leaves the file alone if another process has put newer lists there.
func (c cache) save(l *lists) error {
	if c.path == "" || l.catalog == nil {
		return nil
	}
	var stored struct {
		Allowlist   signedList `json:"allowlist"`
		Revocations signedList `json:"revocations"`
	}
	if text, err := os.ReadFile(c.path); err == nil && json.Unmarshal(text, &stored) == nil &&
		stored.Allowlist.Sequence > l.Allowlist.Sequence && stored.Revocations.Sequence >= l.Revocations.Sequence {
		if newer, err := c.load(l.Org); err == nil && newer.catalog != nil {
			return nil
		}
	}
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	return textfile.Write(c.path, text, 0o600)
}
