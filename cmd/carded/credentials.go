package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/textfile"
)

// savedSession is what `carded login` keeps for one registry.
type savedSession struct {
	URL       string    `json:"url"`
	TokenID   string    `json:"token_id"`
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// A sessionFile is the path of one registry's session. With a file for each,
// commands that run at once cannot undo each other's writes.
type sessionFile string

func sessionFileFor(registryURL string) (sessionFile, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no place to keep a session: %w", err)
	}
	digest := sha256.Sum256([]byte(canonicalRegistryURL(registryURL)))
	return sessionFile(filepath.Join(dir, "carded", "sessions", fmt.Sprintf("%x.json", digest[:16]))), nil
}

// canonicalRegistryURL joins only spellings that must reach the same registry, so
// a token goes to no other scheme, host, port or path than it came from.
func canonicalRegistryURL(text string) string {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	u, err := url.Parse(text)
	if err != nil {
		return text
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	u.User, u.Host = nil, strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	return u.String()
}

const maxSessionFileBytes = 64 << 10

// load returns the zero session if there is none.
func (f sessionFile) load() (session savedSession, err error) {
	text, err := textfile.Read(string(f), maxSessionFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return session, nil
	} else if err != nil {
		return session, err
	}
	if json.Unmarshal(text, &session) != nil { // the error could quote the token
		return savedSession{}, fmt.Errorf("%s is damaged: delete it, or run `carded login`", f)
	}
	return session, nil
}

func (f sessionFile) save(session savedSession) error {
	encoded, err := json.Marshal(session)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	return textfile.Write(string(f), encoded, 0o600)
}

// AfterApply, which kong calls, fills in the saved session if no token was given.
// It passes over an expired one, which would spoil a request that needs none.
func (f *clientFlags) AfterApply() error {
	file, homeless := sessionFileFor(f.URL)
	if f.Token != "" || homeless != nil {
		return nil //nolint:nilerr // a user without a home has saved nothing
	}
	session, err := file.load()
	if time.Now().Before(session.ExpiresAt) {
		f.Token = session.Token
	}
	return err
}
