package backup_test

import (
	"archive/zip"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/store/backup"
	"github.com/carded-mcp/carded/store/embedded"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
)

func TestAReleasedDatabaseIsASourceForAReleasedArchive(t *testing.T) {
	t.Parallel()
	const path = "../../test/released/testdata/backup.zip"
	ctx, dir := t.Context(), t.TempDir()
	db := backup.Database{URL: pgtest.URL(t), Programs: must(embedded.FindPrograms(ctx))}
	zipped := must(zip.OpenReader(path))
	defer zipped.Close()
	load := exec.CommandContext(ctx, filepath.Join(db.Programs, "pg_restore"), "--no-owner", "--schema=public", "--dbname="+db.URL)
	load.Stdin = must(zipped.Open("database.dump"))
	noError(t, load.Run())
	conn := must(pgx.Connect(ctx, db.URL))
	must(conn.Exec(ctx, `
		UPDATE tokens SET revoked_at = now() WHERE id = (SELECT min(id) FROM tokens WHERE revoked_at IS NULL AND expires_at IS NULL);
		INSERT INTO revocations (id, target, reason, revoked_by, sequence) VALUES ('rev_later', '{"endpoint":"https://bad.example/mcp"}', 'stolen', 'operator', 1)`))
	noError(t, conn.Close(ctx))

	archive := must(backup.Open(path))
	defer archive.Close()
	done := must(archive.Restore(ctx, db, backup.Files{KeyFile: filepath.Join(dir, "signing-key.pem"), JournalDir: dir}, true))
	wantCarried(t, done.Carried, store.Carried{Revocations: 1, Tokens: 1})
	if done.Held || done.LostKey {
		t.Errorf("restored %+v", done)
	}
}
