package account

import (
	"context"
	"errors"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/store"
)

// Bootstrap sets the first operator token. Given no secret, it makes one if the
// registry has never had a token, and returns it: it cannot be shown again.
func (a *Accounts) Bootstrap(ctx context.Context, secret string) (made string, err error) {
	if secret != "" {
		if err := CheckOperatorToken(secret); err != nil {
			return "", err
		}
	}
	err = a.view.Write(ctx, func(tx *store.Tx) error {
		if err := tx.LockInstance(ctx); err != nil {
			return err
		}
		if secret == "" {
			if exists, err := tx.HasTokens(ctx); err != nil || exists {
				return err
			}
			secret = ids.NewSecret()
			made = secret
		}
		_, err := a.Issue(ctx, tx, access.Actor{Name: "start-up"}, store.Token{ID: store.BootstrapTokenID, Name: "operator", Role: string(v1.Operator)}, secret, "")
		if errors.Is(err, errTokenExists) {
			return nil
		}
		return err
	})
	return made, err
}
