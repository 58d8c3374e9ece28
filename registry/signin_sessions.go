package registry

import (
	"context"
	"errors"
	"time"

	"github.com/carded-mcp/carded/store"
)

// SessionLifetime is how long a sign-in lasts. Groups are read only at sign-in,
// so it is also how long access can outlast a membership.
const SessionLifetime = 12 * time.Hour

// sessionPrefix starts a session's id. In all else a session is an ordinary token.
const sessionPrefix = "ses"

// sessionGrant is a session that someone has earned. The note says how.
type sessionGrant struct {
	name      string
	role      Role
	org, note string
}

func (r *Registry) startSession(ctx context.Context, tx *store.Tx, g sessionGrant) (session NewToken, err error) {
	token := Token{ID: newID(sessionPrefix), Name: g.name, Role: string(g.role), Org: g.org, ExpiresAt: r.now().Add(SessionLifetime)}
	session.Secret = newSecret()
	session.Token, err = r.issue(ctx, tx, Actor{Name: g.name, TokenID: token.ID}, token, session.Secret, g.note)
	return session, err
}

// ResumeSession is [Registry.Authenticate] for a token that another replica may
// have made a moment ago: a redirected browser can arrive before the news does.
func (r *Registry) ResumeSession(ctx context.Context, secret string) (Actor, error) {
	actor, err := r.Authenticate(secret)
	if !errors.Is(err, errBadToken) || r.throttle(r.signIns.catchUps, "") != nil {
		return actor, err
	}
	if err := r.catchUp(ctx); err != nil {
		return Actor{}, err
	}
	return r.Authenticate(secret)
}

// EndSession revokes the actor's token if a sign-in made it. It leaves any other
// token in force, since that has uses beyond one browser.
func (r *Registry) EndSession(ctx context.Context, actor Actor) error {
	if !isID(sessionPrefix, actor.TokenID) {
		return nil
	}
	_, err := r.RevokeToken(ctx, actor, actor.TokenID, "Signed out.")
	return err
}
