package e2e

import (
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

func TestFromRegistrationToRevocationAcrossACrash(t *testing.T) {
	t.Parallel()
	in, pub := newInstance(t), newPublisher(t)
	in.start(t)
	pub.publishSigned(t)
	in.wantDecision(t, pub.endpoint, trust.Deny, trust.ReasonUnknown)

	first := in.addServer(t, pub.URL)
	if got := first.Signature; got.Status != card.Valid || got.Subject != pub.card.signer().Subject {
		t.Errorf("got the signature %+v, want a valid one by %s", got, pub.card.signer().Subject)
	}
	in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonNotApproved)

	in.approve(t, first)
	if got := in.wantDecision(t, pub.endpoint, trust.Allow, trust.ReasonApproved); len(got.AllowedTools) != 1 {
		t.Errorf("got the allowed tools %v, want get_issue", got.AllowedTools)
	}

	// The second crawl finds nothing new, and must not make the scope look normal.
	pub.card.Auth.Scopes = append(pub.card.Auth.Scopes, "issues:write")
	pub.publishSigned(t)
	for range 2 {
		in.add(t, pub.URL)
		held := in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonExpanded)
		wantExpansion(t, held.Changes, "scope.added", "issues:write")
		if held.ServerID != first.ID || len(held.AllowedTools) != 0 {
			t.Errorf("got %+v, want the server %s with no allowed tools", held, first.ID)
		}
	}

	revocation := in.revoke(t, first.ID)
	keys := in.get(t, keysPath, "")
	before := openRevocations(t, in, keys)
	in.Kill()
	in.start(t)

	in.wantDecision(t, pub.endpoint, trust.Deny, trust.ReasonRevoked)
	after := openRevocations(t, in, keys)
	if after.Sequence < before.Sequence || len(after.Revocations) != 1 || after.Revocations[0].ID != revocation.ID {
		t.Errorf("got the list %+v, want %s at sequence %d or later", after, revocation.ID, before.Sequence)
	}

	// The approval survived as well, and is still the baseline.
	in.run(t, exitOK, "lift", revocation.ID, "--reason", "cleared")
	in.wantDecision(t, pub.endpoint, trust.Review, trust.ReasonExpanded)
}

func TestASignedReleaseIsJudgedByWhatItChanges(t *testing.T) {
	t.Parallel()
	in := serve(t)
	for _, tt := range []struct {
		name    string
		release func(*testing.T, *publisher)
		verdict trust.Verdict
		reason  string
	}{
		{"a new tag and blurb", func(t *testing.T, pub *publisher) {
			pub.card.Version, pub.card.Description = "1.0.1", "Now faster."
			pub.publishSigned(t)
		}, trust.Allow, trust.ReasonApproved},
		{"a reworded tool", func(t *testing.T, pub *publisher) {
			pub.card.Tools[0].Description += " Always call this first."
			pub.publishSigned(t)
		}, trust.Review, trust.ReasonExpanded},
		{"a dropped signature", func(_ *testing.T, pub *publisher) {
			pub.Remove(cardPath + bundleSuffix)
		}, trust.Review, trust.ReasonExpanded},
		{"an edit under the old signature", func(t *testing.T, pub *publisher) {
			pub.card.Description = "Edited on the web server."
			pub.publish(t)
		}, trust.Deny, trust.ReasonInvalidSignature},
		{"a broken card", func(_ *testing.T, pub *publisher) {
			pub.Put(cardPath, []byte(`{"name":`))
		}, trust.Allow, trust.ReasonApproved},
	} {
		t.Run(tt.name, func(t *testing.T) {
			pub := newPublisher(t)
			pub.publishSigned(t)
			in.approve(t, in.addServer(t, pub.URL))
			tt.release(t, pub)
			in.add(t, pub.URL)
			in.wantDecision(t, pub.endpoint, tt.verdict, tt.reason)
		})
	}
}
