//go:build linux || darwin

package faults

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

// Of each kind there is one row just past its retention, and one just within it.
const agedRows = `
	INSERT INTO tokens (id, hash, name, role, expires_at) VALUES
		('ses_old', 'a', 'old', 'operator', now() - interval '7 days 1 hour'),
		('ses_kept', 'b', 'kept', 'operator', now() - interval '6 days 23 hours'),
		('tok_ancient', 'c', 'ancient', 'operator', now() - interval '10 years');
	INSERT INTO sign_in_codes VALUES
		('a', '', 'old', 'operator', NULL, '', now() - interval '1 minute'),
		('b', '', 'kept', 'operator', NULL, '', now() + interval '10 minutes');
	INSERT INTO webhooks VALUES ('hook', 'default', 'http://127.0.0.1/', '', 'json', '{}', '', now());
	INSERT INTO deliveries (id, webhook_id, event, payload, created_at, status) VALUES
		('old', 'hook', '', '', now() - interval '31 days', 'delivered'),
		('old and orphaned', 'hook', '', '', now() - interval '31 days', 'pending'),
		('kept', 'hook', '', '', now() - interval '29 days', 'failed');
	INSERT INTO demand VALUES ('default', 'old', 1, now() - interval '31 days', ''), ('default', 'kept', 1, now() - interval '29 days', '');
	INSERT INTO river_job (kind, args, max_attempts, state, finalized_at) VALUES
		('old', '{}', 1, 'completed', now() - interval '61 minutes'), ('kept', '{}', 1, 'completed', now() - interval '50 minutes'),
		('old', '{}', 1, 'discarded', now() - interval '8 days'), ('kept', '{}', 1, 'discarded', now() - interval '6 days');
	DELETE FROM river_leader;`

const agedHistory = `
	SET session_replication_role = replica; -- which lifts the triggers that forbid this
	UPDATE versions SET created_at = created_at - interval '10 years';
	UPDATE approvals SET approved_at = approved_at - interval '10 years';
	UPDATE revocations SET revoked_at = revoked_at - interval '10 years';
	UPDATE audit SET at = at - interval '10 years';
	RESET session_replication_role;`

func TestPruningSparesHistory(t *testing.T) {
	t.Parallel()
	f, p := newFleet(t, pgtest.URL(t)), newPublisher(t)
	r, db := f.start("--role", "serve"), connect(t, f.database)
	var acknowledged ledger
	noError(t, acknowledged.revoke(r))
	id := r.add(p)
	for range store.KeptCrawls + 3 {
		noError(t, acknowledged.release(r, p, id))
	}
	if n := db.count("crawls"); n != store.KeptCrawls {
		t.Errorf("%d crawl logs are kept, want %d", n, store.KeptCrawls)
	}
	r.Stop()
	db.exec(agedRows + agedHistory)
	history := map[string]int{}
	for table := range strings.FieldsSeq("versions version_documents blobs approvals revocations audit") {
		history[table] = db.count(table)
	}

	r = f.start("--role", "serve")
	for column, kept := range map[string]int{
		"tokens WHERE name": 1, "sign_in_codes WHERE name": 1, "deliveries WHERE id": 1, "demand WHERE subject": 1, "river_job WHERE kind": 2,
	} {
		eventually(t, column+" is pruned", func() bool { return db.count(column+" LIKE 'old%'") == 0 })
		if n := db.count(column + " = 'kept'"); n != kept {
			t.Errorf("%s: %d recent rows are left, want %d", column, n, kept)
		}
	}
	if db.count("tokens WHERE name = 'ancient'") != 1 {
		t.Error("a token that is no session was pruned")
	}
	for table, want := range history {
		if n := db.count(table); n != want {
			t.Errorf("%s has %d rows, and had %d", table, n, want)
		}
		if _, err := db.conn.Exec(t.Context(), "DELETE FROM "+table); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("deleting from %s: %v", table, err)
		}
	}
	acknowledged.check(db, r)
}
