package backup_test

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/lists"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

// fromEachSource runs a test once with only the old database, and once with only the journal.
// Its restore returns the registry, started again.
func fromEachSource(t *testing.T, test func(t *testing.T, r *registrytest.Registry, restore restorer)) {
	t.Helper()
	t.Parallel()
	for source, loseTheOther := range map[string]func(*registrytest.Cluster){
		"the old database": (*registrytest.Cluster).LoseJournal, "the journal": (*registrytest.Cluster).LoseDatabase,
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			test(t, r, func(archive string) (*registrytest.Registry, store.Carried) {
				t.Helper()
				loseTheOther(r.Cluster)
				done := r.Restore(archive)
				if done.Held || len(done.Sources) != 1 || !strings.HasPrefix(done.Sources[0], source) {
					t.Fatalf("restored %+v, want all from %s", done, source)
				}
				return r.Replica(), done.Carried
			})
		})
	}
}

type restorer = func(archive string) (*registrytest.Registry, store.Carried)

func wantCarried(t *testing.T, got, want store.Carried) {
	t.Helper()
	if got != want {
		t.Errorf("carried %+v, want %+v", got, want)
	}
}

func TestRevocationsAreCarriedOver(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		untouched, _ := approved(r)
		bad, badServer := approved(r)
		liftedOnly, liftedServer := approved(r)
		repaired, _ := approved(r)
		versioned, _ := approved(r)
		before := r.RevokeForAll(trust.Target{ServerID: liftedServer.ID})
		archive := r.Backup()

		revocation := r.RevokeForAll(trust.Target{ServerID: badServer.ID})
		r.Lift(before)
		passing := r.Lift(r.RevokeForAll(trust.Target{Endpoint: repaired.Endpoint}))
		second := versioned.Card()
		second.Version = "1.0.1"
		r.Revoke(trust.Target{Digest: r.Publish(versioned, second).Digest})
		later, laterServer := approved(r)
		r.RevokeForAll(trust.Target{ServerID: laterServer.ID})
		r.As(v1.Admin, "later").Revoke(trust.Target{Endpoint: untouched.Endpoint})

		// The second time, the source is what the first restore left.
		for range 2 {
			var carried store.Carried
			r, carried = restore(archive)
			wantCarried(t, carried, store.Carried{Revocations: 4, Lifted: 1, Outdated: 1})
			r.Expect(untouched.Endpoint, trust.Allow)
			r.Expect(repaired.Endpoint, trust.Allow)
			for _, site := range []*registrytest.Site{bad, liftedOnly, later, versioned} {
				r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
			}
		}
		r.Approve(r.CrawlOne(later.URL))
		r.Expect(later.Endpoint, trust.Deny, trust.ReasonRevoked)
		r.As(v1.Host, "later").Expect(untouched.Endpoint, trust.Deny, trust.ReasonRevoked)
		if lifted := r.RevocationList("").Lifted; len(lifted) != 1 || lifted[0].ID != passing.ID {
			t.Errorf("mirrors are told of the liftings %v, want %s", lifted, passing.ID)
		}
		trail := registrytest.Get[v1.AuditList](r.As(v1.Admin, "later"), "/v1/orgs/later/audit?subject="+revocation.ID).Entries
		if len(trail) != 1 || trail[0].Actor != "restore" {
			t.Errorf("the trail has %+v", trail)
		}

		second.Version = "1.0.2"
		r.Approve(r.Publish(versioned, second))
		r.Expect(versioned.Endpoint, trust.Allow)
		r.Lift(revocation)
		r.Expect(bad.Endpoint, trust.Allow)
	})
}

func TestAnAutomaticRevocationKeepsItsCause(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		archive, cause := r.Backup(), store.Cause{Key: "advisory:MAL-1", Package: "pkg:npm/p@1.0.0"}
		err := r.Store.Write(t.Context(), func(tx *store.Tx) error {
			_, err := r.Core.Revocations.RevokeFor(t.Context(), tx, "advisories", cause, "malware")
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		r.RevokeForAll(trust.Target{Package: cause.Package})

		r, carried := restore(archive)
		wantCarried(t, carried, store.Carried{Revocations: 2})
		if made := must(r.Store.AutomaticRevocations(t.Context(), "", "")); len(made) != 1 || made[0].Cause != cause {
			t.Errorf("the automatic revocations are %+v", made)
		}
	})
}

func TestARevocationKeepsTheReachThatItGained(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		site, server := approved(r)
		r.RevokeForAll(trust.Target{ServerID: server.ID})
		archive := r.Backup()
		moved := site.Card()
		moved.Endpoints = []string{site.URL + "/moved"}
		r.Publish(site, moved)
		site.Serve(site.Card())

		r, carried := restore(archive)
		wantCarried(t, carried, store.Carried{Widened: 1, Outdated: 1})
		r.Expect(moved.Endpoints[0], trust.Deny, trust.ReasonRevoked)
	})
}

func TestAccessStaysEnded(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		ctx, org := t.Context(), r.In(r.Org)
		kept, revoked := r.As(v1.Host, r.Org), r.As(v1.Admin, r.Org)
		path := must(org.RotateBasePath(ctx))
		hook := must(org.AddWebhook(ctx, v1.WebhookRequest{URL: r.Site().URL}))
		keyed := r.SetKey(r.Site().Endpoint, "the-servers-own-key")
		withdrawn, server := approved(r)
		archive := r.Backup()

		must(r.RevokeToken(ctx, registrytest.Get[v1.Caller](revoked, "/v1/whoami").TokenID, ""))
		later := r.As(v1.Admin, r.Org)
		laterPath := must(org.RotateBasePath(ctx))
		must(org.DeleteWebhook(ctx, hook.ID))
		must(r.RemoveCredential(ctx, keyed.ID))
		must(r.WithdrawOrigin(ctx, server.OriginID, ""))
		for _, secret := range []string{revoked.Token, later.Token, r.Token, hook.Secret, "the-servers-own-key", must(url.Parse(laterPath.URL)).Path[3:]} {
			if strings.Contains(journalText(r), secret) {
				t.Errorf("the journal holds the secret %s", secret)
			}
		}

		r, carried := restore(archive)
		wantCarried(t, carried, store.Carried{Tokens: 1, BasePaths: 1, Webhooks: 1, Credentials: 1, Origins: 1})
		for token, want := range map[string]int{kept.Token: http.StatusOK, revoked.Token: http.StatusUnauthorized, later.Token: http.StatusUnauthorized} {
			client := r.Client
			client.Token = token
			if got := client.Status(http.MethodGet, "/v1/whoami", nil); got != want {
				t.Errorf("a token got %d, want %d", got, want)
			}
		}
		if got := r.Status(http.MethodGet, must(url.Parse(path.URL)).Path+"/v0.1/servers", nil); got != http.StatusNotFound {
			t.Errorf("the replaced base path answers %d", got)
		}
		if hooks, origin := must(r.In(r.Org).Webhooks(ctx)), must(r.Origin(ctx, keyed.ID)); len(hooks.Webhooks) > 0 || origin.Credential != nil {
			t.Errorf("back are the webhooks %v and the credential %v", hooks, origin.Credential)
		}
		r.Expect(withdrawn.Endpoint, trust.Review, trust.ReasonDelisted)
	})
}

func TestAReplacedOperatorTokenAndKeyStayReplaced(t *testing.T) {
	t.Parallel()
	const successor = "the-second-token-of-the-operator-0123456789"
	r := registrytest.Start(t)
	archive := r.Backup()
	newKey := must(lists.AddKey(r.KeyFile))
	r.Stop()
	r = r.Replica()
	must(r.Core.Accounts.Bootstrap(t.Context(), successor))
	r.LoseDatabase()

	done := r.Restore(archive)
	wantCarried(t, done.Carried, store.Carried{Tokens: 1, Keys: 1})
	db := must(store.Open(t.Context(), r.DatabaseURL))
	defer db.Close()
	tokens, keys := must(db.Tokens(t.Context(), "")), must(db.SigningKeys(t.Context()))
	if len(tokens) != 1 || tokens[0].Hash != sha256.Sum256([]byte(successor)) || len(keys) != 2 || keys[1].ID != newKey || done.NewerKey || done.LostKey {
		t.Errorf("restored %+v, with the tokens %v and the keys %v", done, tokens, keys)
	}
}

func TestRefusalsAndNarrowerApprovalsAreCarriedOver(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		sites, servers := map[string]*registrytest.Site{}, map[string]v1.Server{}
		offer := func(name string, tools ...string) {
			card := sites[name].Card()
			card.Tools = tools
			servers[name] = r.Publish(sites[name], card)
		}
		approve := func(name string, terms trust.Terms) { r.ApproveShown(r.Review(servers[name].ID).Reviewed, terms) }
		for _, name := range []string{"withdrawn", "rejected", "fewer tools", "expiring", "wider", "shrunk", "unapproved"} {
			sites[name] = r.Site()
			offer(name, "search", "delete")
		}
		for _, name := range []string{"withdrawn", "fewer tools", "expiring", "shrunk"} {
			approve(name, trust.Terms{})
		}
		approve("wider", trust.Terms{Tools: []string{"search"}})
		archive := r.Backup()

		if status := r.Status(http.MethodPost, r.OrgPath("/servers/"+servers["withdrawn"].ID+"/approval/withdraw"), map[string]string{"note": "gone"}); status != http.StatusOK {
			t.Fatal("the withdrawal got", status)
		}
		r.RejectShown(r.Review(servers["rejected"].ID).Reviewed)
		approve("fewer tools", trust.Terms{Tools: []string{"search"}})
		approve("expiring", trust.Terms{ExpiresAt: time.Now().Add(time.Hour)})
		approve("wider", trust.Terms{})
		approve("unapproved", trust.Terms{})
		offer("shrunk", "search")
		approve("shrunk", trust.Terms{})

		r, carried := restore(archive)
		wantCarried(t, carried, store.Carried{Withdrawals: 2, Rejections: 1, Narrowed: 2, Outdated: 1})
		for _, name := range []string{"withdrawn", "rejected", "shrunk"} {
			r.Expect(sites[name].Endpoint, trust.Review, trust.ReasonNotApproved, trust.ReasonRejected)
			r.Review(servers[name].ID)
		}
		r.Expect(sites["unapproved"].Endpoint, trust.Review, trust.ReasonNotApproved)
		for _, name := range []string{"fewer tools", "wider"} {
			if tools := r.Expect(sites[name].Endpoint, trust.Allow).AllowedTools; !tools.Names("search") || tools.Names("delete") {
				t.Errorf("%s allows %v", name, tools)
			}
		}
		r.Expect(sites["expiring"].Endpoint, trust.Allow)
		r.Advance(2 * time.Hour)
		r.Expect(sites["expiring"].Endpoint, trust.Review, trust.ReasonExpired)
	})
}

func TestReleasesKeepTheirOwnApprovals(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		approve := func(purl string) string {
			server := registrytest.Post[v1.Server](r.Client, r.OrgPath("/servers"), v1.LocalServerRequest{Name: "files", Package: purl})
			r.ApproveShown(r.Review(server.ID).Reviewed, trust.Terms{})
			return server.ID
		}
		approve("pkg:npm/files@1.0.0")
		id := approve("pkg:npm/files@1.1.0")
		archive := r.Backup()
		must(r.In(r.Org).Retire(t.Context(), id, v1.RetirementRequest{Version: "1.0.0", Note: "old"}))
		approve("pkg:npm/files@1.2.0")

		r, carried := restore(archive)
		wantCarried(t, carried, store.Carried{Retirements: 1, Narrowed: 1})
		for purl, allowed := range map[string]bool{"pkg:npm/files@1.0.0": false, "pkg:npm/files@1.1.0": true, "pkg:npm/files@1.2.0": false} {
			if d := r.DecideOn("package", purl); (d.Verdict == trust.Allow) != allowed {
				t.Errorf("%s: %s %v", purl, d.Verdict, d.Reasons)
			}
		}
	})
}

func TestAPolicyThatEnforcedGoesOnEnforcing(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		site := r.Site()
		r.Publish(site, site.Card())
		loosened := r.As(v1.Admin, "loosened")
		setPolicy(t, r.Client, "mode: monitor")
		archive := r.Backup()
		setPolicy(t, r.Client, "mode: enforce")
		setPolicy(t, loosened, "mode: monitor")

		r, carried := restore(archive)
		wantCarried(t, carried, store.Carried{Policies: 1})
		r.Expect(site.Endpoint, trust.Review)
		r.As(v1.Host, "loosened").Expect(site.Endpoint, trust.Review)
	})
}

func TestAChangedServerIsNotAllowedOnItsOldFacts(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		grown, _ := approved(r)
		forged, _ := approved(r)
		same, _ := approved(r)
		archive := r.Backup()
		bigger := grown.Card()
		bigger.Tools = append(bigger.Tools, "delete")
		r.Publish(grown, bigger)
		forged.Sign(bigger, sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1"), time.Now())
		r.Crawl(forged.URL)
		r.Expect(forged.Endpoint, trust.Deny, trust.ReasonInvalidSignature)
		r.Crawl(same.URL)

		r, carried := restore(archive)
		wantCarried(t, carried, store.Carried{Outdated: 2})
		r.Expect(same.Endpoint, trust.Allow)
		for _, site := range []*registrytest.Site{grown, forged} {
			r.Expect(site.Endpoint, trust.Review, trust.ReasonStale)
			wantMirrored(t, r, site.Endpoint, trust.Review, trust.ReasonStale)
		}
		// A crawl that fails stands on the old facts too.
		forged.Close()
		r.Crawl(forged.URL)
		r.Expect(forged.Endpoint, trust.Review, trust.ReasonStale)
		r.Publish(grown, grown.Card())
		wantMirrored(t, r, grown.Endpoint, trust.Allow, trust.ReasonApproved)
	})
}

func TestAPrivateAddressStaysPrivateAndRevoked(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		archive := r.Backup()
		site := r.Site()
		site.Endpoint = site.URL + "/s/SECRETKEY123456/mcp"
		r.RevokeForAll(trust.Target{ServerID: r.As(v1.Admin, "acme").Publish(site, site.Card()).ID})

		r, _ = restore(archive)
		r.As(v1.Host, "acme").Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
		outsider := r.As(v1.Admin, "other")
		if shown := string(must(jsonout.Marshal(r.RevocationList("")))) + outsider.Text(outsider.OrgPath("/audit")); strings.Contains(shown, "SECRETKEY") {
			t.Errorf("others are shown %s", shown)
		}
	})
}

func TestAPublishersRevocationOutlivesItsOrigin(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		archive := r.Backup()
		site, server := approved(r)
		challenge := must(r.Submit(t.Context(), site.URL))
		site.Put(must(url.Parse(challenge.FileURL)).Path, []byte(challenge.Proof))
		must(r.VerifySubmission(t.Context(), challenge))
		publisher := r.Client
		publisher.Token = challenge.Token
		publisher.RevokeForAll(trust.Target{ServerID: server.ID})

		r, _ = restore(archive)
		r.Approve(r.CrawlOne(site.URL))
		r.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
	})
}

func TestARevokedServerThatTheBackupLacksStaysDenied(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		lender, _ := approved(r)
		archive := r.Backup()
		site := r.Site()
		card := site.Card()
		card.Endpoints = []string{lender.Endpoint}
		server := r.Publish(site, card)
		r.Approve(server)
		revocation := r.RevokeForAll(trust.Target{ServerID: server.ID})

		r, _ = restore(archive)
		r.Expect(lender.Endpoint, trust.Deny, trust.ReasonRevoked)
		r.Approve(r.Publish(site, site.Card()))
		setPolicy(t, r.Client, "mode: monitor")
		mirror, err := host.OpenMirror(t.Context(), host.Config{URL: r.URL, Token: r.Token, Org: r.Org})
		if err != nil {
			t.Fatal(err)
		}
		defer mirror.Close()
		for _, endpoint := range []string{lender.Endpoint, site.Endpoint} {
			r.Expect(endpoint, trust.Deny, trust.ReasonRevoked)
			if d := mirror.Decide(host.Remote(endpoint)); d.Verdict != trust.Deny {
				t.Errorf("a mirror says %s of %s", d.Verdict, endpoint)
			}
		}
		r.Lift(revocation)
		r.Expect(lender.Endpoint, trust.Allow)
		r.Expect(site.Endpoint, trust.Allow)
	})
}

func TestARevokedNeighbourOfAPrivateAddressStaysPrivate(t *testing.T) {
	fromEachSource(t, func(t *testing.T, r *registrytest.Registry, restore restorer) {
		site := r.Site()
		r.As(v1.Admin, "acme").Publish(site, site.Card())
		archive := r.Backup()
		r.RevokeForAll(trust.Target{Endpoint: site.URL + "/sse"})

		r, _ = restore(archive)
		if public, own := r.RevocationList("").Revocations, r.RevocationList("acme").Revocations; len(public) != 0 || len(own) != 1 {
			t.Errorf("the public list has %v, and the owner's %v", public, own)
		}
	})
}
