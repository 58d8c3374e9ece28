package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/textfile"
)

const maxTokenFileBytes = 64 << 10

// session is a server's token, with the client that can refresh it.
type session struct {
	Client *oauth2.Config `json:"client"`
	Token  *oauth2.Token  `json:"token"`
}

// fileFormat reads the oauth2 package's struct tags as they were meant.
var fileFormat = jsonv1.DefaultOptionsV1()

// tokenStore is an [oauth2.TokenSource] for one server, kept in a file that only
// the user can read.
type tokenStore struct {
	path string // empty: nothing is kept
	log  *slog.Logger

	mu      sync.Mutex
	session session
}

func openTokenStore(server card.Address, config Config) *tokenStore {
	t := &tokenStore{log: cmp.Or(config.Logger, slog.New(slog.DiscardHandler))}
	if config.CacheDir != "" {
		digest := sha256.Sum256([]byte(server.String() + " " + config.ClientID))
		t.path = filepath.Join(config.CacheDir, "oauth", fmt.Sprintf("%x.json", digest[:16]))
	}
	t.load()
	return t
}

var errNotSignedIn = errors.New("not signed in")

func (t *tokenStore) Token() (*oauth2.Token, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.session.Token == nil {
		return nil, errNotSignedIn
	}
	if !t.session.Token.Valid() {
		t.load() // another guard may have spent the refresh token
	}
	if t.session.Token.Valid() {
		return t.session.Token, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), issuerPatience)
	defer cancel()
	token, err := t.session.Client.TokenSource(ctx, t.session.Token).Token()
	if err != nil {
		return nil, err
	}
	t.session.Token = token
	t.save()
	return token, nil
}

func (t *tokenStore) set(session session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.session = session
	t.save()
}

func (t *tokenStore) scopes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.session.Client == nil {
		return nil
	}
	return t.session.Client.Scopes
}

// load passes over a file that is missing or damaged, which only costs a sign-in.
func (t *tokenStore) load() {
	var saved session
	text, err := textfile.Read(t.path, maxTokenFileBytes)
	if err == nil && json.Unmarshal(text, &saved, fileFormat) == nil && saved.Client != nil && saved.Token != nil {
		t.session = saved
	}
}

func (t *tokenStore) save() {
	if t.path == "" {
		return
	}
	text, err := json.Marshal(t.session, fileFormat)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(t.path), 0o700)
	}
	if err == nil {
		err = textfile.Write(t.path, text, 0o600)
	}
	if err != nil {
		t.log.Warn("cannot keep the server's token, so the next start will sign in again", "error", err)
	}
}
