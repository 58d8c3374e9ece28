package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
	"github.com/carded-mcp/carded/internal/textfile"
)

const (
	maxFileBytes = 256 << 10
	// lockPatience is longer than another guard takes to refresh.
	lockPatience = 3 * time.Minute
	lockInterval = 20 * time.Millisecond
)

// record is all that is kept for one server and client.
type record struct {
	Grant oauthclient.Grant `json:"grant,omitzero"`
	// SecretIssuer is the issuer to which the client's secret is bound.
	SecretIssuer string `json:"secret_issuer,omitempty"`
	// SecretEndpoint takes its place where the first release used the secret, and kept only this.
	SecretEndpoint string `json:"secret_endpoint,omitempty"`
}

// file is a record on disk. It alone says where the grant is, so an old entry in
// the keyring never hides a newer grant, and with no file the keyring is not asked.
type file struct {
	Record record `json:",inline"`
	// KeyringParts is the number of keyring entries that hold the grant, if the file does not.
	KeyringParts int `json:"keyring_parts,omitzero"`
	// Revision differs at each write, which tells other guards to read the keyring again.
	Revision string `json:"revision,omitempty"`
}

// store keeps a record that several guards share. It is not safe for concurrent use.
type store struct {
	record
	path, lockPath string // empty: nothing is kept
	keyring        *keyringEntry
	log            *slog.Logger

	// text is the file as it was last read or written, and parts its KeyringParts.
	text  []byte
	parts int
}

func newStore(server card.Address, config Config) *store {
	s := &store{log: config.Logger}
	if config.CacheDir == "" {
		return s
	}
	digest := sha256.Sum256([]byte(server.String() + " " + cmp.Or(config.ClientID, config.ClientMetadataURL)))
	s.path = filepath.Join(config.CacheDir, "oauth", fmt.Sprintf("%x.json", digest[:16]))
	s.lockPath = filepath.Join(config.CacheDir, "oauth-locks", fmt.Sprintf("%x", digest[:16]))
	if !config.NoKeyring {
		s.keyring = newKeyringEntry(server, s.path)
	}
	return s
}

func (s *store) exists() bool {
	_, err := os.Stat(s.path)
	return err == nil
}

// update runs change on the newest record while no other guard can, and keeps the
// result even if change fails. That is why no refresh token is spent twice.
func (s *store) update(ctx context.Context, change func(*record) error) error {
	if s.path == "" {
		return change(&s.record)
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	s.load()
	before := s.record
	err = change(&s.record)
	grantChanged := !reflect.DeepEqual(before.Grant, s.Grant)
	if movable := s.parts == 0 && s.Grant.AccessToken != "" && s.keyring.usable(); movable || !reflect.DeepEqual(before, s.record) {
		s.save(movable || grantChanged)
	}
	return err
}

// lock fails only if another guard keeps the lock. Where none can be made at all, as
// in a read-only folder, a sign-in must still work.
func (s *store) lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(s.lockPath)
	if err = os.MkdirAll(filepath.Dir(s.lockPath), 0o700); err == nil {
		_, err = lock.TryLockContext(ctx, lockInterval)
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return nil, fmt.Errorf("cannot wait for another guard that is using this server's token: %w", err)
	}
	return func() { lock.Close() }, nil
}

// load passes over a file that is missing or damaged, which only costs a sign-in.
func (s *store) load() {
	text, err := textfile.Read(s.path, maxFileBytes)
	var saved file
	if err != nil || bytes.Equal(text, s.text) || json.Unmarshal(text, &saved) != nil {
		return
	}
	s.text, s.parts, s.record = text, saved.KeyringParts, saved.Record
	if released, found := readReleased(text); found {
		s.record = released
	}
	if s.parts == 0 {
		return
	}
	if s.Grant, err = s.keyring.read(s.parts); err != nil {
		s.log.Warn("cannot read the server's token from the keyring, so it takes a new sign-in", "error", err)
	}
}

// save writes the file and, if moveGrant is set, puts the grant in the keyring or else in the file.
func (s *store) save(moveGrant bool) {
	saved := file{s.record, s.parts, rand.Text()}
	if moveGrant {
		saved.KeyringParts = s.writeToKeyring()
	}
	if saved.KeyringParts > 0 {
		saved.Record.Grant = oauthclient.Grant{}
	}
	text, err := json.Marshal(saved)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(s.path), 0o700)
	}
	if err == nil {
		err = textfile.Write(s.path, text, 0o600)
	}
	if err != nil {
		s.log.Warn("cannot keep the server's token, so the next start will sign in again", "error", err)
		return
	}
	s.keyring.remove(saved.KeyringParts, s.parts)
	s.text, s.parts = text, saved.KeyringParts
}

// writeToKeyring returns the number of entries that now hold the grant, and 0 if none do.
func (s *store) writeToKeyring() (parts int) {
	if !s.keyring.usable() {
		return 0
	}
	parts, err := s.keyring.write(s.Grant)
	if err != nil {
		s.log.Warn("cannot use the keyring, so the server's token is kept in a file", "error", err)
	}
	return parts
}
