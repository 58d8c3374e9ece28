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
	// Verifications holds, by the URL of a card, how its bundle last verified.
	Verifications map[string]Verification `json:"verdicts,omitempty"`
	// Routes holds, by a server's digest, the URLs of the documents behind it and of
	// those that led to them.
	Routes map[string][]string `json:"routes,omitempty"`
	// Paused holds the sites that sent Retry-After, and until when.
	Paused map[string]time.Time `json:"paused,omitempty"`
	// Bodies holds the entries' bodies by their hashes.
	Bodies map[string][]byte `json:"-"`
}

// Bytes is the size of the bodies.
func (m Memory) Bytes() (size int) {
	for _, body := range m.Bodies {
		size += len(body)
	}
	return size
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
	// FailedAt is when the URL was last asked, if that request failed.
	FailedAt time.Time `json:"failed_at,omitzero"`
	// GoneAt is when a document that stood at the URL was first found missing.
	GoneAt time.Time `json:"gone_at,omitzero"`
}

func (e Entry) present() bool { return e.Hash != "" }

// Verification is the outcome of verifying a card with a bundle under a trust root.
type Verification struct {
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
	// missing means that it failed because a promised document is not there.
	missing bool
}

// outdated returns the answer as one that stands only for want of a newer one.
func (a answer) outdated() answer {
	a.failed, a.FreshUntil = true, time.Time{}
	return a
}

// afterFailure returns what stands after a request that failed. A request that
// the budget refused is not recorded as a failure of the URL.
func (c *crawl) afterFailure(last answer, err error) answer {
	if !isUnasked(err) {
		last.FailedAt = c.Now
	}
	return last.outdated()
}

// absentFor is how long a path with nothing at it is left alone.
const absentFor = 24 * time.Hour

// absence returns the answer that nothing is at a URL. A path that has only just
// lost its document is not left alone yet, since a deployment may bring it back.
func (c *crawl) absence(last answer) answer {
	entry := Entry{SeenAt: c.Now, GoneAt: last.GoneAt}
	if last.present() {
		entry.GoneAt = c.Now
	}
	if c.Now.Sub(entry.GoneAt) >= absentFor {
		entry.GoneAt, entry.FreshUntil = time.Time{}, c.Now.Add(absentFor)
	}
	return answer{Entry: entry}
}

// isFresh reports whether an answer saves this crawl a request.
func (c *crawl) isFresh(last answer) bool { return !c.Thorough && c.Now.Before(last.FreshUntil) }

// recall returns what the last crawl knew about a URL.
func (c *crawl) recall(url string) answer {
	entry := c.Memory.Entries[url]
	body, kept := c.Memory.Bodies[entry.Hash]
	if entry.present() && !kept {
		return answer{}
	}
	return answer{Entry: entry, body: body}
}

// remember passes an answer on to the next crawl, in place of any earlier one.
func (c *crawl) remember(url string, a answer) answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers[url] = a
	return a
}

func (c *crawl) nextMemory() Memory {
	next := Memory{Entries: map[string]Entry{}, Verifications: c.verifications, Paused: c.budget.paused, Bodies: map[string][]byte{}}
	for url, a := range c.answers {
		if a.Entry != (Entry{}) {
			next.Entries[url] = a.Entry
		}
		if a.present() {
			next.Bodies[a.Hash] = a.body
		}
	}
	return next
}
