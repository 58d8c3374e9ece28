package host

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/textfile"
)

// cache is the file in which mirrors of one registry keep their lists. Several
// processes may share it: each write replaces it whole. Nothing in it overrules
// the keys or the organisation that a host was configured with.
type cache struct {
	path   string // empty: nothing is kept
	config Config
	// written is the hash of what this process last wrote.
	written [sha256.Size]byte
}

// cacheFile is the content of a cache.
type cacheFile struct {
	Lists record `json:"lists"`
	// Seal ties the organisation to the token, for a host that is told only that.
	Seal []byte `json:"seal"`
}

func newCache(config Config) *cache {
	if config.CacheDir == "" {
		return &cache{config: config}
	}
	// Without an organisation's name, the token stands for it.
	audience := "org " + config.Org
	if config.Org == "" {
		audience = "token " + config.Token
	}
	name := sha256.Sum256([]byte("lists " + strings.TrimRight(config.URL, "/") + " " + audience))
	return &cache{path: filepath.Join(config.CacheDir, fmt.Sprintf("lists-%x.json", name[:16])), config: config}
}

func (c *cache) seal(org string) []byte {
	mac := hmac.New(sha256.New, []byte(c.config.Token))
	mac.Write([]byte("carded lists of " + org))
	return mac.Sum(nil)
}

// load returns as much of the cache as verifies, and why the rest does not.
func (c *cache) load() (lists, error) {
	l := lists{record: record{Org: c.config.Org, Pins: c.config.Keys}}
	stored, found, err := c.readNews()
	if !found {
		return l, err
	}
	if len(l.Pins) == 0 {
		l.Pins = stored.Lists.Pins
	}
	if l.Org == "" && hmac.Equal(stored.Seal, c.seal(stored.Lists.Org)) {
		l.Org = stored.Lists.Org
	}
	err = l.absorb(stored.Lists)
	return l, err
}

// readNews finds nothing unless the file was written by another process.
func (c *cache) readNews() (stored cacheFile, found bool, err error) {
	if c.path == "" {
		return stored, false, nil
	}
	text, err := textfile.Read(c.path, apiclient.MaxResponseBytes)
	if errors.Is(err, fs.ErrNotExist) || err == nil && sha256.Sum256(text) == c.written {
		return stored, false, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	return stored, err == nil, err
}

// save keeps the newer lists and the revocations that another process has stored.
func (c *cache) save(l lists) error {
	if c.path == "" || !l.complete() {
		return nil
	}
	if stored, found, _ := c.readNews(); found {
		_ = l.absorb(stored.Lists) // what is refused is overwritten
	}
	text, err := json.Marshal(cacheFile{l.record, c.seal(l.Org)})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	c.written = sha256.Sum256(text)
	return textfile.Write(c.path, text, 0o600)
}
