package store

import (
	"crypto/sha256"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// A Journal is what a restore must not undo: the latest state of everything by which trust
// can be taken away. It is read from a database, kept in a file, and applied by [Tx.CarryOver].
type Journal struct {
	// Checkpoint is nil if the entries may leave something out.
	Checkpoint *Checkpoint    `json:"checkpoint,omitempty"`
	Entries    []JournalEntry `json:"entries,omitempty"`
}

// A Checkpoint says of which registry a journal is, and how far it goes.
type Checkpoint struct {
	// Instance stays the same through restores. A new database has another, even with the same key.
	Instance string    `json:"instance"`
	At       time.Time `json:"at"`
	// LastAct is the time of the latest entry in the audit trail.
	LastAct time.Time `json:"last_act"`
	Held    bool      `json:"held,omitzero"`
	// Replica names the process that read it, and Peers the others on its database.
	Replica string   `json:"replica"`
	Peers   []string `json:"peers,omitempty"`
}

// A JournalEntry is the state of one thing, as it was read at a time. It has no token, key
// or credential, but for hashes and public halves.
type JournalEntry struct {
	// Subject names the thing. A later entry replaces an earlier one.
	Subject string    `json:"subject"`
	ReadAt  time.Time `json:"read_at"`
	// Until, if set, is when the entry stops mattering.
	Until time.Time `json:"until,omitzero"`

	// One of these is set.
	Key          *SigningKey        `json:"key,omitempty"`
	Organization *organizationEntry `json:"organization,omitempty"`
	Origin       *originEntry       `json:"origin,omitempty"`
	Revocation   *revocationEntry   `json:"revocation,omitempty"`
	Token        *tokenEntry        `json:"token,omitempty"`
	Ruling       *rulingEntry       `json:"ruling,omitempty"`
	Server       *serverEntry       `json:"server,omitempty"`
	Credential   *credentialEntry   `json:"credential,omitempty"`
	Webhook      *webhookEntry      `json:"webhook,omitempty"`
	Enrollment   *enrollmentEntry   `json:"enrollment,omitempty"`
	Device       *deviceEntry       `json:"device,omitempty"`
}

type organizationEntry struct {
	Name        string        `json:"name"`
	BaseKeyHash []byte        `json:"base_key_hash,omitempty"`
	Policy      PolicyVersion `json:"policy,omitzero"`
}

// originEntry is an origin that has been withdrawn, and perhaps taken up again.
type originEntry struct {
	ID          string    `json:"id"`
	WithdrawnAt time.Time `json:"withdrawn_at,omitzero"`
	WithdrawnBy string    `json:"withdrawn_by,omitempty"`
	// Public is set for an origin that all may see. Another's URL may hold a secret.
	Public *NewOrigin `json:"public,omitempty"`
}

// tokenEntry is a token that has ended, or that can be given another secret.
type tokenEntry struct {
	ID        string    `json:"id"`
	Hash      []byte    `json:"hash"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
}

// rulingEntry is a refusal, or an approval that replaced another.
type rulingEntry struct {
	trust.Ruling
	Marks   trust.Marks        `json:"marks,omitempty"`
	Refused []card.Fingerprint `json:"refused,omitempty"`
}

// serverEntry tells whether an approved server has changed.
type serverEntry struct {
	ID        string `json:"id"`
	Sequence  int64  `json:"sequence"`
	StateHash []byte `json:"state_hash"`
	Delisted  bool   `json:"delisted,omitzero"`
	// Outdated means that an earlier restore left it on facts that it had outgrown.
	Outdated bool `json:"outdated,omitzero"`
	// LaunchesHash is set for a server that an admin described.
	LaunchesHash [sha256.Size]byte `json:"launches_hash,omitzero"`
}

// credentialEntry says which credential an origin has had since a time, if any.
type credentialEntry struct {
	OriginID string    `json:"origin_id"`
	ID       string    `json:"id,omitempty"`
	Since    time.Time `json:"since"`
}

// webhookEntry is a webhook that was deleted.
type webhookEntry struct {
	ID string `json:"id"`
}
