package backup_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

func TestWithoutASourceEverythingIsHeld(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	admin, monitored := r.As(v1.Admin, r.Org), r.As(v1.Admin, "monitored")
	monitored.Approve(server)
	setPolicy(t, monitored, "mode: monitor")
	setPolicy(t, admin, `auto_approve: {signers: [{issuer: "`+sigstoretest.GitHubIssuer+`", repository: "https://github.com/acme/*", ref: refs/tags/*}]}`)
	basePath := must(url.Parse(must(r.In(r.Org).RotateBasePath(t.Context())).URL)).Path
	archive := r.Backup()
	r.LoseDatabase()
	r.LoseJournal()
	// Restoring again, or a backup of what is held, must not pass for a source.
	for _, archive := range []func() string{func() string { return archive }, func() string { return archive }, r.Backup} {
		if done := r.Restore(archive()); !done.Held {
			t.Fatalf("restored %+v", done)
		}
	}

	r = r.Replica()
	other := r.Replica()
	admin.URL, monitored.URL = r.URL, r.URL
	for _, client := range []registrytest.Client{admin, monitored} {
		if d := client.Expect(site.Endpoint, trust.Review, trust.ReasonHeld); len(d.AllowedTools) > 0 {
			t.Errorf("a guard may use %v", d.AllowedTools)
		}
	}
	monitored.Expect("https://unknown.example/mcp", trust.Review, trust.ReasonHeld)
	wantMirrored(t, r, site.Endpoint, trust.Review, trust.ReasonHeld)
	watching := *r
	watching.Client = monitored
	wantMirrored(t, &watching, site.Endpoint, trust.Review, trust.ReasonHeld)
	offered := func() bool { return strings.Contains(r.Text(basePath+"/v0.1/servers"), site.Endpoint) }
	signed := r.Site()
	signed.Sign(signed.Card(), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1"), time.Now())
	r.Publish(signed, signed.Card())
	r.Expect(signed.Endpoint, trust.Review, trust.ReasonNotApproved)
	if queue := r.Queue(); offered() || len(queue) != 1 || !strings.Contains(r.Log.String(), "carded release-hold") {
		t.Errorf("the server is offered, the log is silent, or the queue has not just the new server: %d", len(queue))
	}
	if status := admin.Status(http.MethodPost, "/v1/tokens", v1.TokenRequest{Name: "heir", Role: v1.Admin}); status != http.StatusConflict {
		t.Errorf("an admin's new token got %d", status)
	}

	if !must(r.ReleaseHold(t.Context(), "checked")).Released || must(r.ReleaseHold(t.Context(), "again")).Released {
		t.Error("want the hold released once")
	}
	wantMirrored(t, other, site.Endpoint, trust.Allow, trust.ReasonApproved)
	r.Crawl(signed.URL)
	r.Expect(signed.Endpoint, trust.Allow)
	if trail := registrytest.Get[v1.AuditList](r.Client, "/v1/audit?action=hold.released").Entries; len(trail) != 1 || trail[0].Note != "checked" || !offered() {
		t.Errorf("the server is not offered, or the trail has %+v", trail)
	}
}

func TestOnlyAWholeJournalSparesTheHold(t *testing.T) {
	t.Parallel()
	write := func(path, text string) { must(0, os.WriteFile(path, []byte(text), 0o600)) }
	for name, test := range map[string]struct {
		spoil         func(r *registrytest.Registry, path, beforeBackup string)
		held, revoked bool
	}{
		"a torn last line": {func(r *registrytest.Registry, path, _ string) { write(path, journalText(r)+`{"entries":[{"sub`) }, false, true},
		"a damaged line":   {func(r *registrytest.Registry, path, _ string) { write(path, "x"+journalText(r)) }, true, true},
		"marked as behind": {func(_ *registrytest.Registry, path, _ string) { must(0, os.Chmod(path, 0o400)) }, true, true},
		"emptied":          {func(_ *registrytest.Registry, path, _ string) { write(path, "") }, true, false},
		"older":            {func(_ *registrytest.Registry, path, older string) { write(path, older) }, true, false},
		// An operator who has lost the database may well start the registry before restoring it.
		"beside a new registry's":     {func(r *registrytest.Registry, _, _ string) { r.Replica() }, false, true},
		"only that of a new registry": {func(r *registrytest.Registry, path, _ string) { r.Replica(); must(0, os.Remove(path)) }, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			older, path := journalText(r), r.JournalFiles()[0]
			site, _ := approved(r)
			archive := r.Backup()
			r.Revoke(trust.Target{Endpoint: site.Endpoint})
			r.LoseDatabase()
			test.spoil(r, path, older)
			spoilt, _ := os.ReadFile(path)

			done := r.Restore(archive)
			if after, _ := os.ReadFile(path); done.Held != test.held || string(after) != string(spoilt) {
				t.Errorf("restored %+v, or changed the journal", done)
			}
			if d := r.Replica().Decide(site.Endpoint); d.Verdict == trust.Allow || d.Has(trust.ReasonRevoked) != test.revoked {
				t.Errorf("%s %v", d.Verdict, d.Reasons)
			}
		})
	}
}

func TestTheJournalOfAReplicaThatStoppedFirstIsNotEnough(t *testing.T) {
	t.Parallel()
	first := registrytest.Start(t)
	site, _ := approved(first)
	elsewhere := t.TempDir()
	last := first.Replica(func(c *registrytest.Config) { c.Registry.JournalDir = elsewhere })
	archive := first.Backup()
	first.Stop()
	last.Revoke(trust.Target{Endpoint: site.Endpoint})
	last.LoseDatabase()
	if done := last.Restore(archive); !done.Held {
		t.Errorf("restored %+v", done)
	}

	last.LoseDatabase()
	own := must(filepath.Glob(filepath.Join(elsewhere, "*.jsonl")))[0]
	noError(t, os.Rename(own, strings.Replace(first.JournalFiles()[0], "-1.jsonl", "-2.jsonl", 1)))
	if done := last.Restore(archive); done.Held || done.Carried.Revocations != 1 {
		t.Errorf("with both files, restored %+v", done)
	}
}

func TestAJournalThatCannotBeWrittenIsToldOfAndMadeGood(t *testing.T) {
	t.Parallel()
	obstacle := filepath.Join(t.TempDir(), "file")
	noError(t, os.WriteFile(obstacle, nil, 0o600))
	r := registrytest.Start(t, func(c *registrytest.Config) { c.Registry.JournalDir = filepath.Join(obstacle, "journal") })
	revocation := r.Revoke(trust.Target{Endpoint: "https://bad.example/mcp"})
	eventually := func(what string, done func() bool) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("gave up waiting until", what)
			}
		}
	}
	eventually("the log and the metric tell", func() bool {
		return strings.Contains(r.Log.String(), "cannot write the journal") && strings.Contains(r.Text("/metrics"), "carded_journal_failing 1")
	})

	noError(t, os.Remove(obstacle))
	eventually("the revocation is in the journal", func() bool {
		for _, path := range must(filepath.Glob(filepath.Join(obstacle, "journal", "*.jsonl"))) {
			return strings.Contains(string(must(os.ReadFile(path))), revocation.ID) && must(os.Stat(path)).Mode().Perm() == 0o600
		}
		return false
	})
	if !strings.Contains(r.Text("/metrics"), "carded_journal_failing 0") {
		t.Error("the metric still tells of a failure")
	}
}
