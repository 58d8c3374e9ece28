package crawler

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Memory is what one crawl of an origin tells the next. It marshals to JSON
// without its bodies, which change seldom and are stored apart.
type Memory struct {
	// Entries holds the last good answer from each URL.
	Entries map[string]Entry `json:"entries,omitempty"`
	// Verdicts holds, by the URL of a card, how its bundle last verified.
	Verdicts map[string]Verdict `json:"verdicts,omitempty"`
	// Paused holds the sites that sent Retry-After, and until when.
	Paused map[string]time.Time `json:"paused,omitempty"`
	// Bodies holds the entries' bodies by their hashes.
	Bodies map[string][]byte `json:"-"`
}

func newMemory() Memory {
	return Memory{Entries: map[string]Entry{}, Verdicts: map[string]Verdict{}, Paused: map[string]time.Time{}, Bodies: map[string][]byte{}}
}

// Entry is the last good answer from a URL.
type Entry struct {
	// Hash is the hex SHA-256 of the body, or empty if nothing was there.
	Hash string `json:"hash,omitempty"`
	// Location is where the body came from, after redirects.
	Location     string    `json:"location,omitempty"`
	ETag         string    `json:"etag,omitempty"`
	LastModified string    `json:"last_modified,omitempty"`
	SeenAt       time.Time `json:"seen_at"`
	// FreshUntil is when the URL is next worth a request.
	FreshUntil time.Time `json:"fresh_until,omitzero"`
}

func (e Entry) present() bool { return e.Hash != "" }

// Verdict is the outcome of verifying a card with a bundle under a trust root.
type Verdict struct {
	// Of identifies the two sets of bytes and the root.
	Of        string         `json:"of"`
	Signature card.Signature `json:"signature"`
}

func hashOf(body []byte) string {
	sum := sha256.Sum256(body)
	return hex.EncodeToString(sum[:])
}

// answer is the best that we know about a URL after asking for it.
type answer struct {
	Entry
	body []byte
	// failed means that the entry is an old one, or that nothing is known.
	failed bool
}

func (c *crawl) recall(url string) answer {
	entry := c.Memory.Entries[url]
	body, kept := c.Memory.Bodies[entry.Hash]
	if entry.present() && !kept {
		return answer{}
	}
	return answer{Entry: entry, body: body}
}

// remember passes an answer on to the next crawl.
func (c *crawl) remember(url string, a answer) answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failed = c.failed || a.failed && a.present()
	if a.present() {
		c.next.Bodies[a.Hash] = a.body
	}
	if !a.SeenAt.IsZero() {
		c.next.Entries[url] = a.Entry
	}
	return a
}
