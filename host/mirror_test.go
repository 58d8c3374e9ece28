package host_test

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

func payloadOf(jws string) string {
	payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(jws, ".")[1]) // the registry encoded it
	return string(payload)
}

// tampered returns a list with a longer life than was signed.
func tampered(jws string) string {
	parts := strings.Split(jws, ".")
	parts[1] = base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(payloadOf(jws), `"exp":`, `"exp":1`, 1)))
	return strings.Join(parts, ".")
}

func TestOfflineAMirrorDecidesUntilItsListsExpire(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	running := w.open()
	w.net.leadTo("")
	w.Clock.Add(50 * time.Minute)
	w.want(running, trust.ReasonApproved)
	w.want(w.open(), trust.ReasonApproved)
	if d, err := running.Client().Decide(t.Context(), host.Remote(w.site.Endpoint)); err == nil || d.Verdict != trust.Deny {
		t.Errorf("a client without a registry gives %s and the error %v", d.Verdict, err)
	}
	if d := running.Decide(trust.Locator{}); d.Verdict != trust.Deny || !d.Has(host.ReasonBadQuestion) {
		t.Errorf("an empty question gives %s %v", d.Verdict, d.Reasons)
	}

	w.Advance(10 * time.Minute)
	w.want(running, host.ReasonUnavailable)
	w.wantNoStart("from expired lists")

	w.net.leadTo(w.URL)
	w.refresh(running)
	w.want(running, trust.ReasonApproved)
}

func TestAMirrorRefusesBadLists(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	older := listsOf(w.Client)
	w.revoke()
	m, current := w.open(), listsOf(w.Client)
	w.Revoke(trust.Target{Endpoint: "https://unrelated.example/mcp"})
	newer, others, strangers := listsOf(w.Client), listsOf(w.As(v1.Admin, "globex")), listsOf(registrytest.Start(t).Client)

	wantRefusal := func(name, path, jws string, want error) {
		t.Helper()
		bodies := map[string]string{revocationsPath: current[revocationsPath], allowlistPath: current[allowlistPath]}
		bodies[path] = jws
		w.net.replay(bodies)
		changed := m.Changed()
		if err := m.Refresh(t.Context()); !errors.Is(err, want) || changed != m.Changed() {
			t.Errorf("%s %s: got %v, want %v and no change", name, path, err, want)
		}
	}
	for path, otherKind := range map[string]string{revocationsPath: allowlistPath, allowlistPath: revocationsPath} {
		wantRefusal("an older", path, older[path], signed.ErrOlder)
		wantRefusal("a tampered", path, tampered(newer[path]), signed.ErrForged)
		wantRefusal("an empty", path, "", signed.ErrForged)
		wantRefusal("another registry's", path, strangers[path], signed.ErrForged)
		wantRefusal("another organisation's", path, others[path], signed.ErrForeign)
		wantRefusal("another kind for", path, newer[otherKind], signed.ErrForeign)
	}
	wantRefusal("the operator's", revocationsPath, w.Text("/v1/revocations.jws"), signed.ErrForeign)

	w.net.replay(older)
	w.want(w.open(), trust.ReasonRevoked) // a restart forgets no sequence

	w.Advance(2 * time.Hour)
	for path, jws := range newer {
		wantRefusal("an expired", path, jws, signed.ErrExpired)
	}
}

func TestARevocationArrivesFromAnotherReplica(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.net.to, w.net.streams = w.Replica().URL, true
	m := w.open()
	await := func(reason string) {
		for changed := m.Changed(); !m.Decide(host.Remote(w.site.Endpoint)).Has(reason); changed = m.Changed() {
			select {
			case <-changed:
			case <-time.After(time.Minute): // less than a poll, so only the stream can pass
				t.Fatal("the mirror never gave the reason", reason)
			}
		}
	}
	revocation := w.revoke()
	await(trust.ReasonRevoked)
	w.Lift(revocation)
	await(trust.ReasonApproved)
}

func TestUnchangedListsAreNotDownloadedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.refresh(w.open())
	w.open()
	if w.net.downloads != 2 {
		t.Errorf("%d downloads, want one of each list", w.net.downloads)
	}
}

func TestMonitorModeLetsNothingRevokedThrough(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Status(http.MethodPut, w.OrgPath("/policy"), []byte("mode: monitor"))
	moved, signed := w.Site(), w.Site()
	w.Revoke(trust.Target{Digest: w.Publish(moved, moved.Card()).Digest})
	w.Revoke(trust.Target{Signer: &trust.SignerPattern{Issuer: sigstoretest.GitHubIssuer, Repository: "https://github.com/evil/issues"}})
	m := w.open()

	later := moved.Card()
	later.Version = "1.0.1"
	w.Publish(moved, later)
	signed.Sign(signed.Card(), sigstoretest.GitHubWorkflow("evil/issues", "refs/tags/v1"), time.Now())
	w.refresh(m)
	w.Publish(signed, signed.Card())
	w.refresh(m)
	for _, site := range []*registrytest.Site{moved, signed} {
		w.Expect(site.Endpoint, trust.Deny, trust.ReasonRevoked)
		if d := m.Decide(host.Remote(site.Endpoint)); d.Verdict != trust.Deny {
			t.Errorf("a revoked server that nobody approved: %s %v", d.Verdict, d.Reasons)
		}
	}
}

func TestTheAllowlistTellsNothingOfOtherOrganisations(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other, private := w.As(v1.Admin, "globex"), w.Site()
	before := listsOf(w.Client)
	hidden := other.Publish(private, private.Card())
	other.Approve(hidden)
	other.Revoke(trust.Target{Endpoint: w.site.Endpoint})
	if listsOf(w.Client)[allowlistPath] != before[allowlistPath] {
		t.Error("another organisation's own affairs changed the allowlist")
	}

	other.ApproveShown(other.Review(w.server.ID).Reviewed, trust.Terms{Values: map[string][]string{"team": {"skunkworks"}}})
	w.RevokeForAll(trust.Target{Digest: hidden.Digest})
	for path, jws := range listsOf(w.Client) {
		for _, secret := range []string{"globex", "skunkworks", hidden.ID, private.URL} {
			if strings.Contains(payloadOf(jws), secret) {
				t.Errorf("%s holds %s", path, secret)
			}
		}
	}
	if status := other.Status(http.MethodGet, w.OrgPath("/allowlist"), nil); status != http.StatusForbidden {
		t.Errorf("another organisation's token gets %d", status)
	}
}

func TestSequencesNeverFall(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	replica, highest := w.Replica(), map[string]int64{}
	var revocation trust.Revocation
	for i, step := range []func(){
		func() { revocation = w.revoke() },
		func() { w.Lift(revocation) },
		func() { w.Status(http.MethodPut, w.OrgPath("/policy"), []byte("mode: monitor")) },
		func() {
			w.Publish(w.site, registrytest.Card{Name: "com.acme/issues", Version: "2.0.0", Endpoints: []string{w.site.Endpoint}})
		},
		func() { replica.Stop(); replica = w.Replica() },
	} {
		step()
		for _, c := range []registrytest.Client{w.Client, replica.Client, w.Client} {
			for path, jws := range listsOf(c) {
				var claims signed.Claims
				noError(t, json.Unmarshal([]byte(payloadOf(jws)), &claims))
				if claims.Sequence < highest[path] {
					t.Errorf("step %d: the sequence of %s fell", i, path)
				}
				highest[path] = claims.Sequence
			}
		}
	}
}
