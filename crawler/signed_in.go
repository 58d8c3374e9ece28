package crawler

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/secret"
)

// ProblemCredentialFailed says that a crawl could not see its endpoint signed in.
const ProblemCredentialFailed = "credential_failed"

// Credential lets a crawl see one endpoint as a host that is signed in does. The text of
// its errors is shown to people, and must hold no secret.
type Credential interface {
	// Endpoint is the only address that is sent the credential.
	Endpoint() Origin
	// Access returns what signs a request in.
	Access(context.Context) (Access, error)
	// Renew replaces the access that the endpoint refused, or returns [ErrNotRenewable].
	Renew(context.Context) (Access, error)
}

// ErrNotRenewable is the answer of a [Credential] that has only one value.
var ErrNotRenewable = errors.New("the credential cannot be renewed")

// Access is the headers that sign a request in, and the secrets to drop from its answer.
type Access struct {
	Header http.Header
	Mask   secret.Mask
}

// CredentialOutcome is what a crawl learnt about its credential. It is zero if the crawl
// had none, or could not tell, as when the server is down.
type CredentialOutcome struct {
	Worked bool
	// Problem is why it failed.
	Problem string
}

// credentialError is a probe that failed for its credential.
type credentialError struct{ error }

// signedInMark sets the record of signed-in answers apart from that of anonymous ones.
// Each is kept and ages by itself, and the server has the facts of both.
const signedInMark = "#signed-in"

// probeSignedIn asks the credential's endpoint, after it was asked anonymously.
func (c *crawl) probeSignedIn(ctx context.Context) {
	if c.Credential == nil {
		return
	}
	target := c.Credential.Endpoint()
	doc := wanted(target.String()+signedInMark+ObservedSuffix, roleObserved)
	doc.endpoint = endpoint{Address: target.Address, url: target.URL}
	if anonymous := c.anonymousRecord(doc); anonymous != nil {
		doc.endpoint, doc.cataloged = anonymous.endpoint, anonymous.cataloged
	}
	if c.claim(doc) {
		c.signedIn = doc
		c.round(ctx, []*document{doc}, c.probeListed)
	}
}

// anonymousRecord returns this crawl's record of the same endpoint without a credential, or nil.
func (c *crawl) anonymousRecord(signedIn *document) *document {
	return c.documents[signedIn.endpoint.String()+ObservedSuffix]
}

// converseSignedIn is [crawl.converse] with the credential. If that fails, the
// observation has no list that is whole, so the last signed-in facts stay and age.
func (c *crawl) converseSignedIn(ctx context.Context, doc *document, last answer) (card.Observation, error) {
	var before card.Observation
	_ = before.UnmarshalJSON(last.body) // there is none at first
	o, err := c.trySignedIn(ctx, doc, before)
	if !lostList(o, before) && c.showsOnlyAnonymous(doc, o, last) {
		err = credentialError{errors.New("the server shows no more than it shows to anyone, and used to; if that is right, remove the credential")}
	}
	o.Anonymous, o.Challenge = false, nil // both are for the anonymous record to say
	if failed, ok := errors.AsType[credentialError](err); ok {
		c.credential.Problem = failed.Error()
		return card.Observation{Endpoint: o.Endpoint, Transport: o.Transport, Redirects: o.Redirects}, err
	}
	c.credential.Worked = answeredTools(o)
	return o, err
}

// trySignedIn probes with the credential, and after a 401 once more with a renewed one.
func (c *crawl) trySignedIn(ctx context.Context, doc *document, before card.Observation) (card.Observation, error) {
	access, err := c.Credential.Access(ctx)
	for renewed := false; err == nil; renewed = true {
		signer := &signer{next: c.Live, endpoint: doc.endpoint.Address, access: access, targets: map[string]bool{}}
		o, failure := c.converse(ctx, doc.endpoint, signer)
		if !lostList(o, before) {
			return o, failure
		}
		if signer.refusal() == http.StatusUnauthorized && !renewed {
			access, err = c.Credential.Renew(ctx)
			if !errors.Is(err, ErrNotRenewable) {
				continue
			}
		}
		return o, c.blame(doc, o, failure, signer.refusal())
	}
	return card.Observation{}, credentialError{err}
}

// lostList reports whether a probe did not get the tools, or another list that had entries before.
func lostList(o, before card.Observation) bool {
	return !o.Tools().Whole || slices.ContainsFunc(card.Lists, func(spec card.ListSpec) bool {
		return !o.Lists[spec.Kind].Whole && len(before.Lists[spec.Kind].Items) > 0
	})
}

// blame turns the failure of a probe that lost a list into the credential's, if it is.
func (c *crawl) blame(doc *document, o card.Observation, failure error, refusal int) error {
	switch {
	case refusal != 0:
		return credentialError{fmt.Errorf("the server refused the credential with %d %s", refusal, http.StatusText(refusal))}
	case o.Challenge != nil:
		return credentialError{errors.New("the endpoint redirects to an address that asks for sign-in, and the credential is not sent there")}
	case failure == nil, isUnasked(failure), answeredTools(o), o.Greeting == nil && !c.answersAnonymously(doc):
		return failure
	}
	// Many servers answer a bad token with 400, 500, a JSON-RPC error or a page to sign in on.
	status, ok := errors.AsType[*mcpwire.StatusError](failure)
	if isOutage(failure) && (!ok || status.Response.StatusCode != http.StatusInternalServerError) {
		return failure
	}
	return credentialError{errors.New("the server is up, but fails when it is sent the credential: " + probeProblem(doc.endpoint.url, failure).Message)}
}

// answeredTools reports whether the server gave its tools, whatever we could make of them.
func answeredTools(o card.Observation) bool {
	return o.Tools().Whole || o.Tools().Unreadable || len(o.Tools().Items) > 0
}

func (c *crawl) answersAnonymously(signedIn *document) bool {
	anonymous := c.anonymousRecord(signedIn)
	return anonymous != nil && anonymous.Body != nil && !anonymous.failed
}

// showsOnlyAnonymous reports whether the server has fallen back on its anonymous lists,
// which is how some answer a credential that they no longer know.
func (c *crawl) showsOnlyAnonymous(doc *document, o card.Observation, last answer) bool {
	anonymous := c.anonymousRecord(doc)
	body, err := o.Marshal()
	if anonymous == nil || err != nil {
		return false
	}
	shown := entriesIn(body)
	if hasMore(shown, entriesIn(anonymous.Body)) {
		return false
	}
	return hasMore(entriesIn(last.body), shown, entriesIn(c.recall(anonymous.URL).body)) && listsAnonymously(anonymous)
}

func listsAnonymously(anonymous *document) bool {
	var o card.Observation
	return o.UnmarshalJSON(anonymous.Body) == nil && o.Anonymous
}

// entry names one entry of one list.
type entry struct {
	kind card.Kind
	key  string
}

// entriesIn returns the entries of all the lists in a stored observation.
func entriesIn(body []byte) map[entry]bool {
	listing, _ := card.ReadObservation("", body, card.Observed) // what cannot be read has none
	entries := map[entry]bool{}
	for _, spec := range card.Lists {
		for _, key := range listing.Facts.Of(spec.Kind).Keys() {
			entries[entry{spec.Kind, key}] = true
		}
	}
	return entries
}

// hasMore reports whether some entry is in none of the others.
func hasMore(entries map[entry]bool, others ...map[entry]bool) bool {
	for e := range entries {
		if !slices.ContainsFunc(others, func(other map[entry]bool) bool { return other[e] }) {
			return true
		}
	}
	return false
}

// withCredential adds to a report what became of the credential.
func (c *crawl) withCredential(report Report) Report {
	report.Credential = c.credential
	report.Failed = report.Failed || c.credential.Problem != ""
	for i, server := range report.Servers {
		if c.signedIn != nil && slices.Contains(server.Documents, c.signedIn.URL) {
			report.Servers[i].SignedIn = c.signedIn.endpoint.String()
		}
	}
	return report
}
