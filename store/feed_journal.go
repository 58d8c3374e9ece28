package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

// A JournalFeed is a part of the journal that is followed by a cursor of its own.
type JournalFeed int

// The feeds. The urgent one has what [Store.WriteUrgently] may change, and is as cheap to read.
const (
	UrgentJournal JournalFeed = iota
	CatalogJournal
)

// entryReader returns the entries of one kind that were written in a window.
type entryReader func(q Queries, ctx context.Context, window []any) ([]JournalEntry, error)

var entryReaders = [...][]entryReader{
	UrgentJournal: {Queries.revocationEntries, Queries.tokenEntries, Queries.enrollmentEntries, Queries.deviceEntries},
	CatalogJournal: {
		Queries.keyEntries, Queries.organizationEntries, Queries.originEntries, Queries.rulingEntries,
		Queries.serverEntries, Queries.credentialEntries, Queries.webhookEntries,
	},
}

// JournalChanges returns a feed's entries since a cursor, and the next cursor.
func (s *Store) JournalChanges(ctx context.Context, feed JournalFeed, since Cursor) (entries []JournalEntry, next Cursor, err error) {
	next, err = s.follow(ctx, since, func(q Queries, window []any) (err error) {
		entries, err = q.entries(ctx, entryReaders[feed], window)
		return err
	})
	return entries, next, err
}

// Journal returns the database's whole journal.
func (t *Tx) Journal(ctx context.Context) (Journal, error) {
	checkpoint, err := t.Checkpoint(ctx)
	if err != nil {
		return Journal{}, err
	}
	entries, err := t.entries(ctx, slices.Concat(entryReaders[:]...), Cursor{}.window(Cursor{}))
	return Journal{&checkpoint, entries}, err
}

func (q Queries) entries(ctx context.Context, readers []entryReader, window []any) (all []JournalEntry, err error) {
	now := time.Now()
	for _, read := range readers {
		entries, err := read(q, ctx, window)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	for i := range all {
		all[i].ReadAt = now
	}
	return all, nil
}

// Checkpoint returns where the database stands. Entries that are read afterwards reach it.
// It returns ErrNotFound until a registry has started.
func (q Queries) Checkpoint(ctx context.Context) (c Checkpoint, err error) {
	var firstKey string
	var founded time.Time
	// Acts commit a little out of order, so the last one need not be the latest.
	err = q.db.QueryRow(ctx, `
		SELECT k.id, k.active_from, held, (SELECT max(at) FROM (SELECT at FROM audit ORDER BY position DESC LIMIT 100) last), me,
			ARRAY(SELECT DISTINCT application_name FROM pg_stat_activity
				WHERE datname = current_database() AND starts_with(application_name, $1) AND application_name <> me ORDER BY 1)
		FROM instance, current_setting('application_name') me, (SELECT * FROM signing_keys ORDER BY position LIMIT 1) k`,
		replicaPrefix).Scan(&firstKey, &founded, &c.Held, nullableTime{&c.LastAct}, &c.Replica, &c.Peers)
	sum := sha256.Sum256(fmt.Append(nil, firstKey, founded.UnixMicro()))
	c.Instance, c.At = hex.EncodeToString(sum[:6]), time.Now()
	return c, notFound(err)
}

// actedOn selects the subjects of the acts in a window.
func actedOn(actions string) string {
	return "SELECT subject FROM audit WHERE " + changed("changed") + " AND action IN (" + actions + ")"
}

func (q Queries) tokenEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		t, err := scanToken(row)
		return JournalEntry{Subject: "token " + t.ID, Until: t.ExpiresAt, Token: &tokenEntry{t.ID, t.Hash[:], t.RevokedAt}}, err
	}, selectTokens+"WHERE "+changed("changed")+" AND machine IS NULL AND (revoked_at IS NOT NULL OR id = '"+BootstrapTokenID+"')", window...)
}

func (q Queries) keyEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		key, err := scanSigningKey(row)
		return JournalEntry{Subject: "key " + key.ID, Key: &key}, err
	}, selectSigningKeys+"WHERE id IN ("+actedOn("'key.added'")+")", window...)
}

func (q Queries) organizationEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		var o organizationEntry
		var text []byte
		err := row.Scan(&o.Name, &o.BaseKeyHash, &o.Policy.Version, &text, &o.Policy.ChangedBy, nullableTime{&o.Policy.ChangedAt}, &o.Policy.Note)
		o.Policy.Text = string(text)
		return JournalEntry{Subject: "organization " + o.Name, Organization: &o}, err
	}, `
		SELECT o.name, o.base_key_hash, o.policy_version, p.text, coalesce(p.changed_by, ''), p.changed_at, coalesce(p.note, '')
		FROM organizations o LEFT JOIN policies p ON p.org = o.name AND p.version = o.policy_version WHERE `+changed("o.changed"), window...)
}

// publicOrigin is the columns of origins as a [NewOrigin], or NULL for one that has an owner.
const publicOrigin = `CASE WHEN owner IS NULL THEN json_build_object('ID', id, 'URL', url, 'Address', address, 'Location', location) END`

func (q Queries) originEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		var o originEntry
		err := row.Scan(&o.ID, nullableTime{&o.WithdrawnAt}, &o.WithdrawnBy, &o.Public)
		return JournalEntry{Subject: "origin " + o.ID, Origin: &o}, err
	}, `
		SELECT id, withdrawn_at, withdrawn_by, `+publicOrigin+` FROM origins o
		WHERE id IN (`+actedOn("'origin.withdrawn', 'origin.added'")+`)
			AND EXISTS (SELECT FROM audit WHERE subject = o.id AND action = 'origin.withdrawn')`, window...)
}

// rulingEntries leaves out a first approval, which can take nothing away.
func (q Queries) rulingEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		var r rulingEntry
		var coverage trust.Coverage
		err := row.Scan(append(rulingTargets(&r.Ruling), jsonOf(&coverage))...)
		if r.Outcome == trust.Approved {
			r.Marks = coverage.Marks()
		}
		r.Refused = coverage.Refused
		// Like the rulings that count, a rejection or a retirement replaces only its own kind.
		return JournalEntry{Subject: fmt.Sprintf("ruling %s %s %t %s", r.Org, r.ServerID, r.Outcome == trust.Rejected, r.Release), Ruling: &r}, err
	}, `
		SELECT DISTINCT ON (a.server_id, a.org, a.outcome = 'rejected', a.release) `+rulingColumns+`, a.granted
		FROM approvals a WHERE `+changed("a.changed")+` AND (a.outcome <> 'approved' OR EXISTS (
			SELECT FROM approvals b WHERE b.server_id = a.server_id AND b.org = a.org AND b.position < a.position))
		ORDER BY a.server_id, a.org, a.outcome = 'rejected', a.release, a.position DESC`, window...)
}

const selectServerEntries = `
	SELECT id, sequence, sha256(state), delisted, outdated_at IS NOT NULL, CASE WHEN source = '` + trust.SourceAdmin + `' THEN state END FROM servers s `

func scanServerEntry(row pgx.Row) (JournalEntry, error) {
	var s serverEntry
	var state trust.State
	err := row.Scan(&s.ID, &s.Sequence, &s.StateHash, &s.Delisted, &s.Outdated, jsonOf(&state))
	if launches := slices.Concat(state.Packages, state.Commands); len(launches) > 0 {
		s.LaunchesHash = sha256.Sum256(fmt.Appendf(nil, "%q", launches))
	}
	return JournalEntry{Subject: "server " + s.ID, Server: &s}, notFound(err)
}

func (q Queries) serverEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, scanServerEntry, selectServerEntries+"WHERE "+changed("edited")+" AND EXISTS (SELECT FROM approvals WHERE server_id = s.id)", window...)
}

func (q Queries) credentialEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		var c credentialEntry
		err := row.Scan(&c.OriginID, &c.ID, &c.Since)
		return JournalEntry{Subject: "credential " + c.OriginID, Credential: &c}, err
	}, `
		SELECT subject, coalesce((SELECT id FROM credentials WHERE origin_id = subject), ''), max(at) FROM audit
		WHERE `+changed("changed")+` AND action IN ('credential.added', 'credential.removed') GROUP BY subject`, window...)
}

func (q Queries) webhookEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		id, err := scanString(row)
		return JournalEntry{Subject: "webhook " + id, Webhook: &webhookEntry{id}}, err
	}, actedOn("'webhook.deleted'"), window...)
}
