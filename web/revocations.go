package web

import (
	"cmp"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

func revocations(r *request) error {
	page := r.page()
	page.NewestFirst = true
	list, err := r.Registry.Revocations.List(r.actor, r.org, r.query("lifted") != "", page)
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
		if _, err := r.Registry.Revocations.Revoke(r.ctx, r.actor, org, v1.RevocationRequest{Target: target, Reason: r.field("note")}); err != nil {
			return err
		}
		return r.done(back, "revoked")
	}
	impact, err := r.Registry.Revocations.Impact(r.ctx, r.actor, org, target)
	if err != nil {
		return err
	}
	name, seenBy := "the "+impact.Target.String(), "Why. Hosts see this"
	if target.ServerID != "" && len(impact.Servers) == 1 {
		name = impact.Servers[0].Name
	}
	if org == "" {
		seenBy = "Why. This is public"
	}
	return r.ask(question{
		Title:       "Revoke " + name + "?",
		Consequence: "The hosts of " + cmp.Or(org, "every organisation") + " are denied it at once, and running guards cut their connections. It stays revoked until someone lifts that.",
		Button:      "Revoke", NoteLabel: seenBy, NoteRequired: true, Affected: impact.Servers, Total: impact.Total, Back: r.at(back),
		IfNone: "No server that is listed now is affected. It still holds for any that is listed later.",
	})
}

func lift(r *request) error {
	if r.confirmed() {
		if _, err := r.Registry.Revocations.Lift(r.ctx, r.actor, r.org, r.id(), r.field("note")); err != nil {
			return err
		}
		return r.done("/revocations", "lifted")
	}
	revocation, err := r.Registry.Revocations.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	impact, err := r.Registry.Revocations.Impact(r.ctx, r.actor, revocation.Org, revocation.Target)
	if err != nil {
		return err
	}
	return r.ask(question{
		Title:       "Lift the revocation of the " + revocation.String() + "?",
		Consequence: "The hosts of " + cmp.Or(revocation.Org, "every organisation") + " may use it again wherever it is approved. It was revoked because: " + revocation.Reason,
		Button:      "Lift the revocation", NoteLabel: "Why", NoteRequired: true, Affected: impact.Servers, Total: impact.Total, Back: r.at("/revocations"),
	})
}

// targetName prefers a server's name to its id.
func (r *request) targetName(revocation *trust.Revocation) string {
	if revocation.ServerID != "" {
		return "server " + r.serverOf(revocation.ServerID).Name
	}
	return revocation.String()
}
