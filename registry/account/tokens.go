package account

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// DefaultTokenLifetime applies when a request names no expiry.
const DefaultTokenLifetime = 365 * 24 * time.Hour

// lastYear keeps a time within what RFC 3339 can write in every zone. One token
// past it would break every list of tokens.
const lastYear = 9998

// CreateToken makes a token.
func (a *Accounts) CreateToken(ctx context.Context, actor access.Actor, request v1.TokenRequest) (v1.NewToken, error) {
	org := request.Org
	if request.Role != v1.Operator {
		org = cmp.Or(org, actor.Org, trust.DefaultOrg)
	}
	if err := a.gate.Enter(actor, access.Curate, org); err != nil {
		return v1.NewToken{}, err
	}
	if actor.Role != v1.Operator && a.view.Held() {
		// The caller's own revocation may be among the lost, and a new token would outlive its repetition.
		return v1.NewToken{}, failure.New(failure.Conflict, "only an operator can make tokens while the registry is held after a restore")
	}
	if request.Role == v1.Operator {
		if err := actor.CanOperate(); err != nil {
			return v1.NewToken{}, err
		}
	}
	now := a.view.Now()
	token := store.Token{Name: request.Name, Role: string(request.Role), Org: org, ExpiresAt: cmp.Or(request.ExpiresAt, now.Add(DefaultTokenLifetime))}
	switch err := errors.Join(failure.CheckName("name", request.Name, true), failure.CheckText("note", request.Note, false)); {
	case err != nil:
		return v1.NewToken{}, err
	case !slices.Contains([]v1.Role{v1.Operator, v1.Admin, v1.Host, v1.Prober}, request.Role):
		return v1.NewToken{}, failure.New(failure.Invalid, "role must be operator, admin, host or probe; a publisher gets a token by submitting an origin")
	case request.Role == v1.Operator && org != view.Everyone:
		return v1.NewToken{}, failure.New(failure.Invalid, "an operator's token belongs to no organisation")
	case !token.ExpiresAt.After(now):
		return v1.NewToken{}, failure.New(failure.Invalid, "expires_at must be in the future")
	case token.ExpiresAt.UTC().Year() > lastYear:
		return v1.NewToken{}, failure.New(failure.Invalid, "expires_at must be in the year %d at the latest", lastYear)
	}
	made := v1.NewToken{Secret: ids.NewSecret()}
	err := a.view.Write(ctx, func(tx *store.Tx) (err error) {
		made.Token, err = a.Issue(ctx, tx, actor, token, made.Secret, request.Note)
		return err
	})
	return made, err
}

// errTokenExists means that a secret is, or once was, a token.
var errTokenExists = failure.New(failure.Conflict, "that token has been used already")

// Issue stores a token and records that. A token without an id gets a new one.
// It checks nobody: the caller has established that the token is due.
func (a *Accounts) Issue(ctx context.Context, tx *store.Tx, actor access.Actor, row store.Token, secret, note string) (v1.Token, error) {
	row.ID, row.Hash, row.CreatedAt = cmp.Or(row.ID, ids.New("tok")), ids.HashSecret(secret), a.view.Now()
	token := tokenOf(row)
	if stored, err := tx.PutToken(ctx, row); err != nil || !stored {
		return token, cmp.Or(err, errTokenExists)
	}
	return token, trail.Record(tx, a.view.Now(), actor, trail.Act{Org: token.Org, Action: "token.created", Subject: token.ID, Note: note}, token)
}

// Tokens lists an organisation's tokens. An empty org means the actor's own or,
// for an operator, all. It includes the expired and revoked ones on request.
func (a *Accounts) Tokens(ctx context.Context, actor access.Actor, org string, ended bool) (list v1.TokenList, err error) {
	org = cmp.Or(org, actor.Org)
	if err := a.gate.Enter(actor, access.Curate, org); err != nil {
		return list, err
	}
	if err := a.StoreUses(ctx); err != nil {
		return list, err
	}
	tokens, err := a.store.Tokens(ctx, org)
	list.Tokens = paging.Map(slices.DeleteFunc(tokens, func(t store.Token) bool { return !ended && !t.InForce(a.view.Now()) }), tokenOf)
	return list, err
}

// RevokeToken ends a token, and the sessions that it started, on every replica. Any
// token may end itself. Revoking one again changes and records nothing.
func (a *Accounts) RevokeToken(ctx context.Context, actor access.Actor, id, note string) (token v1.Token, err error) {
	own := id != "" && id == actor.TokenID
	if !own {
		if err := a.gate.Enter(actor, access.Curate, actor.Org); err != nil {
			return v1.Token{}, err
		}
	}
	if err := failure.CheckText("note", note, false); err != nil {
		return v1.Token{}, err
	}
	if failure.CheckText("id", id, true) != nil {
		return v1.Token{}, failure.NoSuch("token")
	}
	err = a.view.WriteUrgently(ctx, func(tx *store.Tx) error {
		found, err := tx.LockToken(ctx, id)
		if err != nil {
			return failure.Missing(err, "token")
		}
		if !own && !actor.CanCurate(found.Org) {
			return failure.NoSuch("token")
		}
		token = tokenOf(found)
		if found.RevokedAt.IsZero() {
			token, err = a.End(tx, actor, found, note)
		}
		return err
	})
	return token, err
}

// End revokes a token and records that. Like [Accounts.Issue] it checks nobody.
func (a *Accounts) End(tx *store.Tx, actor access.Actor, row store.Token, note string) (v1.Token, error) {
	token := tokenOf(row)
	token.RevokedAt = a.view.Now()
	tx.RevokeToken(token.ID, token.RevokedAt)
	action := "token.revoked"
	if row.IsDevice() {
		action = "device.revoked"
	}
	return token, trail.Record(tx, a.view.Now(), actor, trail.Act{Org: token.Org, Action: action, Subject: token.ID, Note: note}, token)
}

func tokenOf(row store.Token) v1.Token {
	return v1.Token{
		ID: row.ID, Name: row.Name, Role: v1.Role(row.Role), Org: row.Org, OriginID: row.OriginID,
		CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, LastUsedAt: row.LastUsedAt, RevokedAt: row.RevokedAt,
	}
}
