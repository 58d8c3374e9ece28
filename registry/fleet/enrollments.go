package fleet

import (
	"cmp"
	"context"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
)

const (
	enrollmentPrefix = "enr"

	defaultUses = 100
	maxUses     = 100_000

	defaultKeyLifetime = 7 * 24 * time.Hour
	maxKeyLifetime     = 366 * 24 * time.Hour
)

// CreateEnrollment makes a key that enrols devices in an organisation.
func (f *Fleet) CreateEnrollment(ctx context.Context, actor access.Actor, org string, request v1.EnrollmentRequest) (v1.NewEnrollment, error) {
	if err := f.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.NewEnrollment{}, err
	}
	now := f.view.Now()
	row := store.Enrollment{
		ID: ids.New(enrollmentPrefix), Org: org, Name: request.Name, MaxUses: cmp.Or(request.MaxUses, defaultUses),
		CreatedBy: actor.Name, CreatedAt: now, ExpiresAt: cmp.Or(request.ExpiresAt, now.Add(defaultKeyLifetime)),
	}
	switch err := cmp.Or(failure.CheckName("name", row.Name, true), failure.CheckText("note", request.Note, false)); {
	case err != nil:
		return v1.NewEnrollment{}, err
	case row.MaxUses < 1 || row.MaxUses > maxUses:
		return v1.NewEnrollment{}, failure.New(failure.Invalid, "a key can have from 1 to %d uses", maxUses)
	case !row.ExpiresAt.After(now) || row.ExpiresAt.After(now.Add(maxKeyLifetime)):
		return v1.NewEnrollment{}, failure.New(failure.Invalid, "a key must expire in the future, and within 366 days")
	case f.view.Held():
		return v1.NewEnrollment{}, errHeld
	}
	// The oldest key that is published leads to all the others.
	made := v1.NewEnrollment{Enrollment: enrollmentOf(row), Key: v1.NewEnrollmentKey(f.keys().Keys[0].KeyID)}
	return made, f.view.Write(ctx, func(tx *store.Tx) error {
		tx.AddEnrollment(row, ids.HashSecret(made.Key))
		return trail.Record(tx, now, actor, trail.Act{Org: org, Action: "enrollment.created", Subject: row.ID, Note: request.Note}, made.Enrollment)
	})
}

// Enrollments lists an organisation's enrollments. It includes the expired and revoked ones on request.
func (f *Fleet) Enrollments(ctx context.Context, actor access.Actor, org string, ended bool, page paging.Page) (v1.EnrollmentList, error) {
	if err := cmp.Or(f.gate.EnterOrg(actor, access.Curate, org), page.CheckCursor(enrollmentPrefix)); err != nil {
		return v1.EnrollmentList{}, err
	}
	rows, err := f.store.Enrollments(ctx, org, f.inForceAt(ended), page.Cursor, page.Size()+1)
	rows, next := paging.Trim(rows, page, func(e store.Enrollment) string { return e.ID })
	return v1.EnrollmentList{Enrollments: paging.Map(rows, enrollmentOf), NextCursor: next}, err
}

// Enrollment returns one enrollment.
func (f *Fleet) Enrollment(ctx context.Context, actor access.Actor, org, id string) (v1.Enrollment, error) {
	if err := f.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.Enrollment{}, err
	}
	if !ids.Is(enrollmentPrefix, id) {
		return v1.Enrollment{}, failure.New(failure.NotFound, "name the enrollment by its id, which starts with enr_; `carded enrollments` lists them")
	}
	row, err := f.store.Urgent().Enrollment(ctx, org, id)
	return enrollmentOf(row), failure.Missing(err, "enrollment")
}

// RevokeEnrollment ends a key, and leaves the devices that it enrolled as they are. Revoking
// one again changes and records nothing.
func (f *Fleet) RevokeEnrollment(ctx context.Context, actor access.Actor, org, id, note string) (v1.Enrollment, error) {
	enrollment, err := f.Enrollment(ctx, actor, org, id)
	if err := cmp.Or(err, failure.CheckText("note", note, false)); err != nil {
		return v1.Enrollment{}, err
	}
	now := f.view.Now()
	enrollment.RevokedAt = cmp.Or(enrollment.RevokedAt, now)
	return enrollment, f.view.WriteUrgently(ctx, func(tx *store.Tx) error {
		if revoked, err := tx.RevokeEnrollment(ctx, org, id, now); err != nil || !revoked {
			return err
		}
		return trail.Record(tx, now, actor, trail.Act{Org: org, Action: "enrollment.revoked", Subject: id, Note: note}, enrollment)
	})
}

func enrollmentOf(e store.Enrollment) v1.Enrollment {
	return v1.Enrollment{
		ID: e.ID, Name: e.Name, Org: e.Org, Uses: e.Uses, MaxUses: e.MaxUses,
		CreatedBy: e.CreatedBy, CreatedAt: e.CreatedAt, ExpiresAt: e.ExpiresAt, RevokedAt: e.RevokedAt,
	}
}
