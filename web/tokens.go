package web

import (
	"net/http"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
)

func tokens(r *request) error { return r.showTokens(http.StatusOK, nil, "") }

func (r *request) showTokens(status int, made *v1.NewToken, alert string) error {
	list, err := r.Registry.Accounts.Tokens(r.ctx, r.actor, r.org, false)
	if err != nil {
		return err
	}
	return r.showWith(status, tokensPage(r, list.Tokens, made, alert))
}

func createToken(r *request) error {
	request := v1.TokenRequest{Name: r.field("name"), Role: v1.Role(r.field("role")), Org: r.org}
	var made v1.NewToken
	var err error
	request.ExpiresAt, err = day(r.field("expires"))
	if err == nil {
		made, err = r.Registry.Accounts.CreateToken(r.ctx, r.actor, request)
	}
	if refusal, ok := mistake(err); ok {
		return r.showTokens(refusal.Kind.HTTPStatus(), nil, refusal.Message)
	} else if err != nil {
		return err
	}
	return r.showTokens(http.StatusOK, &made, "")
}

var errGone = &failure.Error{Kind: failure.NotFound, Message: "it is no longer there"}

func revokeToken(r *request) error {
	if r.confirmed() {
		if _, err := r.Registry.Accounts.RevokeToken(r.ctx, r.actor, r.id(), r.field("note")); err != nil {
			return err
		}
		return r.done("/tokens", "token-revoked")
	}
	list, err := r.Registry.Accounts.Tokens(r.ctx, r.actor, r.org, false)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list.Tokens, func(t v1.Token) bool { return t.ID == r.id() })
	if i < 0 {
		return errGone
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
		Button:      "Revoke the token", NoteLabel: whyInPrivate, Back: r.at("/tokens"),
	})
}
