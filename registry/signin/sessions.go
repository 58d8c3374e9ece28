package signin

import (
	"context"
	"errors"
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

// admission is a session that someone has earned. The note says how.
type admission struct {
	name      string
	role      v1.Role
	org, note string
}

func (si *SignIns) startSession(ctx context.Context, tx *store.Tx, g admission) (session v1.NewToken, err error) {
	token := store.Token{ID: ids.New(ids.Session), Name: g.name, Role: string(g.role), Org: g.org, ExpiresAt: si.view.Now().Add(SessionLifetime)}
	session.Secret = ids.NewSecret()
	session.Token, err = si.accounts.Issue(ctx, tx, access.Actor{Name: g.name, TokenID: token.ID}, token, session.Secret, g.note)
	return session, err
}

// ResumeSession is [account.Accounts.Authenticate] for a token that another replica may
// have made a moment ago: a redirected browser can arrive before the news does.
func (si *SignIns) ResumeSession(ctx context.Context, secret string) (access.Actor, error) {
	actor, err := si.accounts.Authenticate(secret)
	if !errors.Is(err, access.ErrBadToken) || failure.Throttle(si.catchUps, "", si.view.Now()) != nil {
		return actor, err
	}
	if err := si.view.CatchUpUrgently(ctx); err != nil {
		return access.Actor{}, err
	}
	return si.accounts.Authenticate(secret)
}

// EndSession revokes the actor's token if a sign-in made it. It leaves any other
// token in force, since that has uses beyond one browser.
func (si *SignIns) EndSession(ctx context.Context, actor access.Actor) error {
	if !ids.Is(ids.Session, actor.TokenID) {
		return nil
	}
	_, err := si.accounts.RevokeToken(ctx, actor, actor.TokenID, "Signed out.")
	return err
}
