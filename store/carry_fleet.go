package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// enrollmentEntry is an enrollment that was revoked.
type enrollmentEntry struct {
	ID        string    `json:"id"`
	RevokedAt time.Time `json:"revoked_at"`
}

// deviceEntry is a device, which has spent a use of its enrollment and may have been revoked.
type deviceEntry struct {
	tokenEntry
	Org          string    `json:"org"`
	Name         string    `json:"name"`
	Person       string    `json:"person,omitempty"`
	Machine      string    `json:"machine"`
	EnrollmentID string    `json:"enrollment_id,omitempty"`
	EnrolledAt   time.Time `json:"enrolled_at"`
}

func (q Queries) enrollmentEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		e, err := scanEnrollment(row)
		return JournalEntry{Subject: "enrollment " + e.ID, Until: e.ExpiresAt, Enrollment: &enrollmentEntry{e.ID, e.RevokedAt}}, err
	}, selectEnrollments+"WHERE id IN ("+actedOn("'enrollment.revoked'")+")", window...)
}

func (q Queries) deviceEntries(ctx context.Context, window []any) ([]JournalEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (JournalEntry, error) {
		t, err := scanToken(row)
		device := &deviceEntry{tokenEntry{t.ID, t.Hash[:], t.RevokedAt}, t.Org, t.Name, t.Person, t.Machine, t.EnrollmentID, t.CreatedAt}
		return JournalEntry{Subject: "device " + t.ID, Device: device}, err
	}, selectTokens+"WHERE id IN ("+actedOn("'device.enrolled', 'device.revoked'")+")", window...)
}

func (c *carrier) carryEnrollment(ctx context.Context, e *enrollmentEntry) error {
	return c.repeat(ctx, &c.Enrollments, "enrollment.revoked", e.ID,
		"UPDATE enrollments SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL RETURNING org", e.RevokedAt)
}

// carryDevice adds a device that the backup lacks as one that has expired. That gives it no trust,
// but its enrollment's use stays spent, and if it was revoked it cannot enrol again.
func (c *carrier) carryDevice(ctx context.Context, d *deviceEntry) error {
	err := c.repeat(ctx, &c.LapsedDevices, "device.lapsed", d.ID, `
		INSERT INTO tokens (id, hash, name, role, org, person, machine, enrollment_id, created_at, expires_at)
		SELECT $1, $2, $3, 'host', name, $5, $6, $7, $8, $8 FROM organizations WHERE name = $4 ON CONFLICT DO NOTHING RETURNING org`,
		d.Hash, d.Name, d.Org, orNull(d.Person), d.Machine, orNull(d.EnrollmentID), d.EnrolledAt)
	if err != nil || d.RevokedAt.IsZero() {
		return err
	}
	return c.repeat(ctx, &c.Devices, "device.revoked", d.ID, "UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at IS NULL RETURNING org", d.RevokedAt)
}
