package web

import (
	"cmp"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

func revocations(r *request) error { return r.showRevocations(nil) }

func (r *request) showRevocations(result *v1.RevocationResult) error {
	page := r.page()
	page.NewestFirst = true
	list, err := r.Registry.Revocations.List(r.actor, r.org, r.query("lifted") != "", page)
	if err != nil {
		return err
	}
	return r.show(revocationsPage(r, list, result))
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
		err = target.Digest.UnmarshalText([]byte(value))
	case "signer":
		target.Signer = &trust.SignerPattern{Issuer: r.field("issuer"), Repository: r.field("repository"), Subject: r.field("subject"), Key: r.field("key")}
		if since := r.field("since"); since != "" {
			target.Since, err = time.Parse("2006-01-02T15:04", since)
		}
	default:
		target.Endpoint = value
	}
	if err != nil {
		return target, invalid(err.Error())
	}
	return target, nil
}

func revoke(r *request) error {
	org, back := r.org, "/revocations"
	if r.field("everyone") != "" {
		org = ""
	}
	if r.actor.OriginID != "" {
		back = "/origins/" + r.actor.OriginID
	} else if r.org == "" {
		back = "/servers"
	}
	target, err := r.target()
	if err != nil {
		return err
	}
	if r.confirmed() {
		result, err := r.Registry.Revocations.Revoke(r.ctx, r.actor, org, v1.RevocationRequest{Target: target, Reason: r.field("reason"), Note: r.field("note")})
		return r.showRevocationResult(result, back, err)
	}
	preview, err := r.Registry.Revocations.PreviewRevoking(r.ctx, r.actor, org, target)
	if err != nil {
		return err
	}
	name, seenBy := "the "+preview.String(), hostsSeeIt
	if i := slices.IndexFunc(preview.Servers, func(s v1.AffectedServer) bool { return s.ID == target.ServerID }); i >= 0 {
		name = preview.Servers[i].Name
	}
	if _, private := preview.IsPrivate(); org == "" && !private {
		seenBy = "Why. This is public"
	}
	return r.ask(question{
		Title:       "Revoke " + name + "?",
		Consequence: "The hosts of " + cmp.Or(org, "every organisation") + " are denied it at once, and running guards cut their connections. It stays revoked until someone lifts that.",
		Button:      "Revoke", ReasonLabel: seenBy, Affected: preview.Described, Total: preview.Total, Remarks: preview.Sentences(), Back: r.at(back),
	})
}

func lift(r *request) error {
	if r.confirmed() {
		result, err := r.Registry.Revocations.Lift(r.ctx, r.actor, r.org, r.id(), v1.LiftRequest{Reason: r.field("reason"), Note: r.field("note")})
		return r.showRevocationResult(result, "/servers", err)
	}
	preview, err := r.Registry.Revocations.PreviewLifting(r.ctx, r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	return r.ask(question{
		Title:       "Lift the revocation of the " + preview.String() + "?",
		Consequence: "It then no longer holds for " + cmp.Or(preview.Org, "any organisation") + ". The reason for it was: " + cmp.Or(preview.Reason, "none given"),
		Button:      "Lift the revocation", ReasonLabel: "Why. The admins of " + cmp.Or(preview.Org, "every organisation") + " see this",
		Affected: preview.Described, Total: preview.Total, Remarks: preview.Sentences(), Back: r.at("/revocations"),
	})
}

// showRevocationResult answers the form itself, since only this request has what followed.
// Outside an organisation there is no list of revocations, and the page leads back.
func (r *request) showRevocationResult(result v1.RevocationResult, back string, err error) error {
	switch {
	case err != nil:
		return err
	case r.org == "":
		return r.show(revocationResultPage(r, result, r.at(back)))
	}
	r.http.Request().URL.Path = r.at("/revocations") // where its tabs and pages lead
	return r.showRevocations(&result)
}

// revocationHeadline warns where hosts do not get what revoking or lifting suggests.
func revocationHeadline(result v1.RevocationResult) (string, tone) {
	switch lifted, partly := !result.LiftedAt.IsZero(), len(result.Effect.Exceptions) > 0; {
	case lifted && partly:
		return "The revocation is lifted, but that is not enough.", caution
	case lifted:
		return "The revocation is lifted.", good
	case partly:
		return "Revoked, but something is still allowed.", caution
	}
	return "Revoked.", good
}

// targetName prefers a server's name to its id.
func (r *request) targetName(revocation *trust.Revocation) string {
	if revocation.ServerID != "" {
		return "server " + r.serverOf(revocation.ServerID).Name
	}
	return revocation.String()
}
