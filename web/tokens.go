package web

import (
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
)

// The tabs of the page of tokens.
const (
	endedTokens   = "ended"
	tokensOfNoOrg = "instance"
)

func tokens(r *request) error {
	tab, org := r.query("show"), r.org
	if tab == tokensOfNoOrg {
		org = ""
	}
	list, err := r.Registry.Accounts.Tokens(r.ctx, r.actor, org, tab != "")
	if err != nil {
		return err
	}
	return r.show(tokensPage(r, slices.DeleteFunc(list.Tokens, func(t v1.Token) bool {
		return t.Org != org || tab == endedTokens && !hasEnded(t)
	})))
}

func hasEnded(t v1.Token) bool {
	return !t.RevokedAt.IsZero() || !t.ExpiresAt.IsZero() && t.ExpiresAt.Before(time.Now())
}

func createToken(r *request) (err error) {
	request := v1.TokenRequest{Name: r.field("name"), Role: v1.Role(r.field("role")), Org: r.org}
	if request.ExpiresAt, err = day(r.field("expires")); err != nil {
		return err
	}
	made, err := r.Registry.Accounts.CreateToken(r.ctx, r.actor, request)
	if err != nil {
		return err
	}
	return r.showOutcome(secretBox("Here is the new token.", made.Secret))
}

func revokeToken(r *request) error {
	if r.confirmed() {
		if _, err := r.Registry.Accounts.RevokeToken(r.ctx, r.actor, r.id(), r.field("note")); err != nil {
			return err
		}
		return r.done("/tokens", "token-revoked")
	}
	list, err := r.Registry.Accounts.Tokens(r.ctx, r.actor, "", false)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list.Tokens, func(t v1.Token) bool { return t.ID == r.id() })
	if i < 0 {
		return failure.New(failure.NotFound, "no such token is in force")
	}
	token, use := list.Tokens[i], "It has never been used."
	if token.ID == r.actor.TokenID {
		use = "You are signed in with it, so this signs you out."
	} else if !token.LastUsedAt.IsZero() {
		use = "It was last used " + ago(token.LastUsedAt) + "."
	}
	return r.ask(question{
		Title:       "Revoke the token " + token.Name + "?",
		Consequence: "Whatever uses this " + string(token.Role) + " token is refused from now on, and this cannot be undone. " + use,
		Button:      "Revoke the token", NoteLabel: whyInPrivate,
	})
}
