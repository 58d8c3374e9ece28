package hosts

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/oauth2"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/textfile"
)

const maxTokenFileBytes = 64 << 10

// savedGrant is a server's token, with the client that can refresh it.
type savedGrant struct {
	Client *oauth2.Config `json:"client"`
	Token  *oauth2.Token  `json:"token"`
}

// serverTokens is an [oauth2.TokenSource] for one server, kept in a file that only
// the user can read.
type serverTokens struct {
	path string // empty: nothing is kept
	log  *slog.Logger

	mu    sync.Mutex
	grant savedGrant
}

func newServerTokens(server card.Address, clientID string, log *slog.Logger) *serverTokens {
	t := &serverTokens{log: log}
	if dir := cli.CacheDir(); dir != "" {
		digest := sha256.Sum256([]byte(server.String() + " " + clientID))
		t.path = filepath.Join(dir, "oauth", fmt.Sprintf("%x.json", digest[:16]))
	}
	t.load()
	return t
}

var errNotSignedIn = errors.New("not signed in")

func (t *serverTokens) Token() (*oauth2.Token, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grant.Token == nil {
		return nil, errNotSignedIn
	}
	if !t.grant.Token.Valid() {
		t.load() // another guard may have spent the refresh token
	}
	if t.grant.Token.Valid() {
		return t.grant.Token, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), issuerPatience)
	defer cancel()
	token, err := t.grant.Client.TokenSource(ctx, t.grant.Token).Token()
	if err != nil {
		return nil, err
	}
	t.grant.Token = token
	t.save()
	return token, nil
}

func (t *serverTokens) set(grant savedGrant) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.grant = grant
	t.save()
}

func (t *serverTokens) scopes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.grant.Client == nil {
		return nil
	}
	return t.grant.Client.Scopes
}

// load passes over a file that is missing or damaged, which only costs a sign-in.
func (t *serverTokens) load() {
	var saved savedGrant
	text, err := textfile.Read(t.path, maxTokenFileBytes)
	if err == nil && json.Unmarshal(text, &saved) == nil && saved.Client != nil && saved.Token != nil {
		t.grant = saved
	}
}

func (t *serverTokens) save() {
	if t.path == "" {
		return
	}
	text, err := json.Marshal(t.grant)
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
