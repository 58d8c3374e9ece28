package e2e

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/pgtest"
	"github.com/carded-mcp/carded/trust"
)

const keyFileName = "signing-key.pem"

// onState runs backup or restore on the instance's own database and keys.
func (in *instance) onState(t *testing.T, status int, args ...string) output {
	t.Helper()
	if i := slices.Index(in.flags, "--database-url"); i >= 0 {
		args = append(args, in.flags[i:i+2]...)
	}
	return in.run(t, status, append(args, "--data-dir", in.dataDir)...)
}

// restartInPlace starts a stopped registry where its hosts expect it.
func (in *instance) restartInPlace(t *testing.T, flags ...string) {
	t.Helper()
	in.flags = slices.Concat(in.flags, []string{"--listen", strings.TrimPrefix(in.URL, "http://")}, flags)
	in.start(t)
}

func (in *instance) mirror(t *testing.T) *host.Mirror {
	t.Helper()
	mirror, err := host.OpenMirror(t.Context(), host.Config{URL: in.URL, Token: in.token, Org: trust.DefaultOrg})
	noError(t, err)
	t.Cleanup(mirror.Close)
	return mirror
}

func wantMirrored(t *testing.T, mirror *host.Mirror, endpoint string, verdict trust.Verdict, reason string) {
	t.Helper()
	noError(t, mirror.Refresh(t.Context()))
	if decision := mirror.Decide(host.Remote(endpoint)); decision.Verdict != verdict || !decision.Has(reason) {
		t.Fatalf("%s: the mirror says %s for %v, want %s for %s", endpoint, decision.Verdict, decision.Reasons, verdict, reason)
	}
}

func TestAHostThatSawNewerListsFollowsARestoreOnANewMachine(t *testing.T) {
	t.Parallel()
	in, good, bad := newInstance(t), newPublisher(t), newPublisher(t)
	archive := filepath.Join(t.TempDir(), "backup.zip")
	in.onState(t, exitError, "backup", archive).wantText(t, "holds no database")
	in.start(t)
	for _, pub := range []*publisher{good, bad} {
		pub.publish(t)
		in.approve(t, in.addServer(t, pub.URL))
	}
	in.onState(t, exitOK, "backup", archive)
	if info, err := os.Stat(archive); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the archive is %v, %v; want mode 0600", info, err)
	}

	in.revoke(t, bad.endpoint)
	mirror := in.mirror(t)
	wantMirrored(t, mirror, bad.endpoint, trust.Deny, trust.ReasonRevoked)
	in.onState(t, exitError, "restore", archive, "--force").wantText(t, "in use by another carded")
	in.Stop()
	in.onState(t, exitOK, "backup", archive+".stopped")
	in.onState(t, exitError, "restore", archive).wantText(t, "--force")

	in.dataDir = filepath.Join(t.TempDir(), "new")
	in.onState(t, exitOK, "restore", archive).wantText(t, "hold everything for review", "carded release-hold")
	in.restartInPlace(t)
	in.wantDecision(t, bad.endpoint, trust.Review, trust.ReasonHeld)
	wantMirrored(t, mirror, good.endpoint, trust.Review, trust.ReasonHeld)
	wantMirrored(t, mirror, bad.endpoint, trust.Deny, trust.ReasonRevoked)
	in.run(t, exitOK, "release-hold").wantText(t, "Released")
	in.wantDecision(t, bad.endpoint, trust.Allow, trust.ReasonApproved)
	wantMirrored(t, mirror, good.endpoint, trust.Allow, trust.ReasonApproved)
	wantMirrored(t, mirror, bad.endpoint, trust.Deny, trust.ReasonRevoked)
	in.revoke(t, good.endpoint)
	wantMirrored(t, mirror, good.endpoint, trust.Deny, trust.ReasonRevoked)
}

func TestARestoreKeepsAKeyThatIsNewerThanTheBackup(t *testing.T) {
	t.Parallel()
	in := newInstance(t, "--database-url", pgtest.URL(t)+"&pool_max_conns=8&search_path=public")
	in.start(t)
	archive := filepath.Join(t.TempDir(), "backup.zip")
	in.onState(t, exitOK, "backup", archive)
	mirror := in.mirror(t)
	in.onState(t, exitError, "restore", archive, "--force").wantText(t, "stop every replica")
	in.run(t, exitOK, "rotate-key", "--data-dir", in.dataDir)
	in.Stop()
	in.restartInPlace(t, "--key-overlap", "0s")
	noError(t, mirror.Refresh(t.Context()))
	in.Stop()

	in.onState(t, exitOK, "restore", archive, "--force").wantText(t, "Carried over from the old database", "rotated signing keys")
	in.flags = in.flags[:2] // the rotation needs no --key-overlap now
	in.restartInPlace(t)
	in.revoke(t, exampleEndpoint)
	wantMirrored(t, mirror, exampleEndpoint, trust.Deny, trust.ReasonRevoked)
}

func TestARestoreSetsAnotherRegistrysKeyAside(t *testing.T) {
	t.Parallel()
	in, other := serve(t), serve(t)
	archive, keyFile := filepath.Join(t.TempDir(), "backup.zip"), filepath.Join(in.dataDir, keyFileName)
	in.onState(t, exitError, "backup", archive, "--signing-key", filepath.Join(other.dataDir, keyFileName)).wantText(t, "not this database's")
	in.onState(t, exitError, "backup", keyFile).wantText(t, "will not replace")
	if left, _ := os.ReadDir(filepath.Dir(archive)); len(left) > 0 {
		t.Errorf("a failed backup left %v", left)
	}
	other.onState(t, exitOK, "backup", archive)
	own := readFile(t, keyFile)

	in.flags = []string{"--database-url", pgtest.URL(t)}
	in.onState(t, exitError, "restore", archive).wantText(t, "lacks the backup's keys")
	in.onState(t, exitOK, "restore", archive, "--force")
	aside, _ := filepath.Glob(keyFile + ".*")
	if len(aside) != 1 || !bytes.Equal(readFile(t, aside[0]), own) || !bytes.Equal(readFile(t, keyFile), readFile(t, other.dataDir, keyFileName)) {
		t.Errorf("want the backup's key in place and the earlier one beside it; beside it are %v", aside)
	}
}

// Going back after an upgrade must leave nothing for the next migration to trip on.
func TestARestoreReplacesItsOwnSchemaAndNoOther(t *testing.T) {
	t.Parallel()
	url, archive := pgtest.URL(t), filepath.Join(t.TempDir(), "backup.zip")
	execute := func(sql string) error {
		db, err := pgx.Connect(t.Context(), url)
		noError(t, err)
		defer db.Close(t.Context())
		_, err = db.Exec(t.Context(), sql)
		return err
	}
	noError(t, execute("CREATE SCHEMA ours; CREATE TABLE public.neighbours ()"))
	in := newInstance(t, "--database-url", url+"&search_path=ours")
	in.start(t)
	in.onState(t, exitOK, "backup", archive)
	in.Stop()

	noError(t, execute("CREATE TABLE ours.later ()"))
	in.onState(t, exitOK, "restore", archive, "--force")
	in.run(t, exitError, "restore", archive, "--force", "--data-dir", in.dataDir, "--database-url", url).wantText(t, "not a registry's")
	noError(t, execute("CREATE TABLE ours.later (); SELECT FROM public.neighbours, ours.instance"))

	in.flags = []string{"--database-url", pgtest.URL(t)}
	in.onState(t, exitError, "restore", archive).wantText(t, "public.instance")
}

func TestADamagedArchiveCostsNothing(t *testing.T) {
	t.Parallel()
	in, archive := serve(t), filepath.Join(t.TempDir(), "backup.zip")
	in.onState(t, exitOK, "backup", archive)
	in.revoke(t, exampleEndpoint)
	in.Stop()

	whole := readFile(t, archive)
	flipped := slices.Clone(whole)
	flipped[len(whole)/2] ^= 1
	for _, damaged := range [][]byte{nil, whole[:len(whole)-30], flipped} {
		in.onState(t, exitError, "restore", tempFile(t, "damaged.zip", damaged), "--force").wantText(t, "damaged")
	}
	in.onState(t, exitError, "restore", tempFile(t, "short.zip", withShortDump(t, whole)), "--force").wantText(t, "pg_restore")

	in.start(t)
	in.wantDecision(t, exampleEndpoint, trust.Deny, trust.ReasonRevoked)
}

// withShortDump returns an archive whose checksums hold, and whose dump fails only
// when most of it has been loaded.
func withShortDump(t *testing.T, archive []byte) []byte {
	t.Helper()
	from, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	noError(t, err)
	var short bytes.Buffer
	to := zip.NewWriter(&short)
	for _, file := range from.File {
		size := int64(file.UncompressedSize64)
		if file.Name != keyFileName {
			size -= 100
		}
		content, err := file.Open()
		noError(t, err)
		entry, err := to.Create(file.Name)
		noError(t, err)
		_, err = io.CopyN(entry, content, size)
		noError(t, err)
	}
	noError(t, to.Close())
	return short.Bytes()
}
