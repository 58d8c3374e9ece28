package fleet

import (
	"cmp"
	"context"
	"errors"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// maxOwnDevices is how many devices in force a person may have enrolled by signing in.
const maxOwnDevices = 20

var (
	errUnknownKey = failure.New(failure.Unauthenticated, "this registry knows no such enrollment key")
	errTokenTaken = failure.New(failure.Conflict, "that token has been used already")
	errRevoked    = failure.New(failure.Forbidden,
		"an admin has revoked this device; `carded enroll --again` brings it back only with a key or a sign-in from after that")
)

// A sponsor is what admits a device: an enrollment's key, or a person's sign-in.
type sponsor struct {
	// actor is whom the audit trail names.
	actor                     access.Actor
	org, person, enrollmentID string
	// since is when the key was made, or the person signed in.
	since time.Time
	// ended says why it admits no device any longer, and full why it admits no further one.
	ended, full error
}

// Enroll makes a token a device's. For a device that is in force it changes nothing, even if
// the key has since ended. One that has expired is taken up again under its id.
func (f *Fleet) Enroll(ctx context.Context, actor access.Actor, request v1.DeviceRequest) (enrolled v1.Enrolled, err error) {
	if request.Key == "" {
		request.Org = cmp.Or(request.Org, actor.Org, trust.DefaultOrg)
		if err := f.mayEnrollOwn(actor, request.Org); err != nil {
			return enrolled, err
		}
	}
	if err := checkDevice(request); err != nil {
		return enrolled, err
	}
	err = f.view.Write(ctx, func(tx *store.Tx) (err error) {
		var by sponsor
		if request.Key == "" {
			by, err = f.lockPerson(ctx, tx, actor, request.Org)
		} else {
			by, err = f.lockKey(ctx, tx, request)
		}
		if err == nil {
			enrolled, err = f.admit(ctx, tx, by, request)
		}
		return err
	})
	return enrolled, err
}

func checkDevice(request v1.DeviceRequest) error {
	if !ids.IsSecret(request.Token) {
		return failure.New(failure.Invalid, "token must be carded_ and 52 random characters")
	}
	return cmp.Or(failure.CheckName("name", request.Name, true), failure.CheckName("person", request.Person, false),
		failure.CheckName("machine", request.Machine, true))
}

// mayEnrollOwn refuses a host's token, whose devices would outlive its revocation.
func (f *Fleet) mayEnrollOwn(actor access.Actor, org string) error {
	err := f.gate.EnterOrg(actor, access.Consult, org)
	if err == nil && !actor.CanCurate(org) && !ids.Is(ids.Session, actor.TokenID) {
		return failure.New(failure.Forbidden, "a host token cannot enrol a device: give an enrollment's key, or sign in")
	}
	return err
}

func (f *Fleet) lockPerson(ctx context.Context, tx *store.Tx, actor access.Actor, org string) (sponsor, error) {
	if err := tx.LockPerson(ctx, org, actor.Name); err != nil {
		return sponsor{}, err
	}
	session, err := tx.LockToken(ctx, actor.TokenID)
	if err != nil {
		return sponsor{}, err
	}
	by := sponsor{actor: actor, org: org, person: actor.Name, since: session.CreatedAt}
	if !session.InForce(f.view.Now()) {
		by.ended = access.ErrBadToken
	}
	count, err := tx.CountOwnDevices(ctx, org, actor.Name, f.view.Now())
	if count >= maxOwnDevices {
		by.full = failure.New(failure.Forbidden, "you have enrolled %d devices, which is the limit: ask an admin to revoke one, or for a key", count)
	}
	return by, err
}

func (f *Fleet) lockKey(ctx context.Context, tx *store.Tx, request v1.DeviceRequest) (sponsor, error) {
	key, err := tx.LockEnrollmentByHash(ctx, ids.HashSecret(request.Key))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return sponsor{}, errUnknownKey
	case err != nil:
		return sponsor{}, err
	case request.Org != "" && request.Org != key.Org:
		return sponsor{}, failure.New(failure.Forbidden, "the enrollment key is for another organisation")
	}
	by := sponsor{actor: access.Actor{Name: key.Name, TokenID: key.ID}, org: key.Org, person: request.Person, enrollmentID: key.ID, since: key.CreatedAt}
	if !key.RevokedAt.IsZero() {
		by.ended = failure.New(failure.Forbidden, "the enrollment key is revoked: ask an admin for another")
	} else if !f.view.Now().Before(key.ExpiresAt) {
		by.ended = failure.New(failure.Forbidden, "the enrollment key has expired: ask an admin for another")
	}
	if key.Uses >= key.MaxUses {
		by.full = failure.New(failure.Forbidden, "the enrollment key has reached its limit on uses (%d): ask an admin for another", key.MaxUses)
	}
	return by, nil
}

func (f *Fleet) admit(ctx context.Context, tx *store.Tx, by sponsor, request v1.DeviceRequest) (v1.Enrolled, error) {
	now, hash := f.view.Now(), ids.HashSecret(request.Token)
	device, err := tx.LockTokenByHash(ctx, hash)
	known := err == nil
	switch {
	case errors.Is(err, store.ErrNotFound):
		device = store.Token{
			ID: ids.New(store.DevicePrefix), Hash: hash, Name: request.Name, Role: string(v1.Host), Org: by.org, Machine: request.Machine, CreatedAt: now,
		}
	case err != nil:
		return v1.Enrolled{}, err
	case !device.IsDevice():
		return v1.Enrolled{}, errTokenTaken
	case device.Org != by.org:
		return v1.Enrolled{}, failure.New(failure.Conflict, "this device is enrolled in another organisation; `carded enroll --again` moves it")
	case !device.RevokedAt.IsZero():
		return v1.Enrolled{}, errRevoked
	case device.InForce(now):
		return v1.Enrolled{Device: deviceOf(device), Already: true}, nil
	case by.enrollmentID != "" && by.enrollmentID == device.EnrollmentID:
		by.full = nil // it is one of the key's uses
	}
	if err := f.checkSponsor(ctx, tx, by, device.Machine); err != nil {
		return v1.Enrolled{}, err
	}
	device.Person, device.EnrollmentID, device.ExpiresAt = by.person, by.enrollmentID, now.Add(store.DeviceLifetime)
	if known {
		tx.ReviveDevice(device)
	} else if stored, err := tx.PutToken(ctx, device); err != nil || !stored {
		return v1.Enrolled{}, cmp.Or(err, errTokenTaken)
	}
	enrolled := v1.Enrolled{Device: deviceOf(device)}
	return enrolled, trail.Record(tx, now, by.actor, trail.Act{Org: by.org, Action: "device.enrolled", Subject: device.ID}, enrolled.Device)
}

// checkSponsor also keeps a revoked device from returning by the same key with a new token.
func (f *Fleet) checkSponsor(ctx context.Context, tx *store.Tx, by sponsor, machine string) error {
	if f.view.Held() {
		return errHeld
	}
	if revoked, err := tx.MachineRevokedSince(ctx, by.org, machine, by.since); err != nil || revoked {
		return cmp.Or(err, errRevoked)
	}
	return cmp.Or(by.ended, by.full)
}
