package web

import (
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
)

func submissionForm(r *request) error { return r.show(submissionPage(r, "")) }

func submit(r *request) error {
	challenge, err := r.Registry.Publishers.Submit(r.actor, r.ClientOf(r.http), r.field("url"))
	if refusal, ok := mistake(err); ok {
		return r.showWith(refusal.Kind.HTTPStatus(), submissionPage(r, refusal.Message))
	} else if err != nil {
		return err
	}
	return r.show(proofPage(r, challenge, ""))
}

// verifySubmission lists the origin if its proof is up, and shows what to mend in it.
func verifySubmission(r *request) error {
	// The challenge is stored nowhere, so the form carries it.
	challenge := v1.Challenge{
		URL: r.field("url"), Token: r.field("token"), Proof: r.field("proof"), FileURL: r.field("file_url"), DNSRecord: r.field("dns_record"),
	}
	origin, err := r.Registry.Publishers.Verify(r.ctx, r.actor, r.ClientOf(r.http), challenge.URL, challenge.Token)
	if err != nil {
		if refusal := failure.Explain(err); refusal.Kind == failure.Forbidden || refusal.Kind == failure.RateLimited {
			return r.showWith(refusal.Kind.HTTPStatus(), proofPage(r, challenge, refusal.Message))
		}
		return err
	}
	publisher, err := r.Registry.Accounts.Authenticate(challenge.Token)
	if err != nil {
		return err
	}
	// From here on the page must be shown whatever fails, since it holds the token.
	report, _ := r.Registry.Origins.Crawl(r.ctx, publisher, origin.ID)
	findings, _ := r.lint(publisher, origin.ID)
	return r.show(listedPage(r, origin, challenge.Token, report, findings))
}
