package store

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/trust"
)

// revocationEntry is a revocation as it was made, with the histories that give it its reach.
type revocationEntry struct {
	trust.Revocation
	Private    *bool                   `json:"private,omitempty"`
	Borrowed   []trust.BorrowedAddress `json:"borrowed,omitempty"`
	Neighbours []string                `json:"neighbours,omitempty"`
	Histories  []trust.History         `json:"histories,omitempty"`
	By         string                  `json:"revoked_by"`
	LiftedBy   string                  `json:"lifted_by,omitempty"`
	// PublisherOrigin is the origin that Publisher names.
	PublisherOrigin *NewOrigin `json:"publisher_origin,omitempty"`
}

func (q Queries) revocationEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	where, args := touchedRevocations(window)
	return q.revocationEntriesWhere(ctx, where, args...)
}

func (q Queries) revocationEntriesWhere(ctx context.Context, where string, args ...any) ([]JournalEntry, error) {
	var made []*trust.Revocation
	entries, err := collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		e := new(revocationEntry)
		err := row.Scan(append(revocationTargets(&e.Revocation), &e.By, &e.LiftedBy, &e.PublisherOrigin)...)
		e.Private, e.Neighbours, e.Borrowed = e.Revocation.Private, e.Revocation.Neighbours, e.Revocation.Borrowed
		made = append(made, &e.Revocation)
		return JournalEntry{Subject: "revocation " + e.ID, Revocation: e}, err
	}, "SELECT "+revocationColumns+", revoked_by, coalesce(lifted_by, ''), (SELECT "+publicOrigin+" FROM origins WHERE id = publisher) FROM revocations "+where, args...)
	if err != nil {
		return nil, err
	}
	histories, err := q.historiesOf(ctx, made)
	for i := range histories {
		entries[i].Revocation.Histories = made[i].Keep(slices.Concat(made[i].Carried, histories[i]))
	}
	return entries, err
}

// carryRevocation leaves one of the backup's in force though it was lifted since, which gave trust.
// It adds one that was both made and lifted since, because mirrors wait to see the lifting.
func (c *carrier) carryRevocation(ctx context.Context, e *revocationEntry) error {
	for i, h := range e.Histories {
		// Later versions are gone, and their numbers will be given out again.
		err := c.db.QueryRow(ctx, "SELECT least($2, (SELECT version FROM servers WHERE id = $1))", h.ServerID, h.LastWithDigest).Scan(&e.Histories[i].LastWithDigest)
		if err != nil {
			return err
		}
	}
	restored, err := c.revocationEntriesWhere(ctx, "WHERE id = $1", e.ID)
	switch {
	case err != nil:
		return err
	case len(restored) == 0:
		return c.addRevocation(ctx, e)
	}
	r, before := restored[0].Revocation, restored[0].Revocation.Histories
	both := r.Keep(slices.Concat(e.Histories, before))
	if was, is := r.Reach(before), r.Reach(both); !r.LiftedAt.IsZero() || !e.LiftedAt.IsZero() ||
		slices.Equal(was.Addresses, is.Addresses) && len(was.Launches) == len(is.Launches) && reflect.DeepEqual(was.Versions, is.Versions) {
		return nil
	}
	c.Widened++
	c.change("UPDATE revocations SET carried = $2 WHERE id = $1", e.ID, jsonOf(&both))
	return c.recordRevocation("revocation.widened", &r.Revocation)
}

func (c *carrier) addRevocation(ctx context.Context, e *revocationEntry) (err error) {
	r := e.Revocation
	r.Private, r.Neighbours, r.Borrowed, r.Carried = e.Private, e.Neighbours, e.Borrowed, nil
	if r.Org != "" {
		if _, err := c.AddOrganization(ctx, r.Org, c.now); err != nil {
			return err
		}
	}
	if r.Publisher, err = c.publisherOf(ctx, e); err != nil {
		return err
	}
	if err := c.AddRevocation(ctx, r, e.By); err != nil {
		return err
	}
	if r.Cause != "" {
		if _, err := c.ClaimCause(ctx, Cause{Key: r.Cause, Org: r.Org, Package: r.Package}, r.ID); err != nil {
			return err
		}
	}
	c.change("UPDATE revocations SET carried = $2, lifted_at = $3, lifted_by = $4 WHERE id = $1", r.ID, jsonOf(&e.Histories), orNull(r.LiftedAt), orNull(e.LiftedBy))
	if r.LiftedAt.IsZero() {
		c.Revocations++
		return c.recordRevocation("revocation.added", &r)
	}
	c.Lifted++
	return errors.Join(c.recordRevocation("revocation.added", &r), c.recordRevocation("revocation.lifted", &r))
}

// publisherOf returns the id that a revocation's publisher has here. An origin that the backup
// lacks comes back withdrawn, and so keeps its id when it is submitted again.
func (c *carrier) publisherOf(ctx context.Context, e *revocationEntry) (string, error) {
	if e.PublisherOrigin == nil {
		return e.Publisher, nil
	}
	added, err := c.AddOwnOrigin(ctx, *e.PublisherOrigin)
	if err != nil {
		return "", err
	}
	origin, err := c.OriginAt(ctx, e.PublisherOrigin.Address, "")
	if added {
		origin.WithdrawnAt = c.now
		c.SetWithdrawn(origin)
	}
	for i, h := range e.Histories {
		if h.OriginID == e.Publisher {
			e.Histories[i].OriginID = origin.ID
		}
	}
	return origin.ID, err
}

func (c *carrier) recordRevocation(action string, r *trust.Revocation) error {
	entry := restoreEntry(r.Org, action, r.ID, c.note)
	shown := *r
	shown.Launches = nil // which may be private
	var err error
	if entry.Detail, err = jsonout.Marshal(shown); err == nil {
		c.Audit(entry)
	}
	return err
}
