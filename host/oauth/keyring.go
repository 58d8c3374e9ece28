package oauth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/zalando/go-keyring"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/oauthclient"
)

const (
	keyringService = "carded"
	// maxPartBytes is within what Windows (2,560 bytes) and macOS (about 3,000) take in one entry.
	maxPartBytes = 2400
	// keyringPatience leaves a moment to unlock a keyring, before a host gives up on its server.
	keyringPatience = 8 * time.Second
)

// vault is the part of a keyring that is used.
type vault struct {
	present func() bool
	get     func(service, user string) (string, error)
	set     func(service, user, secret string) error
	delete  func(service, user string) error
}

// hasKeyring asks nothing of the keyring. Without a session bus to find, go-keyring would launch one.
func hasKeyring() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return true
	}
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" && address != "autolaunch:" {
		return true
	}
	_, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid())) // many hosts pass on few variables
	return err == nil
}

// keyringEntry is one grant in the keyring, in as many parts as it takes. A nil one is never usable.
type keyringEntry struct {
	vault    vault
	name     string
	patience time.Duration
	// failed means that the keyring has hung or refused. It is then left alone, so that it delays us once.
	failed bool
}

// newKeyringEntry names the entry for its file, so that only guards that share a lock share a token.
func newKeyringEntry(server card.Address, path string) *keyringEntry {
	digest := sha256.Sum256([]byte(path))
	system := vault{hasKeyring, keyring.Get, keyring.Set, keyring.Delete}
	return &keyringEntry{vault: system, name: fmt.Sprintf("%s %x", server.Host, digest[:16]), patience: keyringPatience}
}

func (k *keyringEntry) usable() bool { return k != nil && !k.failed && k.vault.present() }

func (k *keyringEntry) part(index int) string { return fmt.Sprintf("%s %d", k.name, index) }

func (k *keyringEntry) read(parts int) (oauthclient.Grant, error) {
	var text strings.Builder
	err := k.patiently(func() error {
		for i := range parts {
			part, err := k.vault.get(keyringService, k.part(i))
			if err != nil {
				return err
			}
			text.WriteString(part)
		}
		return nil
	})
	if err != nil {
		return oauthclient.Grant{}, err
	}
	var grant oauthclient.Grant
	if json.Unmarshal([]byte(text.String()), &grant) != nil {
		return oauthclient.Grant{}, errors.New("its entry is damaged")
	}
	return grant, nil
}

func (k *keyringEntry) write(grant oauthclient.Grant) (parts int, err error) {
	text, err := json.Marshal(grant)
	if err != nil {
		return 0, err
	}
	chunks := slices.Collect(slices.Chunk(text, maxPartBytes))
	err = k.patiently(func() error {
		for i, chunk := range chunks {
			if err := k.vault.set(keyringService, k.part(i), string(chunk)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return len(chunks), nil
}

// remove deletes the parts from one index up to another. Any that stay are never read again.
func (k *keyringEntry) remove(from, to int) {
	for i := from; i < to; i++ {
		if k.patiently(func() error { return k.vault.delete(keyringService, k.part(i)) }) != nil {
			return
		}
	}
}

// patiently gives up on a call that hangs, as one does while a locked keyring waits for its password.
func (k *keyringEntry) patiently(call func() error) (err error) {
	if !k.usable() {
		return errors.New("no keyring is in use")
	}
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err = <-done:
	case <-time.After(k.patience):
		err = errors.New("it does not answer, and may be locked")
	}
	k.failed = err != nil && !errors.Is(err, keyring.ErrNotFound)
	return err
}
