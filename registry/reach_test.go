package registry_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

const monitoring = "mode: monitor"

func mirrorsVerdict(t *testing.T, r *registrytest.Registry, c registrytest.Client, locator trust.Locator) trust.Verdict {
	t.Helper()
	mirror, err := host.OpenMirror(t.Context(), host.Config{URL: r.URL, Token: c.Token, Org: c.Org})
	if err != nil {
		t.Fatal(err)
	}
	defer mirror.Close()
	return mirror.Decide(locator).Verdict
}

// wantEverywhere holds the API, a mirror and an export to one verdict. A denial must be a revocation.
func wantEverywhere(t *testing.T, r *registrytest.Registry, c registrytest.Client, endpoint string, want trust.Verdict) {
	t.Helper()
	if d := c.Decide(endpoint); d.Verdict != want || d.Has(trust.ReasonRevoked) != (want == trust.Deny) {
		t.Errorf("%s: the API says %s %v, want %s", endpoint, d.Verdict, d.Reasons, want)
	}
	if got := mirrorsVerdict(t, r, c, host.Remote(endpoint)); got != want {
		t.Errorf("%s: a mirror says %s, want %s", endpoint, got, want)
	}
	allowed, _, _ := strings.Cut(c.Text(c.OrgPath("/allowlist?format=claude-code")), "deniedMcpServers")
	if strings.Contains(allowed, endpoint) != (want == trust.Allow) {
		t.Errorf("%s: want %s, and the export allows %s", endpoint, want, allowed)
	}
}

// listAt registers and approves a card that is at a path of a site, and lists one endpoint.
func listAt(c registrytest.Client, site *registrytest.Site, path, endpoint string) v1.Server {
	card := site.Card()
	card.Name, card.Endpoints = "com.acme/"+strings.Trim(strings.ReplaceAll(path, "/", "-"), "-"), []string{endpoint}
	site.Put(path, card.JSON())
	server := c.CrawlOne(site.URL + path)
	c.Approve(server)
	return server
}

func revokeForAll(c registrytest.Client, target trust.Target) v1.RevocationResult {
	return registrytest.Post[v1.RevocationResult](c, "/v1/revocations", v1.RevocationRequest{Target: target, Reason: "compromised"})
}

func liftAndTell(c registrytest.Client, id string) v1.RevocationResult {
	return registrytest.Post[v1.RevocationResult](c, c.OrgPath("/revocations/"+id+"/lift"), v1.LiftRequest{Note: "mended"})
}

func TestAWholeSiteIsRevokedByAnyURLOnIt(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, elsewhere, acme := r.Site(), r.Site(), r.As(v1.Admin, "acme")
	spared, _ := approved(r)
	listAt(r.Client, site, "/card.json", site.Endpoint)
	listAt(r.Client, site, "/far.json", elsewhere.URL+"/far")
	listAt(r.Client, elsewhere, "/pointer.json", site.URL+"/pointed")
	listAt(acme, site, "/own.json", site.URL+"/own")

	for i, spelling := range []string{site.URL, site.Endpoint, site.URL + "/far.json?a=b", strings.Replace(site.URL, "http:", "HTTPS:", 1)} {
		result := revokeForAll(r.Client, trust.Target{Origin: spelling})
		if result.Effect.Total != 4+i || len(result.Effect.Exceptions) > 0 {
			t.Errorf("%s: %+v", spelling, result.Effect)
		}
		later := fmt.Sprintf("%s/later%d", elsewhere.URL, i)
		listAt(r.Client, site, fmt.Sprintf("/later%d.json", i), later)
		for _, endpoint := range []string{site.Endpoint, elsewhere.URL + "/far", site.URL + "/pointed", site.URL + "/never/listed", later} {
			wantEverywhere(t, r, r.Client, endpoint, trust.Deny)
		}
		wantEverywhere(t, r, acme, site.URL+"/own", trust.Deny)
		r.Expect(spared.Endpoint, trust.Allow)
		listed := r.RevocationList("").Revocations[0].Addresses
		if !slices.Contains(listed, site.Endpoint) || !slices.Contains(listed, site.URL+"/pointed") || slices.Contains(listed, site.URL+"/own") {
			t.Errorf("the public list has %v", listed)
		}
		r.Lift(result.Revocation)
		wantEverywhere(t, r, r.Client, later, trust.Allow)
	}
}

func TestAnOriginsIDSparesTheRestOfItsSite(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	alice := listAt(r.Client, site, "/alice.json", site.URL+"/alice")
	listAt(r.Client, site, "/bob.json", site.URL+"/bob")
	if effect := revokeForAll(r.Client, trust.Target{Origin: alice.OriginID}).Effect; effect.Total != 1 || len(effect.Scope) != 1 {
		t.Errorf("got %+v", effect)
	}
	wantEverywhere(t, r, r.Client, site.URL+"/alice", trust.Deny)
	wantEverywhere(t, r, r.Client, site.URL+"/bob", trust.Allow)
}

func TestAPublisherWithdrawsItsListingOfAPackage(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	const purl = "pkg:npm/issues@1.0.0"
	card := []byte(`{"name": "com.acme/issues", "packages": [{"registryType": "npm", "identifier": "issues", "version": "1.0.0"}]}`)
	want := func(verdict trust.Verdict) {
		t.Helper()
		if api, mirror := r.DecideOn("package", purl).Verdict, mirrorsVerdict(t, r, r.Client, host.Package(purl)); api != verdict || mirror != verdict {
			t.Errorf("the API says %s and a mirror %s, want %s", api, mirror, verdict)
		}
	}
	site, other := r.Site(), r.Site()
	site.Put(registrytest.CardPath, card)
	other.Put(registrytest.CardPath, card)
	p := submitted(r, site)
	server := p.crawl().Servers[0]
	r.Approve(server)
	want(trust.Allow)
	p.RevokeForAll(trust.Target{ServerID: server.ID})
	want(trust.Deny)
	r.Approve(r.CrawlOne(other.URL))
	want(trust.Allow)
}

func TestTheEffectNamesWhatIsStillAllowedOrDenied(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	impostor := r.Publish(r.Site(), site.Card())
	if effect := revokeForAll(r.Client, trust.Target{ServerID: impostor.ID}).Effect; len(effect.Exceptions) != 1 || !strings.Contains(effect.Exceptions[0], site.Endpoint) {
		t.Errorf("revoking a copy of a card: %+v", effect)
	}

	first, second := revokeForAll(r.Client, trust.Target{ServerID: server.ID}), revokeForAll(r.Client, trust.Target{Endpoint: site.Endpoint})
	if first.Effect.Total != 2 || second.Effect.Total != 0 {
		t.Errorf("the first has %+v, and the second %+v", first.Effect, second.Effect)
	}
	if first.Effect.Message != "It denies 1 listed server, and covers 1 more, denied already." || second.Effect.Message != "It covers 2 listed servers, denied already." {
		t.Errorf("the first says %q, and the second %q", first.Effect.Message, second.Effect.Message)
	}
	if effect := liftAndTell(r.Client, first.ID).Effect; effect.Total != 0 || len(effect.Exceptions) == 0 {
		t.Errorf("lifting one of two: %+v", effect)
	}
	if effect := liftAndTell(r.Client, second.ID).Effect; !slices.Contains(effect.Servers, v1.AffectedServer{ID: server.ID, Name: server.Name}) {
		t.Errorf("lifting the last: %+v", effect)
	}
}

func TestRevokingTwiceIsOneRevocation(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	replicas, hook := []*registrytest.Registry{r, r.Replica()}, listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	pairs := [][2]trust.Target{
		{{Endpoint: site.Endpoint}, {Endpoint: strings.Replace(site.Endpoint, "http:", "https:", 1) + "/?key=1"}},
		{{Endpoint: "https://a.example/{x}/mcp"}, {Endpoint: "http://A.example:80/{y}/mcp"}},
		{{Origin: "https://b.example"}, {Origin: "http://WWW.b.example:8080/mcp"}},
		{{Package: "pkg:npm/acme@1.2.3"}, {Package: "pkg:npm/acme@v1.2.3"}},
	}
	for _, pair := range pairs {
		var results [2]v1.RevocationResult
		var both sync.WaitGroup
		for i, replica := range replicas {
			both.Go(func() { results[i] = revokeForAll(replica.Client, pair[i]) })
		}
		both.Wait()
		if results[0].ID != results[1].ID || results[0].Repeated == results[1].Repeated {
			t.Errorf("%s: got %+v", pair[0], results)
		}
		r.Lift(results[0].Revocation)
	}
	r.Expect(site.Endpoint, trust.Allow)
	if sent := registrytest.Get[v1.DeliveryList](r.Client, r.OrgPath("/webhooks/"+hook.ID+"/deliveries")).Deliveries; len(sent) != len(pairs) {
		t.Errorf("%d alerts for %d revocations", len(sent), len(pairs))
	}
	if r.Revoke(pairs[0][0]).ID == r.RevokeForAll(pairs[0][0]).ID {
		t.Error("two makers share a revocation")
	}
}

func TestOneLiftEndsStoredDuplicates(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	revocation := r.RevokeForAll(trust.Target{Endpoint: site.Endpoint})
	if _, err := r.SQL().Exec(t.Context(), `
		INSERT INTO revocations (id, target, reason, revoked_by, sequence) SELECT 'rev_again', target, reason, revoked_by, sequence + 1 FROM revocations`); err != nil {
		t.Fatal(err)
	}
	r.Lift(revocation)
	wantEverywhere(t, r, r.Client, site.Endpoint, trust.Allow)
}

func TestAPrivateAddressGoesOnlyToThoseWhoSeeIt(t *testing.T) {
	t.Parallel()
	const key = "SECRETKEY123456"
	for name, target := range map[string]func(v1.Server) trust.Target{
		"server":   func(s v1.Server) trust.Target { return trust.Target{ServerID: s.ID} },
		"origin":   func(s v1.Server) trust.Target { return trust.Target{Origin: s.OriginID} },
		"site":     func(s v1.Server) trust.Target { return trust.Target{Origin: s.Origin} },
		"endpoint": func(s v1.Server) trust.Target { return trust.Target{Endpoint: s.Endpoints[0].URL} },
		"version":  func(s v1.Server) trust.Target { return trust.Target{Digest: s.Digest} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			site, owner, outsider := r.Site(), r.As(v1.Admin, "acme"), r.As(v1.Admin, "globex")
			hook, endpoint := listenForAlerts(t, r, outsider, v1.WebhookRequest{}), site.URL+"/s/"+key+"/mcp"
			server := listAt(owner, site, "/s/"+key+"/card.json", endpoint)
			sequence := r.RevocationList("").Sequence
			wantHidden := func() {
				t.Helper()
				public := r.RevocationList("")
				lists, _ := jsonout.Marshal([]signed.RevocationList{public, outsider.RevocationList("globex")})
				answers := []string{string(lists)}
				for _, path := range []string{
					"/v1/revocations?lifted=true", outsider.OrgPath("/revocations?lifted=true"), outsider.OrgPath("/audit?action=revocation"),
					outsider.OrgPath("/webhooks/" + hook.ID + "/deliveries"), outsider.OrgPath("/allowlist?format=claude-code"), outsider.DecisionPath(endpoint),
				} {
					answers = append(answers, outsider.Text(path))
				}
				seen := strings.Join(answers, "\n")
				for _, secret := range []string{key, site.URL, server.ID, server.Digest.String()} {
					if strings.Contains(seen, secret) {
						t.Errorf("an outsider sees %s in %s", secret, seen)
					}
				}
				if public.Sequence < sequence {
					t.Errorf("the sequence fell from %d to %d", sequence, public.Sequence)
				}
				sequence = public.Sequence
			}

			revocation := r.RevokeForAll(target(server))
			wantEverywhere(t, r, owner, endpoint, trust.Deny)
			wantHidden()
			// The release recorded nothing about who had the target.
			if _, err := r.SQL().Exec(t.Context(), "UPDATE revocations SET private = NULL"); err != nil {
				t.Fatal(err)
			}
			wantHidden()

			sharer := r.As(v1.Admin, "initech")
			listAt(sharer, site, "/s/"+key+"/card.json", endpoint)
			wantEverywhere(t, r, sharer, endpoint, trust.Deny)
			if list, _ := jsonout.Marshal(sharer.RevocationList("initech")); strings.Contains(string(list), server.ID) {
				t.Errorf("another owner of the address learns of the server: %s", list)
			}

			r.Lift(revocation)
			wantHidden()
			if lifted := r.RevocationList("").Lifted; len(lifted) != 1 {
				t.Errorf("a mirror that was once told would never see it lifted: %v", lifted)
			}
		})
	}
}

func TestAddingARevokedAddressPrivatelyHidesNothing(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	r.RevokeForAll(trust.Target{Endpoint: site.Endpoint})
	r.As(v1.Admin, "acme").Publish(site, site.Card())
	if public := r.RevocationList("").Revocations; len(public) != 1 {
		t.Errorf("the public list has %v", public)
	}
}

func TestNotesStayWithAdminsAndReasonsReachHosts(t *testing.T) {
	t.Parallel()
	const note, reason = "PRIVATE", "PUBLIC"
	r := registrytest.Start(t)
	site, admin, member := r.Site(), r.As(v1.Admin, "acme"), r.As(v1.Host, "acme")
	server := r.Publish(site, site.Card())
	wantSeen := func(step string, wantReason bool) {
		t.Helper()
		_, payload, _ := strings.Cut(member.Text(member.OrgPath("/allowlist")), ".")
		payload, _, _ = strings.Cut(payload, ".")
		allowlist, _ := base64.RawURLEncoding.DecodeString(payload)
		decision := member.Text(member.DecisionPath(site.Endpoint))
		seen := decision + string(allowlist) + member.Text("/v1/servers") + member.Text("/v1/servers/"+server.ID) +
			member.Text(member.OrgPath("/revocations?lifted=true")) + admin.Text(admin.OrgPath("/audit?action=revocation"))
		if strings.Contains(seen, note) || strings.Contains(decision, reason) != wantReason {
			t.Errorf("after %s: %s", step, seen)
		}
		if !strings.Contains(r.Text("/v1/audit?limit=1"), note) {
			t.Errorf("after %s the audit trail lacks the note", step)
		}
	}
	post := func(c registrytest.Client, path string, body any) {
		t.Helper()
		if status := c.Status(http.MethodPost, c.OrgPath(path), body); status >= http.StatusMultipleChoices {
			t.Fatalf("%s: %d", path, status)
		}
	}

	post(admin, "/rejections", v1.RejectionRequest{Reviewed: admin.Review(server.ID).Reviewed, Note: note})
	wantSeen("a rejection with a note", false)
	post(admin, "/rejections", v1.RejectionRequest{Reviewed: admin.Review(server.ID).Reviewed, Note: note, Reason: reason})
	wantSeen("a rejection with a reason", true)
	post(admin, "/approvals", v1.ApprovalRequest{Reviewed: admin.Review(server.ID).Reviewed, Note: note})
	wantSeen("an approval", false)
	post(admin, "/servers/"+url.PathEscape(server.ID)+"/approval/withdraw", v1.WithdrawalRequest{Note: note, Reason: reason})
	wantSeen("a withdrawal", true)
	revocation := registrytest.Post[trust.Revocation](r.Client, "/v1/revocations", v1.RevocationRequest{Target: trust.Target{ServerID: server.ID}, Note: note, Reason: reason})
	wantSeen("a revocation", true)
	post(r.Client, "/revocations/"+revocation.ID+"/lift", v1.LiftRequest{Note: note})
	wantSeen("a lifting", true) // the withdrawal's again
}

func TestAPublicTemplateDoesNotPublishAPrivateValue(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, owner := r.Site(), r.As(v1.Admin, "acme")
	template, endpoint := site.Card(), site.URL+"/s/SECRETKEY123456/mcp"
	template.Endpoints = []string{site.URL + "/s/{key}/mcp"}
	r.Publish(site, template)
	listAt(owner, site, "/own.json", endpoint)

	r.RevokeForAll(trust.Target{Endpoint: endpoint})
	wantEverywhere(t, r, owner, endpoint, trust.Deny)
	r.RevokeForAll(trust.Target{Endpoint: site.URL + "/s/unlisted/mcp"})
	if public := r.RevocationList("").Revocations; len(public) != 1 || public[0].Endpoint == endpoint {
		t.Errorf("the public list has %+v", public)
	}
}

func TestTheEffectCountsAnotherApprovedListingThatIsDeniedToo(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	endpoint := strings.Replace(r.Site().Endpoint, "127.0.0.1", "localhost", 1)
	first := listAt(r.Client, r.Site(), "/first.json", endpoint)
	listAt(r.Client, r.Site(), "/second.json", endpoint)
	if effect := revokeForAll(r.Client, trust.Target{ServerID: first.ID}).Effect; effect.Total != 2 {
		t.Errorf("got %+v", effect)
	}
	wantEverywhere(t, r, r.Client, endpoint, trust.Deny)
}

func TestWhatARevocationDeniedStaysDeniedWhenTheCardChanges(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]func(v1.Server) trust.Target{
		"server": func(s v1.Server) trust.Target { return trust.Target{ServerID: s.ID} },
		"origin": func(s v1.Server) trust.Target { return trust.Target{Origin: s.OriginID} },
		"site":   func(s v1.Server) trust.Target { return trust.Target{Origin: s.Origin} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t)
			lender, direct := approved(r)
			bystander, _ := approved(r)
			site, outsider := r.Site(), r.As(v1.Admin, "globex")
			outsider.Approve(direct)
			revocation := revokeForAll(r.Client, target(listAt(r.Client, site, "/card.json", lender.Endpoint)))

			edited := site.Card()
			edited.Name, edited.Endpoints = "com.acme/card.json", []string{bystander.Endpoint}
			site.Put("/card.json", edited.JSON())
			r.CrawlOne(site.URL + "/card.json")
			wantEverywhere(t, r, r.Client, lender.Endpoint, trust.Deny)
			wantEverywhere(t, r, r.Client, bystander.Endpoint, trust.Allow)
			wantEverywhere(t, r, outsider, lender.Endpoint, trust.Allow)
			enactPolicy(t, r.Client, monitoring)
			wantEverywhere(t, r, r.Client, lender.Endpoint, trust.Deny)
			enactPolicy(t, r.Client, "{}")

			if effect := liftAndTell(r.Client, revocation.ID).Effect; !slices.Contains(effect.Servers, v1.AffectedServer{ID: direct.ID, Name: direct.Name}) {
				t.Errorf("lifting it: %+v", effect)
			}
			wantEverywhere(t, r, r.Client, lender.Endpoint, trust.Allow)
		})
	}
}

func TestARevokedServerStaysItselfUnderANewNameAndAddress(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, server := approved(r)
	revocation := r.RevokeForAll(trust.Target{ServerID: server.ID})
	disguise := func(word string) v1.Server {
		card := site.Card()
		card.Name, card.Endpoints = "org.other/"+word, []string{site.URL + "/" + word}
		return r.Publish(site, card)
	}
	r.Approve(disguise("first"))
	wantEverywhere(t, r, r.Client, site.URL+"/first", trust.Deny)
	enactPolicy(t, r.Client, monitoring)
	wantEverywhere(t, r, r.Client, site.URL+"/first", trust.Deny)
	r.Lift(revocation)
	if disguise("second").ID == server.ID {
		t.Error("a server that is not revoked was paired with a stranger")
	}
}

func TestRevokingAnAddressNearAPrivateOneKeepsItsSecret(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, owner, outsider := r.Site(), r.As(v1.Admin, "acme"), r.As(v1.Admin, "globex")
	listAt(r.Client, site, "/public.json", site.URL+"/t/{key}/mcp")
	listAt(owner, site, "/own.json", site.URL+"/s/orchid/mcp")
	listAt(outsider, site, "/other.json", site.URL+"/s/tulip/sse")
	enactPolicy(t, owner, monitoring)
	enactPolicy(t, outsider, monitoring)

	for _, path := range []string{"/s/orchid/sse", "/s/orchid", "/s/orchid/mcp/more", "/v2/orchid/mcp"} {
		r.RevokeForAll(trust.Target{Endpoint: site.URL + path})
		if mirrorsVerdict(t, r, owner, host.Remote(site.URL+path)) != trust.Deny {
			t.Errorf("the owner's mirror lets %s through", path)
		}
		outsider.Expect(site.URL+path, trust.Deny, trust.ReasonRevoked)
	}
	r.RevokeForAll(trust.Target{Endpoint: site.URL + "/s/orchid/{transport}/x"})
	r.RevokeForAll(trust.Target{Endpoint: site.URL + "/t/SECRETKEY123456/mcp"})
	outsider.Expect(site.URL+"/t/SECRETKEY123456/mcp", trust.Deny, trust.ReasonRevoked)

	plain := []string{site.URL + "/sse", "https://xk7qz9w2.example/mcp", "https://{tenant}.c.example/{region}/mcp"}
	for _, endpoint := range plain {
		r.RevokeForAll(trust.Target{Endpoint: endpoint})
	}
	for _, list := range []signed.RevocationList{r.RevocationList(""), outsider.RevocationList("globex")} {
		var listed []string
		for _, revocation := range list.Revocations {
			listed = append(listed, revocation.Endpoint+revocation.Origin)
		}
		if !slices.Equal(listed, plain) {
			t.Errorf("a list has %v, want %v", listed, plain)
		}
	}
}

func TestAKeyOnASiteThatNobodyListsReachesEveryMirrorAndNotThePublic(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	keyed := []string{"https://a.example/SECRETKEY123456", "https://a.example/1798940000/mcp", "https://a.example/token/orchid/mcp", "https://secretkey123456.a.example/mcp"}
	for _, endpoint := range keyed {
		r.RevokeForAll(trust.Target{Endpoint: endpoint})
	}
	r.RevokeForAll(trust.Target{Origin: "https://secretkey123456.b.example"})

	later := r.As(v1.Admin, "later")
	enactPolicy(t, later, monitoring)
	for _, endpoint := range append(keyed, "https://secretkey123456.b.example/mcp") {
		wantEverywhere(t, r, later, endpoint, trust.Deny)
	}
	if public := r.RevocationList("").Revocations; len(public) > 0 {
		t.Errorf("the public list has %+v", public)
	}
}

func TestAPublisherRevokesAndLiftsAKeyWithoutPublishingIt(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	site := r.Site()
	card, keyed := site.Card(), site.URL+"/s/SECRETKEY123456/mcp"
	card.Endpoints = []string{site.URL + "/s/{key}/mcp"}
	site.Put(registrytest.CardPath, card.JSON())
	p := submitted(r, site)
	p.crawl()
	revocation := p.RevokeForAll(trust.Target{Endpoint: keyed})
	r.Expect(keyed, trust.Deny, trust.ReasonRevoked)
	if public := r.RevocationList("").Revocations; len(public) > 0 {
		t.Errorf("the public list has %+v", public)
	}
	if status := p.tryLift(revocation); status != http.StatusOK {
		t.Errorf("lifting it: %d", status)
	}
}

func TestRevokingASiteOrACardAsAnEndpointSaysWhatItLeaves(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, _ := approved(r)
	approved(r)
	for _, url := range []string{site.URL, site.URL + registrytest.CardPath} {
		if message := revokeForAll(r.Client, trust.Target{Endpoint: url}).Effect.Message; !strings.Contains(message, "leaves 1 server on that site untouched") {
			t.Errorf("%s: %s", url, message)
		}
	}
	r.Expect(site.Endpoint, trust.Allow)
}

func TestMirrorsLearnThatANewListingReplacesAWithdrawnOne(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t, openSubmissions)
	site, lender := r.Site(), r.Site()
	site.Put(registrytest.CardPath, lender.Card().JSON())
	p := submitted(r, site)
	server := p.crawl().Servers[0]
	r.Approve(server)
	enactPolicy(t, r.Client, monitoring)
	p.RevokeForAll(trust.Target{ServerID: server.ID})
	wantEverywhere(t, r, r.Client, lender.Endpoint, trust.Deny)

	r.Publish(lender, lender.Card())
	if api, mirror := r.Decide(lender.Endpoint).Verdict, mirrorsVerdict(t, r, r.Client, host.Remote(lender.Endpoint)); api != trust.Allow || mirror != api {
		t.Errorf("the API says %s, and a mirror %s", api, mirror)
	}
}

func TestARevokedKeyReachesTheMirrorsThatWouldAllowIt(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, outsider := r.Site(), r.As(v1.Admin, "globex")
	card, keyed := site.Card(), site.URL+"/s/SECRETKEY123456/mcp"
	card.Endpoints = []string{site.URL + "/s/{key}/mcp"}
	request := v1.ApprovalRequest{Reviewed: r.Review(r.Publish(site, card).ID).Reviewed}
	request.Values = map[string][]string{"key": {trust.AnyValue}}
	registrytest.Post[trust.Ruling](r.Client, r.OrgPath("/approvals"), request)

	r.RevokeForAll(trust.Target{Endpoint: keyed})
	for endpoint, want := range map[string]trust.Verdict{keyed: trust.Deny, site.URL + "/s/another/mcp": trust.Allow} {
		if got := mirrorsVerdict(t, r, r.Client, host.Remote(endpoint)); got != want {
			t.Errorf("%s: a mirror says %s, want %s", endpoint, got, want)
		}
	}
	if told := slices.Concat(r.RevocationList("").Revocations, outsider.RevocationList("globex").Revocations); len(told) > 0 {
		t.Errorf("outsiders are told %+v", told)
	}
}
