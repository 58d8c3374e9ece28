package store

import (
	"context"
	"time"
)

// DevicePrefix starts the id of a token that is a device's.
const DevicePrefix = "dev"

// DeviceLifetime is how long a device's token lasts after its latest use.
const DeviceLifetime = 90 * 24 * time.Hour

// IsDevice reports whether the token is an enrolled device's.
func (t *Token) IsDevice() bool { return t.Machine != "" }

// Device returns one of an organisation's devices.
func (q Queries) Device(ctx context.Context, org, id string) (Token, error) {
	return scanToken(q.db.QueryRow(ctx, selectTokens+"WHERE machine IS NOT NULL AND org = $1 AND id = $2", org, id))
}

// DeviceFilter selects among an organisation's devices.
type DeviceFilter struct {
	Org string
	// Search is a part of the name or person, or the id of the device or its enrollment.
	Search string
	// InForceAt, if set, leaves out those that are revoked or have expired by then.
	InForceAt time.Time
}

// Devices returns those before the one with an id, newest first.
func (q Queries) Devices(ctx context.Context, f DeviceFilter, before string, limit int) ([]Token, error) {
	return collect(ctx, q, scanToken, selectTokens+`
		WHERE machine IS NOT NULL AND org = $1 AND ($2::timestamptz IS NULL OR revoked_at IS NULL AND expires_at > $2)
			AND ($3 IN ('', id, enrollment_id) OR strpos(lower(name), lower($3)) > 0 OR strpos(lower(person), lower($3)) > 0)
			AND ($4 = '' OR (created_at, id) < (SELECT created_at, id FROM tokens WHERE org = $1 AND id = $4))
		ORDER BY created_at DESC, id DESC LIMIT $5`, planEachTime, f.Org, orNull(f.InForceAt), f.Search, before, limit)
}

// MachineRevokedSince reports whether an organisation has revoked a machine's device since a time.
func (q Queries) MachineRevokedSince(ctx context.Context, org, machine string, since time.Time) (found bool, err error) {
	err = q.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM tokens WHERE machine = $2 AND org = $1 AND revoked_at >= $3)", org, machine, since).Scan(&found)
	return found, err
}

// LockPerson keeps others from enrolling a device by the person's sign-in until the commit.
func (t *Tx) LockPerson(ctx context.Context, org, person string) error {
	_, err := t.db.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", org, person)
	return err
}

// CountOwnDevices counts the devices in force that a person has enrolled by signing in.
func (q Queries) CountOwnDevices(ctx context.Context, org, person string, now time.Time) (count int, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT count(*) FROM tokens WHERE machine IS NOT NULL AND org = $1 AND person = $2 AND enrollment_id IS NULL
			AND revoked_at IS NULL AND expires_at > $3`, org, person, now).Scan(&count)
	return count, err
}

// ReviveDevice gives a device that has expired its new expiry, person and enrollment.
func (t *Tx) ReviveDevice(device Token) {
	t.change("UPDATE tokens SET expires_at = $2, person = $3, enrollment_id = $4 WHERE id = $1",
		device.ID, device.ExpiresAt, orNull(device.Person), orNull(device.EnrollmentID))
}
