package account

import (
	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// errGuessable is the same for a stored token and an unknown one, so it confirms no guess.
var errGuessable = failure.New(failure.Unauthenticated,
	"the token is unknown, or too short or too easy to guess. If it was the operator's, %s", howToReplace)

// Authenticate returns the actor that a bearer token stands for.
func (a *Accounts) Authenticate(secret string) (access.Actor, error) {
	return a.authenticate(secret, func(token *store.Token) bool { return token.ParentID == "" })
}

// AuthenticateSession returns the actor that a browser's cookie stands for. That holds a
// session and never another token, which signing out would not end.
func (a *Accounts) AuthenticateSession(secret string) (access.Actor, error) {
	return a.authenticate(secret, func(token *store.Token) bool { return ids.Is(ids.Session, token.ID) })
}

func (a *Accounts) authenticate(secret string, accepts func(*store.Token) bool) (actor access.Actor, err error) {
	if secret == "" {
		return actor, access.ErrNoToken
	}
	hash, now := ids.HashSecret(secret), a.view.Now()
	err = a.view.Read(now, func(s *view.State) error {
		token := s.TokensByHash[hash]
		// Only the first token can be of someone's own choosing, and earlier releases took any.
		if (token == nil || token.ID == store.BootstrapTokenID) && isGuessable(secret) {
			if token != nil {
				a.warnOfGuessable.Do(func() {
					a.log.Warn("refused the operator's stored token, which is too easy to guess; to replace it, " + howToReplace)
				})
			}
			return errGuessable
		}
		if token == nil || !token.InForce(now) || !accepts(token) {
			return access.ErrBadToken
		}
		a.uses.note(token, now)
		if token.ParentID != "" { // the session acts as the token that started it
			token = s.Tokens[token.ParentID]
			if token == nil || !token.InForce(now) {
				return access.ErrBadToken
			}
			a.uses.note(token, now)
		}
		actor = access.Actor{Name: token.Name, TokenID: token.ID, Role: v1.Role(token.Role), Org: token.Org, OriginID: token.OriginID, Person: token.Person}
		return nil
	})
	return actor, err
}
