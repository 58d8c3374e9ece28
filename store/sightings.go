package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// Witness is the device that a sighting is from.
type Witness struct {
	DeviceID, Device, Person string
	Verified                 bool
}

// Sighting is a row of the inventory.
type Sighting struct {
	ID, Org, TokenID string
	Witness
	Host string
	trust.Use
	State string
	// Counted is set on at most one of a device's sightings of a server in a host.
	Guarded, Monitored, Counted                             bool
	FirstSeen, LastSeen, LastRan, EndedAt, CutAt, RefusedAt time.Time
	// Sources are the latest runs, or the files, that the state follows from.
	Sources []SightingSource
}

// SightingSource is the last news of one run or one file.
type SightingSource struct {
	ID    string    `json:"id"`
	At    time.Time `json:"at"`
	Ended bool      `json:"ended,omitzero"`
}

const (
	sightingColumns = `id, org, token_id, device_id, device, person, verified, host, endpoint, package, command, server_id, digest,
		state, guarded, counted, first_seen, last_seen, last_ran, ended_at, cut_at, refused_at, monitored`
	// selectSightings leaves out the sources, which only a write needs.
	selectSightings = "SELECT " + sightingColumns + ", NULL::bytea FROM sightings "
)

func scanSighting(row pgx.Row) (s Sighting, err error) {
	err = row.Scan(&s.ID, &s.Org, &s.TokenID, &s.DeviceID, &s.Device, &s.Person, &s.Verified, &s.Host, &s.Endpoint, &s.Package, &s.Command, &s.ServerID, optionalDigest{&s.Digest},
		&s.State, &s.Guarded, &s.Counted, &s.FirstSeen, &s.LastSeen,
		nullableTime{&s.LastRan}, nullableTime{&s.EndedAt}, nullableTime{&s.CutAt}, nullableTime{&s.RefusedAt}, &s.Monitored, jsonOf(&s.Sources))
	return s, err
}

// optionalDigest is a scan target for a text column that is empty for no digest.
type optionalDigest struct{ value *card.Fingerprint }

// ScanBytes implements [pgtype.BytesScanner].
func (d optionalDigest) ScanBytes(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	return d.value.UnmarshalText(text)
}

// LockSightings returns all sightings of some devices. No other transaction changes
// the inventory until this one ends.
func (t *Tx) LockSightings(ctx context.Context, deviceIDs []string) ([]Sighting, error) {
	if _, err := t.db.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtextextended('sightings', 0))"); err != nil {
		return nil, err
	}
	return collect(ctx, t.Queries, scanSighting, "SELECT "+sightingColumns+", sources FROM sightings WHERE device_id = ANY($1)", deviceIDs)
}

// CountSightings returns how many a token has made.
func (q Queries) CountSightings(ctx context.Context, tokenID string) (count int, err error) {
	err = q.db.QueryRow(ctx, "SELECT count(*) FROM sightings WHERE token_id = $1", tokenID).Scan(&count)
	return count, err
}

// PutSighting adds or replaces a sighting.
func (t *Tx) PutSighting(s *Sighting) {
	digest := ""
	if !s.Digest.IsZero() {
		digest = s.Digest.String()
	}
	t.batch.Queue(`
		INSERT INTO sightings (`+sightingColumns+`, sources)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24)
		ON CONFLICT (id) DO UPDATE SET device = excluded.device, person = $6, server_id = $12, digest = $13, state = $14, counted = $16,
			first_seen = $17, last_seen = $18, last_ran = $19, ended_at = $20, cut_at = $21, refused_at = $22, sources = $24`,
		s.ID, s.Org, s.TokenID, s.DeviceID, s.Device, s.Person, s.Verified, s.Host, s.Endpoint, s.Package, s.Command, s.ServerID, digest,
		s.State, s.Guarded, s.Counted, s.FirstSeen, s.LastSeen, orNull(s.LastRan), orNull(s.EndedAt), orNull(s.CutAt), orNull(s.RefusedAt), s.Monitored, jsonOf(&s.Sources))
}

// ForgetSightings deletes those that were last seen longer ago than age.
func (s *Store) ForgetSightings(ctx context.Context, age time.Duration) error {
	return s.prune(ctx, "sightings", "last_seen", age)
}
