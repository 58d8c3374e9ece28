package web

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

func revocations(r *request) error {
	page := r.page()
	page.NewestFirst = true
	list, err := r.Registry.Revocations.List(r.ctx, r.actor, r.org, r.query("lifted") != "", page)
	if err != nil {
		return err
	}
	return r.show(revocationsPage(r, list))
}

// target reads what a form asks to revoke.
func (r *request) target() (target trust.Target, err error) {
	value := r.field("target")
	switch r.field("kind") {
	case "server":
		target.ServerID = value
	case "origin":
		target.Origin = value
	case "package":
		target.Package = value
	case "digest":
		if target.Digest.UnmarshalText([]byte(value)) != nil {
			err = invalid("a version's digest is v1:sha256: and 64 hex digits")
		}
	case "signer":
		target.Signer = &trust.SignerPattern{Issuer: r.field("issuer"), Repository: r.field("repository"), Subject: r.field("subject"), Key: r.field("key")}
		if since := r.field("since"); since != "" {
			if target.Since, err = time.Parse("2006-01-02T15:04", since); err != nil {
				err = invalid("the time since which it signed is written as in 2030-12-31T23:59")
			}
		}
	default:
		target.Endpoint = value
	}
	return target, err
}

func revoke(r *request) error {
	org := r.org
	if r.field("everyone") != "" {
		org = ""
	}
	target, err := r.target()
	if err != nil {
		return err
	}
	if r.confirmed() {
		result, err := r.Registry.Revocations.Revoke(r.ctx, r.actor, org, v1.RevocationRequest{Target: target, Reason: r.field("reason"), Note: r.field("note")})
		return r.showRevocationResult(result, err)
	}
	preview, err := r.Registry.Revocations.PreviewRevoking(r.ctx, r.actor, org, target)
	if err != nil {
		return err
	}
	name, seenBy := "the "+preview.String(), hostsSeeIt
	if i := slices.IndexFunc(preview.Servers, func(s v1.AffectedServer) bool { return s.ID == target.ServerID }); i >= 0 {
		name = preview.Servers[i].Name
	}
	verb, _ := r.revocationVerb()
	if _, private := preview.IsPrivate(); org == "" && !private {
		seenBy = "Why. This is public"
	}
	return r.ask(question{
		Title:       verb + " " + name + "?",
		Consequence: "The hosts of " + cmp.Or(org, "every organisation") + " are denied it at once, and running guards cut their connections. That holds until it is lifted.",
		Button:      verb, ReasonLabel: seenBy, Affected: preview.Described, Total: preview.Total, Others: preview.Others, Remarks: preview.Sentences(),
	})
}

func lift(r *request) error {
	if r.confirmed() {
		result, err := r.Registry.Revocations.Lift(r.ctx, r.actor, r.org, r.id(), v1.LiftRequest{Reason: r.field("reason"), Note: r.field("note")})
		return r.showRevocationResult(result, err)
	}
	preview, err := r.Registry.Revocations.PreviewLifting(r.ctx, r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	return r.ask(question{
		Title:       "Lift the revocation of the " + r.targetName(preview.Revocation) + "?",
		Consequence: "It then no longer holds for " + cmp.Or(preview.Org, "any organisation") + ". The reason for it was: " + cmp.Or(preview.Reason, "none given"),
		Button:      "Lift the revocation", ReasonLabel: "Why. The admins of " + cmp.Or(preview.Org, "every organisation") + " see this",
		Affected: preview.Described, Total: preview.Total, Others: preview.Others, Remarks: preview.Sentences(),
	})
}

// showRevocationResult answers the form itself, since only this request has what followed.
func (r *request) showRevocationResult(result v1.RevocationResult, err error) error {
	if err != nil {
		return err
	}
	return r.showOutcome(revocationResult(r, result))
}

// revocationVerb keeps to the word on the button that was pressed.
func (r *request) revocationVerb() (verb, participle string) {
	if r.field("block") != "" {
		return "Block", "Blocked"
	}
	return "Revoke", "Revoked"
}

// revocationHeadline warns where hosts do not get what revoking or lifting suggests.
func (r *request) revocationHeadline(result v1.RevocationResult) (string, tone) {
	_, done := r.revocationVerb()
	switch lifted, partly := !result.LiftedAt.IsZero(), len(result.Effect.Exceptions) > 0; {
	case lifted && partly:
		return "The revocation is lifted, but that is not enough.", caution
	case lifted:
		return "The revocation is lifted.", good
	case partly:
		return done + ", but something is still allowed.", caution
	}
	return done + ".", good
}

// targetName prefers a server's name to its id.
func (r *request) targetName(revocation *trust.Revocation) string {
	if revocation.ServerID != "" {
		return "server " + r.serverOf(revocation.ServerID).Name
	}
	return revocation.String()
}
