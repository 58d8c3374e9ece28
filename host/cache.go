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
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust"
)

// cache is the files in which mirrors of one registry keep their lists. Several
// processes may share them: each write replaces one whole. Nothing in them overrules
// the keys or the organisation that a host was configured with.
type cache struct {
	config  Config
	subject trust.SubjectKeys
	// own is the file of the mirror's subject, or with none that of the whole lists.
	own, whole, common *file

	firstSave sync.Once
}

type file struct {
	path string // empty: nothing is kept
	// written is the hash of what this process last wrote.
	written [sha256.Size]byte
}

// cacheFile is the content of a file.
type cacheFile struct {
	Lists record `json:"lists"`
	// Seal ties the organisation to the token, for a host that is told only that.
	Seal []byte `json:"seal"`
}

func newCache(config Config, subject trust.SubjectKeys) *cache {
	// Without an organisation's name, the token stands for it.
	audience := "org " + config.Org
	if config.Org == "" {
		audience = "token " + config.Token
	}
	named := func(kind, more string) *file {
		if config.CacheDir == "" {
			return &file{}
		}
		name := sha256.Sum256([]byte(kind + " " + strings.TrimRight(config.URL, "/") + " " + audience + more))
		return &file{path: filepath.Join(config.CacheDir, fmt.Sprintf("%s-%x.json", kind, name[:16]))}
	}
	c := &cache{config: config, subject: subject, whole: named("lists", ""), common: named("common", "")}
	if c.own = c.whole; subject != nil {
		c.own = named("statement", fmt.Sprint(" ", subject))
	}
	return c
}

func (c *cache) seal(org string) []byte {
	mac := hmac.New(sha256.New, []byte(c.config.Token))
	mac.Write([]byte("carded lists of " + org))
	return mac.Sum(nil)
}

// load returns as much of the cache as verifies, and why the rest does not.
func (c *cache) load() (lists, error) {
	l := lists{record: record{Org: c.config.Org, Pins: c.config.Keys}, subject: c.subject}
	stored, found, err := c.own.read()
	if found {
		c.introduce(&l, stored)
		err = l.absorb(stored.Lists)
	}
	err = errors.Join(err, c.loadShared(&l))
	return l, err
}

// introduce takes a file's pins and organisation, where there are none yet.
func (c *cache) introduce(l *lists, stored cacheFile) {
	if len(l.Pins) == 0 {
		l.Pins = stored.Lists.Pins
	}
	if l.Org == "" && hmac.Equal(stored.Seal, c.seal(stored.Lists.Org)) {
		l.Org = stored.Lists.Org
	}
}

// save keeps the newer lists and the revocations that another process has stored.
func (c *cache) save(l lists) error {
	if c.own.path == "" || !l.complete() || l.subject != nil && l.statement == nil {
		return nil
	}
	if stored, found, _ := c.own.readNews(); found {
		_ = l.absorb(stored.Lists) // what is refused is overwritten
	}
	if err := c.own.write(cacheFile{l.record, c.seal(l.Org)}); err != nil || l.subject == nil {
		return err
	}
	c.firstSave.Do(c.removeUnusedStatements)
	return c.saveCommon(l)
}

func (f *file) read() (stored cacheFile, found bool, err error) {
	return (&file{path: f.path}).readNews()
}

// readNews finds nothing unless the file was written by another process.
func (f *file) readNews() (stored cacheFile, found bool, err error) {
	if f.path == "" {
		return stored, false, nil
	}
	text, err := textfile.Read(f.path, apiclient.MaxResponseBytes)
	if errors.Is(err, fs.ErrNotExist) || err == nil && sha256.Sum256(text) == f.written {
		return stored, false, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	return stored, err == nil, err
}

func (f *file) write(content cacheFile) error {
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	f.written = sha256.Sum256(text)
	return textfile.Write(f.path, text, 0o600)
}
