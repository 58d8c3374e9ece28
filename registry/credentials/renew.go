package credentials

import (
	"context"
	"errors"
	"time"

	"github.com/carded-mcp/carded/internal/oauthclient"
	"github.com/carded-mcp/carded/internal/secret"
	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
)

const (
	// renewalLease leaves as long to store the issuer's answer as to get it.
	renewalLease = 2 * oauthclient.Patience
	// renewalPause is the time between looks at another replica's renewal, and between
	// tries to store our own.
	renewalPause = 100 * time.Millisecond
)

var (
	errReplaced    = errors.New("the credential was replaced or removed during the crawl")
	errInterrupted = errors.New("a renewal was cut off before its answer was stored, so the refresh token may be spent and is not sent again; sign in again")
)

// renew returns the credential with a later token than the used one. Of the replicas
// that want one, one asks the issuer and the others wait for what it stores.
func (k *Keeper) renew(ctx context.Context, opened store.Credential, used oauthclient.Grant) (value, error) {
	for {
		row, err := k.store.Credential(ctx, opened.OriginID)
		if errors.Is(err, store.ErrNotFound) || err == nil && row.ID != opened.ID {
			return value{}, errReplaced
		} else if err != nil {
			return value{}, unstored(err)
		}
		current, err := unseal[value](k.keys, row.Sealed, bindingOf(row))
		switch {
		case err != nil:
			return value{}, err
		case current.Refusal != "":
			return value{}, errors.New(current.Refusal)
		case current.Grant.AccessToken != used.AccessToken || !current.Grant.Expiry.Equal(used.Expiry):
			return current, nil
		case row.Abandoned && current.Grant.RefreshToken != "" && !current.Grant.ByClientCredentials:
			return value{}, errInterrupted
		}
		if renewed, taken, err := k.tryRenewal(ctx, row, current); taken || err != nil {
			return renewed, err
		}
		wait.Sleep(ctx, renewalPause)
	}
}

// tryRenewal asks the issuer, if it gets the lock. It goes on when the crawl is cancelled,
// since an answer that is dropped would take the only good refresh token with it.
func (k *Keeper) tryRenewal(ctx context.Context, row store.Credential, current value) (_ value, taken bool, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewalLease)
	defer cancel()
	if taken, err := k.store.BeginRenewal(ctx, row, renewalLease); err != nil {
		return value{}, false, unstored(err)
	} else if !taken {
		return value{}, false, nil
	}
	next, failed := k.askIssuer(ctx, current)
	sealed, err := seal(k.keys, next, bindingOf(row))
	if err != nil {
		return value{}, true, err
	}
	for err = k.store.EndRenewal(ctx, row, sealed); store.IsUnavailable(err) && ctx.Err() == nil; err = k.store.EndRenewal(ctx, row, sealed) {
		wait.Sleep(ctx, renewalPause)
	}
	if err != nil {
		return value{}, true, unstored(err)
	}
	return next, true, failed
}

// askIssuer returns what to store, also with an error. A refused sign-in is over, while
// client credentials and an issuer that was down are tried again at the next crawl.
func (k *Keeper) askIssuer(ctx context.Context, current value) (value, error) {
	ctx, cancel := context.WithTimeout(ctx, oauthclient.Patience)
	defer cancel()
	grant, err := k.oauth(current.secrets()...).Refresh(ctx, current.Grant)
	if err == nil {
		current.Grant = grant
		return current, nil
	}
	cause := secret.NewMask(current.secrets()...).Text(err.Error()) // some issuers refuse with 200
	if errors.Is(err, oauthclient.ErrRefused) && !current.Grant.ByClientCredentials {
		cause += "; sign in again"
		current.Refusal = cause
	}
	return current, errors.New(cause)
}

// unstored words a failure of the database for those who read an origin's history.
func unstored(err error) error {
	return errors.New("the token cannot be renewed: " + failure.Explain(err).Message)
}
