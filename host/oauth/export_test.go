package oauth

import (
	"sync"
	"time"

	"github.com/zalando/go-keyring"
)

// Keyring stands in for the system's, with the size limit of Windows.
type Keyring struct {
	// Locked, if set, makes every call wait until it is closed.
	Locked chan struct{}

	mu      sync.Mutex
	Entries map[string]string
	Calls   int
}

// Use makes the handler keep its tokens in the keyring.
func (k *Keyring) Use(h *Handler) {
	entry := newKeyringEntry(h.server, h.store.path)
	entry.vault = vault{func() bool { return true }, k.get, k.set, k.delete}
	if k.Locked != nil {
		entry.patience = time.Millisecond
	}
	h.store.keyring = entry
}

func (k *Keyring) enter() (leave func()) {
	if k.Locked != nil {
		<-k.Locked
	}
	k.mu.Lock()
	k.Calls++
	return k.mu.Unlock
}

func (k *Keyring) get(_, user string) (string, error) {
	defer k.enter()()
	if secret, found := k.Entries[user]; found {
		return secret, nil
	}
	return "", keyring.ErrNotFound
}

func (k *Keyring) set(_, user, secret string) error {
	defer k.enter()()
	if len(secret) > 2560 {
		return keyring.ErrSetDataTooBig
	}
	k.Entries[user] = secret
	return nil
}

func (k *Keyring) delete(_, user string) error {
	defer k.enter()()
	delete(k.Entries, user)
	return nil
}
