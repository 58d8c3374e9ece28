package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/trust/policy"
)

// Carried counts what [Tx.CarryOver] changed.
type Carried struct {
	// Revocations were made since the backup, and Lifted were also lifted since.
	Revocations, Lifted int
	// Widened are the backup's revocations that had come to reach more.
	Widened                                        int
	Tokens, BasePaths, Policies                    int
	Withdrawals, Narrowed, Rejections, Retirements int
	Origins, Credentials, Webhooks, Keys           int
	// Enrollments and Devices were revoked since the backup, and LapsedDevices enrolled since.
	Enrollments, Devices, LapsedDevices int
	// Outdated are the servers that wait to be seen again.
	Outdated int
}

// carrier applies a journal to a database that has just been restored.
type carrier struct {
	*Tx
	Carried
	// note goes into the audit trail with all that is carried.
	note string
	now  time.Time
}

// CarryOver repeats, in a database that has just been restored, what the entries say has taken
// trust away since. It gives no trust that the backup lacks, and records each change with the note.
func (t *Tx) CarryOver(ctx context.Context, entries []JournalEntry, note string) (Carried, error) {
	c := &carrier{Tx: t, note: note, now: time.Now()}
	// Whether these have been used since is not known, and they are quickly made again.
	t.batch.Queue("DELETE FROM sign_in_codes")
	t.batch.Queue("DELETE FROM server_sign_ins")

	for _, e := range slices.SortedStableFunc(slices.Values(entries), func(a, b JournalEntry) int { return a.order().Compare(b.order()) }) {
		if err := c.carry(ctx, e); err != nil {
			return c.Carried, err
		}
		// The next entry must see what this one has written.
		if err := t.Flush(ctx); err != nil {
			return c.Carried, err
		}
	}
	return c.Carried, nil
}

// order is the time of the act, for the kinds of entry that build on earlier ones.
func (e JournalEntry) order() time.Time {
	switch {
	case e.Key != nil:
		return e.Key.ActiveFrom
	case e.Ruling != nil:
		return e.Ruling.At
	case e.Revocation != nil:
		return e.Revocation.RevokedAt
	}
	return time.Time{}
}

func (c *carrier) carry(ctx context.Context, e JournalEntry) error {
	switch {
	case e.Key != nil:
		return c.carryKey(ctx, e.Key)
	case e.Organization != nil:
		return c.carryOrganization(ctx, e.Organization)
	case e.Origin != nil:
		return c.carryOrigin(ctx, e.Origin)
	case e.Revocation != nil:
		return c.carryRevocation(ctx, e.Revocation)
	case e.Token != nil:
		return c.carryToken(ctx, e.Token)
	case e.Enrollment != nil:
		return c.carryEnrollment(ctx, e.Enrollment)
	case e.Device != nil:
		return c.carryDevice(ctx, e.Device)
	case e.Ruling != nil:
		return c.carryRuling(ctx, e.Ruling)
	case e.Server != nil:
		return c.carryServer(ctx, e.Server)
	case e.Credential != nil:
		return c.repeat(ctx, &c.Credentials, "credential.removed", e.Credential.OriginID, `
			DELETE FROM credentials WHERE origin_id = $1 AND id <> $2 AND added_at <= $3
			RETURNING (SELECT owner FROM origins WHERE id = $1)`, e.Credential.ID, e.Credential.Since)
	case e.Webhook != nil:
		return c.repeat(ctx, &c.Webhooks, "webhook.deleted", e.Webhook.ID, "DELETE FROM webhooks WHERE id = $1 RETURNING org")
	}
	return errors.New("the journal has an entry that this release does not know: restore with a newer one")
}

// restoreActor is who the audit trail says has carried something over.
const restoreActor = "restore"

// RecordRestore appends to the audit trail something that a restore has done.
func (t *Tx) RecordRestore(org, action, subject, note string) {
	t.Audit(restoreEntry(org, action, subject, note))
}

func restoreEntry(org, action, subject, note string) AuditEntry {
	return AuditEntry{
		ID: "aud_" + strings.ToLower(rand.Text()[:20]), At: time.Now(), Org: org, Actor: restoreActor,
		Action: action, Subject: subject, Note: note, Detail: []byte("{}"),
	}
}

// Hold has everything held for review until [Tx.ReleaseHold].
func (t *Tx) Hold() { t.change("UPDATE instance SET held = true") }

func (c *carrier) record(count *int, org, action, subject string) {
	*count++
	c.RecordRestore(org, action, subject, c.note)
}

// repeat runs a statement about the subject in $1, and records the act if it returns a row.
// That row has the organisation, or NULL.
func (c *carrier) repeat(ctx context.Context, count *int, action, subject, sql string, args ...any) error {
	var org *string
	err := notFound(c.db.QueryRow(ctx, sql, append([]any{subject}, args...)...).Scan(&org))
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err == nil && org != nil:
		c.record(count, *org, action, subject)
	case err == nil:
		c.record(count, "", action, subject)
	}
	return err
}

func (c *carrier) carryKey(ctx context.Context, key *SigningKey) error {
	return c.repeat(ctx, &c.Keys, "key.added", key.ID, "INSERT INTO signing_keys VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING NULL",
		[]byte(key.Public), key.Succession, key.ActiveFrom)
}

// carryToken also gives the operator's first token its latest secret, which ends the earlier one.
func (c *carrier) carryToken(ctx context.Context, token *tokenEntry) error {
	return c.repeat(ctx, &c.Tokens, "token.revoked", token.ID, `
		UPDATE tokens SET hash = $2, revoked_at = $3
		WHERE id = $1 AND (hash <> $2 OR revoked_at IS NULL AND $3::timestamptz IS NOT NULL) RETURNING org`, token.Hash, orNull(token.RevokedAt))
}

// carryOrganization turns off a base path that was replaced, and does not bring in the new one.
func (c *carrier) carryOrganization(ctx context.Context, entry *organizationEntry) error {
	org, err := scanOrganization(c.db.QueryRow(ctx, selectOrganizations+"WHERE o.name = $1", entry.Name))
	if errors.Is(notFound(err), ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if org.HasBasePath && !bytes.Equal(org.BaseKeyHash[:], entry.BaseKeyHash) {
		c.SetBaseKey(org.Name, nil)
		c.record(&c.BasePaths, org.Name, "base_path.disabled", "base path")
	}
	// No rule can tell which of two policies is the stricter, unless one only monitors.
	if entry.Policy.Version == 0 || entry.Policy.Text == string(org.PolicyText) || monitors([]byte(entry.Policy.Text)) && !monitors(org.PolicyText) {
		return nil
	}
	backedUp, err := c.Tx.Policies(ctx, org.Name, org.PolicyVersion+1, 1)
	if err != nil || len(backedUp) > 0 && backedUp[0].ChangedAt.After(entry.Policy.ChangedAt) {
		return err
	}
	c.record(&c.Policies, org.Name, "policy.changed", "policy")
	_, err = c.AddPolicy(ctx, org.Name, entry.Policy)
	return err
}

func monitors(policyText []byte) bool {
	parsed, err := policy.Parse(policyText)
	return err == nil && parsed.Monitor
}

// carryOrigin adds an origin that the backup lacks, so that no publisher can undo the operator's withdrawal.
func (c *carrier) carryOrigin(ctx context.Context, o *originEntry) error {
	if o.WithdrawnAt.IsZero() {
		return nil
	}
	if o.Public != nil {
		if _, err := c.AddOwnOrigin(ctx, *o.Public); err != nil {
			return err
		}
	}
	c.change("UPDATE servers SET delisted = true, sequence = next_sequence(sequence) WHERE origin_id = $1 AND NOT delisted", o.ID)
	return c.repeat(ctx, &c.Origins, "origin.withdrawn", o.ID, `
		UPDATE origins SET withdrawn_at = $2, withdrawn_by = $3 WHERE id = $1 AND (withdrawn_at IS NULL OR withdrawn_at < $2) RETURNING owner`,
		o.WithdrawnAt, o.WithdrawnBy)
}

// carryServer keeps a server that has changed from being allowed on the backup's facts, and has it crawled soon.
func (c *carrier) carryServer(ctx context.Context, latest *serverEntry) error {
	entry, err := scanServerEntry(c.db.QueryRow(ctx, selectServerEntries+"WHERE id = $1", latest.ID))
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	restored := entry.Server
	unchanged := bytes.Equal(latest.StateHash, restored.StateHash) && (restored.Delisted || !latest.Delisted) && !latest.Outdated
	// When an admin describes another release, the approved one keeps its own facts.
	if latest.Sequence <= restored.Sequence || unchanged || latest.LaunchesHash != restored.LaunchesHash {
		return nil
	}
	c.change("UPDATE origins SET next_crawl_at = least(next_crawl_at, now()) WHERE id = (SELECT origin_id FROM servers WHERE id = $1)", latest.ID)
	return c.repeat(ctx, &c.Outdated, "server.outdated", latest.ID, `
		UPDATE servers SET outdated_at = $2, delisted = delisted OR $3, sequence = next_sequence(greatest(sequence, $4)) WHERE id = $1 RETURNING owner`,
		c.now, latest.Delisted, latest.Sequence)
}
