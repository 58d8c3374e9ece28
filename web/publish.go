package web

import (
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
)

const proofPath = "/publish/proof"

func submissionForm(r *request) error {
	return r.show(submissionPage(r, r.sessions.Submissions(r.http)))
}

// keptChallenge returns the challenge for an origin that this browser has begun to submit.
func (r *request) keptChallenge(url string) (v1.Challenge, bool) {
	kept := r.sessions.Submissions(r.http)
	if i := slices.IndexFunc(kept, func(c v1.Challenge) bool { return c.URL == url }); i >= 0 {
		return kept[i], true
	}
	return v1.Challenge{}, false
}

func proofURL(challenge v1.Challenge) string { return withQuery(proofPath, "url", challenge.URL) }

// submit leaves an earlier challenge for the origin in place, since its proof may be on its way into DNS.
func submit(r *request) error {
	challenge, err := r.Registry.Publishers.Submit(r.actor, r.ClientOf(r.http), r.field("url"))
	if err != nil {
		return err
	}
	if _, kept := r.keptChallenge(challenge.URL); !kept {
		r.sessions.KeepSubmission(r.http, challenge)
	}
	return r.redirect(proofURL(challenge))
}

func showProof(r *request) error {
	challenge, kept := r.keptChallenge(r.query("url"))
	if !kept {
		return failure.New(failure.NotFound, "this browser keeps no proof for that origin: it is listed already, or was submitted elsewhere")
	}
	return r.show(proofPage(r, challenge))
}

// verifySubmission lists the origin if its proof is up, and shows what to mend in it. The form
// carries the token, so that it can be sent again once the browser has forgotten the challenge.
func verifySubmission(r *request) (err error) {
	token := r.field("token")
	origin, verified := r.Registry.Publishers.Verified(r.ctx, r.field("url"), token)
	if !verified {
		if origin, err = r.Registry.Publishers.Verify(r.ctx, r.actor, r.ClientOf(r.http), r.field("url"), token); err != nil {
			return err
		}
	}
	publisher, err := r.Registry.Accounts.Authenticate(token)
	if err != nil {
		return err
	}
	// From here on the page must be shown whatever fails, since it holds the token.
	r.sessions.ForgetSubmission(r.http, r.field("url"))
	report, _ := r.Registry.Origins.Crawl(r.ctx, publisher, origin.ID)
	findings, _ := r.lint(publisher, origin.ID)
	return r.show(listedPage(r, origin, token, report, findings))
}

func badgePath(s v1.Server) string { return "/v1/servers/" + s.ID + "/badge.svg" }
