package remote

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

// Session is what `carded login` keeps for one registry.
type Session struct {
	URL       string    `json:"url"`
	TokenID   string    `json:"token_id"`
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// A SessionFile is the path of one registry's session. With a file for each,
// commands that run at once cannot undo each other's writes.
type SessionFile string

// SessionFileFor returns where the session with a registry is kept.
func SessionFileFor(registryURL string) (SessionFile, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no place to keep a session: %w", err)
	}
	digest := sha256.Sum256([]byte(CanonicalURL(registryURL)))
	return SessionFile(filepath.Join(dir, "carded", "sessions", fmt.Sprintf("%x.json", digest[:16]))), nil
}

// CanonicalURL joins only spellings that must reach the same registry, so
// a token goes to no other scheme, host, port or path than it came from.
func CanonicalURL(text string) string {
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

// Load returns the zero session if there is none.
func (f SessionFile) Load() (session Session, err error) {
	text, err := textfile.Read(string(f), maxSessionFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return session, nil
	} else if err != nil {
		return session, err
	}
	if json.Unmarshal(text, &session) != nil { // the error could quote the token
		return Session{}, fmt.Errorf("%s is damaged: delete it, or run `carded login`", f)
	}
	return session, nil
}

// Save writes the session so that only the user can read it.
func (f SessionFile) Save(session Session) error {
	encoded, err := json.Marshal(session)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	return textfile.Write(string(f), encoded, 0o600)
}

// AfterApply is called by kong, and fills in the saved session if no token was given.
// It passes over an expired one, which would spoil a request that needs none.
func (f *Flags) AfterApply() error {
	file, homeless := SessionFileFor(f.URL)
	if f.Token != "" || homeless != nil {
		return nil //nolint:nilerr // a user without a home has saved nothing
	}
	session, err := file.Load()
	if time.Now().Before(session.ExpiresAt) {
		f.Token = session.Token
	}
	return err
}
