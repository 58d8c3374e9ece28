package remote

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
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

// Load returns the zero session if there is none.
func (f SessionFile) Load() (Session, error) {
	return loadPrivate[Session](string(f), "delete it, or run `carded login`")
}

// Save writes the session so that only the user can read it.
func (f SessionFile) Save(session Session) error { return savePrivate(string(f), session) }
