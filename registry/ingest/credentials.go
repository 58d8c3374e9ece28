package ingest

import (
	"cmp"
	"context"
	"errors"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/credentials"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
)

// SetCredential gives an organisation's own origin a key or client credentials.
func (o *Origins) SetCredential(ctx context.Context, actor access.Actor, org string, request v1.CredentialRequest) (v1.Origin, error) {
	obtained, err := o.config.Credentials.Obtain(ctx, actor, org, request)
	if err != nil {
		return v1.Origin{}, err
	}
	return o.addSignedIn(ctx, actor, obtained)
}

// BeginSignIn returns the page at which an admin signs in to a server. It adds no origin yet.
func (o *Origins) BeginSignIn(ctx context.Context, actor access.Actor, org string, request v1.ServerSignInRequest) (v1.ServerSignIn, error) {
	return o.config.Credentials.BeginSignIn(ctx, actor, org, request)
}

// FinishSignIn gives an organisation's own origin the credential of a sign-in that the actor began.
func (o *Origins) FinishSignIn(ctx context.Context, actor access.Actor, answer v1.ServerSignInAnswer) (v1.Origin, error) {
	ctx = context.WithoutCancel(ctx) // the code can be used only once
	obtained, err := o.config.Credentials.FinishSignIn(ctx, actor, answer)
	if err != nil {
		return v1.Origin{}, err
	}
	return o.addSignedIn(ctx, actor, obtained)
}

// addSignedIn stores a credential with its organisation's own origin, which it adds even
// if all can see another at that address, and queues a crawl.
func (o *Origins) addSignedIn(ctx context.Context, actor access.Actor, obtained credentials.Obtained) (shown v1.Origin, err error) {
	err = o.store.Write(ctx, func(tx *store.Tx) error {
		added, err := tx.AddOwnOrigin(ctx, newOrigin(obtained.Origin, obtained.Org, o.view.Now().Add(o.config.Interval)))
		if err != nil {
			return err
		}
		origin, err := o.takeUp(ctx, tx, actor, obtained.Origin, obtained.Org, added)
		if err != nil {
			return err
		}
		shown = originOf(origin)
		if shown.Credential, err = o.config.Credentials.Put(tx, actor, origin.ID, obtained); err != nil {
			return err
		}
		return o.queueCrawls(ctx, tx, origin)
	})
	return shown, err
}

// RemoveCredential deletes an origin's credential. The origin stays its organisation's
// own, and is crawled anonymously from now on.
func (o *Origins) RemoveCredential(ctx context.Context, actor access.Actor, id string) (v1.Origin, error) {
	origin, err := o.gate.Origin(ctx, actor, id)
	if err == nil {
		err = o.gate.Enter(actor, access.Curate, origin.Owner)
	}
	if err != nil {
		return v1.Origin{}, err
	}
	return originOf(origin), o.store.Write(ctx, func(tx *store.Tx) error {
		if _, err := tx.LockOrigin(ctx, id); err != nil {
			return err
		}
		if removed, err := o.deleteCredential(ctx, tx, actor, id); err != nil || !removed {
			return cmp.Or(err, failure.NoSuch("credential"))
		}
		return o.queueCrawls(ctx, tx, origin)
	})
}

// deleteCredential reports whether a locked origin had one.
func (o *Origins) deleteCredential(ctx context.Context, tx *store.Tx, actor access.Actor, originID string) (bool, error) {
	row, err := tx.Credential(ctx, originID)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	tx.DeleteCredential(originID)
	return true, trail.Record(tx, o.view.Now(), actor, trail.Act{Org: row.Org, Action: "credential.removed", Subject: originID}, credentials.Describe(row))
}

// describe presents origins with their credentials.
func describe(ctx context.Context, db store.Queries, rows ...store.Origin) ([]v1.Origin, error) {
	stored, err := db.Credentials(ctx, paging.Map(rows, func(row store.Origin) string { return row.ID }))
	byOrigin := map[string]*v1.Credential{}
	for _, row := range stored {
		byOrigin[row.OriginID] = credentials.Describe(row)
	}
	return paging.Map(rows, func(row store.Origin) v1.Origin {
		origin := originOf(row)
		origin.Credential = byOrigin[row.ID]
		return origin
	}), err
}

// credentialFor returns what a visit is signed in with, or nil.
func (o *Origins) credentialFor(ctx context.Context, visit store.Visit) (crawler.Credential, error) {
	if visit.CredentialID == "" {
		return nil, nil
	}
	credential, err := o.config.Credentials.Open(ctx, visit.ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errOvertaken
	}
	return credential, err
}

// storeCredentialOutcome records how the credential of a locked origin fared. It drops a
// crawl that began before the credential was added, replaced or removed.
func (o *Origins) storeCredentialOutcome(ctx context.Context, tx *store.Tx, visit store.Visit, outcome crawler.CredentialOutcome) error {
	if visit.Owner == "" {
		return nil // an origin that all can see never has one
	}
	row, err := tx.Credential(ctx, visit.ID)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	case row.ID != visit.CredentialID:
		return errOvertaken
	}
	return o.config.Credentials.Record(ctx, tx, row, outcome)
}
