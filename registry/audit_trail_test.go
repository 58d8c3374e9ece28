package registry_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func auditOf(c registrytest.Client, query string) []v1.AuditEntry {
	return registrytest.Get[v1.AuditList](c, c.OrgPath("/audit"+query)).Entries
}

func timeParameter(at time.Time) string { return url.QueryEscape(at.Format(time.RFC3339Nano)) }

func TestAuditTrailRecordsEveryAct(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	alice, aliceToken := mint(r.As(v1.Admin, "acme"), v1.TokenRequest{Name: "alice", Role: v1.Admin})
	r.Advance(time.Hour)
	began := r.Clock.Now()

	site := r.Site()
	server := alice.Publish(site, site.Card())
	alice.RejectShown(asShown(server))
	alice.ApproveShown(asShown(server), trust.Terms{})
	registrytest.Post[trust.Ruling](alice, alice.OrgPath("/servers/"+server.ID+"/approval/withdraw"), v1.WithdrawalRequest{Note: "unused"})
	block := alice.Lift(alice.Revoke(trust.Target{ServerID: server.ID}))
	alice.Status(http.MethodPut, alice.OrgPath("/policy?note=stricter"), []byte("max_age: 24h"))
	_, token := mint(alice, v1.TokenRequest{Name: "ci", Role: v1.Host, Note: "for builds"})
	alice.Status(http.MethodDelete, "/v1/tokens/"+token.ID+"?note=leaked", nil)
	hook := registrytest.Post[v1.NewWebhook](alice, alice.OrgPath("/webhooks"), v1.WebhookRequest{URL: site.URL + "/T0K3N"})
	alice.Status(http.MethodDelete, alice.OrgPath("/webhooks/"+hook.ID), nil)
	local := addLocal(alice, v1.LocalServerRequest{Command: []string{"notes"}})

	entries := auditOf(alice, "?since="+timeParameter(began))
	var got []string
	for _, e := range slices.Backward(entries) {
		got = append(got, strings.TrimSpace(e.Action+" "+e.Subject+" "+e.Note))
		if e.Actor != "alice" || e.TokenID != aliceToken.ID || e.Org != "acme" || e.At.After(r.Clock.Now()) || len(e.Detail) == 0 {
			t.Errorf("incomplete: %+v", e)
		}
	}
	want := []string{
		"origin.added " + server.OriginID,
		"approval.rejected " + server.ID + " too much", "approval.granted " + server.ID + " reviewed", "approval.withdrawn " + server.ID + " unused",
		"revocation.added " + block.ID + " compromised", "revocation.lifted " + block.ID + " repaired",
		"policy.changed policy stricter",
		"token.created " + token.ID + " for builds", "token.revoked " + token.ID + " leaked",
		"webhook.added " + hook.ID, "webhook.deleted " + hook.ID,
		"server.added " + local.ID,
	}
	if !slices.Equal(got, want) {
		t.Errorf("recorded:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	for _, secret := range []string{alice.Token, token.Secret, hook.Secret, "T0K3N"} {
		if strings.Contains(r.Text("/v1/audit.jsonl"), secret) {
			t.Errorf("the trail holds the secret %s", secret)
		}
	}

	r.RevokeForAll(trust.Target{Package: "pkg:npm/evil"})
	for query, want := range map[string]int{
		"?action=approval": 3, "?action=approval.granted": 1, "?action=appr": 0, "?action=revocation": 3, "?subject=" + block.ID: 2,
		"?actor=alice": len(want), "?actor=alice&action=token": 2, "?until=" + timeParameter(began): 3,
	} {
		if got := auditOf(alice, query); len(got) != want {
			t.Errorf("%s selects %d entries, want %d", query, len(got), want)
		}
	}
}

func TestAuditTrailPagesAndExports(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const count = v1.MaxPageSize + 5
	_, err := r.SQL().Exec(t.Context(), `
		INSERT INTO audit (id, at, org, actor, token_id, action, subject, note)
		SELECT 'aud_' || translate(lpad(n::text, 20, '0'), '0189', 'abcd'), now(), 'default', 'alice', '', 'test.made', n, E'two\nlines'
		FROM generate_series(1, $1::int) n`, count)
	if err != nil {
		t.Fatal(err)
	}
	var paged, exported []string
	for cursor := ""; len(paged) == 0 || cursor != ""; {
		list := registrytest.Get[v1.AuditList](r.Client, r.OrgPath("/audit?action=test&limit=400&cursor="+cursor))
		for _, entry := range list.Entries {
			paged = append(paged, entry.Subject)
		}
		cursor = list.NextCursor
	}
	for line := range strings.Lines(r.Text(r.OrgPath("/audit.jsonl?action=test"))) {
		var entry v1.AuditEntry
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		exported = append(exported, entry.Subject)
	}
	if len(paged) != count || paged[count-1] != "1" || !slices.Equal(paged, exported) {
		t.Errorf("%d entries are paged and %d exported, want the same %d", len(paged), len(exported), count)
	}
}

func TestActAndItsRecordStandOrFallTogether(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, db := r.Site(), r.SQL()
	server := r.Publish(site, site.Card())
	host, token := mint(r.Client, v1.TokenRequest{Name: "ci", Role: v1.Host})
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	recorded := len(auditOf(r.Client, ""))
	act := func() {
		r.Status(http.MethodPost, r.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: asShown(server)})
		r.Status(http.MethodPost, r.OrgPath("/revocations"), v1.RevocationRequest{Target: trust.Target{ServerID: server.ID}, Reason: "compromised"})
		r.Status(http.MethodPut, r.OrgPath("/policy"), []byte("monitor: true"))
		r.Status(http.MethodDelete, "/v1/tokens/"+token.ID, nil)
	}
	for _, failing := range [][]string{{"audit"}, {"approvals", "revocations", "policies", "tokens"}} {
		for _, table := range failing {
			// This trigger fails at the commit, after every statement has succeeded.
			_, err := db.Exec(t.Context(), "CREATE CONSTRAINT TRIGGER fail AFTER INSERT OR UPDATE ON "+table+" INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse_rewrite()")
			if err != nil {
				t.Fatal(err)
			}
		}
		act()
		r.Sync()
		host.Expect(site.Endpoint, trust.Review, trust.ReasonNotApproved)
		if entries := auditOf(r.Client, ""); len(entries) != recorded || len(hook.log()) > 0 {
			t.Errorf("with %v failing there is an alert, or the entry %+v", failing, entries[0])
		}
		if _, err := db.Exec(t.Context(), "DROP TRIGGER fail ON "+failing[0]); err != nil {
			t.Fatal(err)
		}
	}
	for _, statement := range []string{"UPDATE audit SET actor = 'bob'", "DELETE FROM audit", "TRUNCATE audit", "DELETE FROM approvals"} {
		if _, err := db.Exec(t.Context(), statement); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s: got %v", statement, err)
		}
	}
}

func TestWhatWasApprovedAtATime(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	alice, _ := mint(r.Client, v1.TokenRequest{Name: "alice", Role: v1.Admin})
	bob, _ := mint(r.Client, v1.TokenRequest{Name: "bob", Role: v1.Admin})
	site := r.Site()
	first := r.Publish(site, site.Card())
	want := map[time.Time]trust.Ruling{}
	hold := func(approval trust.Ruling) {
		r.Advance(time.Hour)
		want[r.Clock.Now()] = approval
		r.Advance(time.Hour)
	}
	hold(trust.Ruling{})
	byAlice := alice.Approve(first)
	want[byAlice.At] = byAlice
	second := r.Publish(site, grown(site))
	bob.RejectShown(asShown(second))
	hold(trust.Ruling{By: "alice", Digest: first.Digest})
	bob.ApproveShown(asShown(second), trust.Terms{ExpiresAt: r.Clock.Now().Add(90 * time.Minute)})
	hold(trust.Ruling{By: "bob", Digest: second.Digest})
	hold(trust.Ruling{})
	alice.Approve(second)
	path := r.OrgPath("/servers/" + first.ID + "/approval")
	registrytest.Post[trust.Ruling](alice, path+"/withdraw", v1.WithdrawalRequest{Note: "unused"})
	hold(trust.Ruling{})

	for at, want := range want {
		if path := path + "?at=" + timeParameter(at); want.By == "" {
			wantStatus(t, path, r.Status(http.MethodGet, path, nil), http.StatusNotFound)
		} else if got := registrytest.Get[trust.Ruling](r.Client, path); got.By != want.By || got.Digest != want.Digest {
			t.Errorf("at %v: got %+v, want %+v", at, got, want)
		}
	}
	page := registrytest.Get[v1.RulingList](r.Client, r.OrgPath("/approvals?limit=3"))
	rest := registrytest.Get[v1.RulingList](r.Client, r.OrgPath("/approvals?cursor="+page.NextCursor)).Rulings
	if page.Rulings[0].Outcome != trust.Withdrawn || len(rest) != 2 || rest[1].ID != byAlice.ID {
		t.Errorf("the history is %+v, then %+v", page.Rulings, rest)
	}
}
