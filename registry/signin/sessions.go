package signin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/store"
)

// SessionLifetime is how long a sign-in lasts. Groups are read only at sign-in,
// so it is also how long access can outlast a membership.
const SessionLifetime = 12 * time.Hour

// Browser is where a sign-in happens.
type Browser struct {
	// Client is its network address.
	Client string
	// Session is the secret that it holds, if any. A new session ends that one, so
	// signing out leaves none behind.
	Session string
}

// admission is a session that someone has earned. The note says how.
type admission struct {
	name, note string
	place
	// others are the person's further organisations. Only a browser gets those.
	others []place
	// parent is the token that was pasted, if one was.
	parent store.Token
}

func (si *SignIns) startSession(ctx context.Context, tx *store.Tx, browser Browser, g admission) (session v1.NewToken, err error) {
	if err := si.end(ctx, tx, browser.Session, "Signed in again."); err != nil {
		return session, err
	}
	token := store.Token{
		ID: ids.New(ids.Session), Name: g.name, Role: string(g.role), Org: g.org, ParentID: g.parent.ID, ExpiresAt: si.view.Now().Add(SessionLifetime),
	}
	if !g.parent.InForce(token.ExpiresAt) {
		token.ExpiresAt = g.parent.ExpiresAt
	}
	session.Secret = ids.NewSecret()
	session.Token, err = si.accounts.Issue(ctx, tx, holderOf(token), token, session.Secret, g.note)
	for i := 0; i < len(g.others) && err == nil; i++ {
		token.ID, token.Role, token.Org = ids.New(ids.Session), string(g.others[i].role), g.others[i].org
		_, err = si.accounts.Issue(ctx, tx, holderOf(token), token, secretIn(token.Org, session.Secret), g.note)
	}
	return session, err
}

// secretIn derives from a browser's one secret that of its session in a further organisation.
// Each organisation thus has an ordinary session of its own, which its admins see and can revoke.
func secretIn(org, secret string) string {
	return fmt.Sprintf("%s%x", v1.SecretPrefix, sha256.Sum256([]byte("session in "+org+" "+secret)))
}

// secretsOf returns every secret that a browser's may stand for, its own first.
func (si *SignIns) secretsOf(secret string) []string {
	secrets := []string{secret}
	if si.HasOIDC() {
		var orgs []string
		for _, mapping := range si.provider.config.all() {
			if !slices.Contains(orgs, mapping.Org) {
				orgs, secrets = append(orgs, mapping.Org), append(secrets, secretIn(mapping.Org, secret))
			}
		}
	}
	return secrets
}

func holderOf(session store.Token) access.Actor {
	return access.Actor{Name: session.Name, TokenID: session.ID}
}

// RedeemToken exchanges a token that someone pasted for a session, which acts as that
// token and ends with it at the latest.
func (si *SignIns) RedeemToken(ctx context.Context, browser Browser, secret string) (session v1.NewToken, err error) {
	actor, err := si.withLatestTokens(ctx, secret, si.accounts.Authenticate)
	if err != nil {
		return session, err
	}
	if err := failure.Throttle(si.byClient, actor.TokenID, si.view.Now()); err != nil {
		return session, err
	}
	err = si.view.Write(ctx, func(tx *store.Tx) error {
		// Under the lock, a revocation either has happened or will find the session.
		parent, err := tx.LockTokenByHash(ctx, ids.HashSecret(secret))
		if errors.Is(err, store.ErrNotFound) || err == nil && !parent.InForce(si.view.Now()) {
			return access.ErrBadToken
		} else if err != nil {
			return err
		}
		session, err = si.startSession(ctx, tx, browser, admission{
			name: actor.Name, place: place{actor.Role, actor.Org}, note: "Signed in with the token " + parent.ID + ".", parent: parent,
		})
		return err
	})
	return session, err
}

// ResumeSession returns the actors that a browser's session stands for: at least one, and
// one for each of the person's organisations.
func (si *SignIns) ResumeSession(ctx context.Context, secret string) (actors []access.Actor, err error) {
	first, err := si.withLatestTokens(ctx, secret, si.accounts.AuthenticateSession)
	if err == nil {
		actors = append(actors, first)
	}
	for _, other := range si.secretsOf(secret)[1:] {
		if actor, err := si.accounts.AuthenticateSession(other); err == nil {
			actors = append(actors, actor)
		}
	}
	if len(actors) == 0 {
		return nil, err
	}
	return actors, nil
}

// withLatestTokens also finds a token that another replica made a moment ago: a
// redirected browser can arrive before the news does.
func (si *SignIns) withLatestTokens(ctx context.Context, secret string, authenticate func(string) (access.Actor, error)) (access.Actor, error) {
	actor, err := authenticate(secret)
	if !errors.Is(err, access.ErrBadToken) || failure.Throttle(si.catchUps, "", si.view.Now()) != nil {
		return actor, err
	}
	if err := si.view.CatchUpUrgently(ctx); err != nil {
		return access.Actor{}, err
	}
	return authenticate(secret)
}

// EndSession revokes a browser's session on every replica, if it has one. A token that
// started it stays in force, since that has uses beyond one browser.
func (si *SignIns) EndSession(ctx context.Context, secret string) error {
	// A made-up cookie gets no urgent connection.
	if known, err := si.store.HasToken(ctx, ids.HashSecret(secret)); err != nil || !known {
		return err
	}
	return si.view.WriteUrgently(ctx, func(tx *store.Tx) error { return si.end(ctx, tx, secret, "Signed out.") })
}

// end goes by the database, since this replica may not have heard of the session yet.
func (si *SignIns) end(ctx context.Context, tx *store.Tx, secret, note string) error {
	for _, each := range si.secretsOf(secret) {
		session, err := tx.LockTokenByHash(ctx, ids.HashSecret(each))
		if err == nil && ids.Is(ids.Session, session.ID) && session.InForce(si.view.Now()) {
			_, err = si.accounts.End(tx, holderOf(session), session, note)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}
