package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/trust"
)

// SightingPlace is where a sighting stands in the inventory's order.
type SightingPlace struct{ Device, Release, ID string }

// SightingFilter selects from one organisation's sightings. Its other fields select all when they are zero.
type SightingFilter struct {
	Org string
	// Subjects are servers' ids and, for sightings without a server, releases.
	Subjects                             []string
	Release, Person, Device, Host, State string
	// Guarded also leaves out what no longer counts, unless it is configured still.
	Guarded *bool
	// Since and Before bound the time at which it was last seen.
	Since, Before time.Time
}

// Sightings returns those that come after a place.
func (q Queries) Sightings(ctx context.Context, f SightingFilter, after SightingPlace, limit int) ([]Sighting, error) {
	// A plan that was made for other filters would be slow, so this query is planned each time.
	return collect(ctx, q, scanSighting, selectSightings+`
		WHERE org = $1 AND (device, release, id) > ($2, $3, $4) AND last_seen >= $5 AND ($6::timestamptz IS NULL OR last_seen < $6)
			AND ($7::text[] IS NULL OR subject = ANY($7))
			AND ($8 = '' OR strpos(lower(release), lower($8 COLLATE "C")) > 0 OR digest = $8)
			AND ($9 = '' OR lower(person) = lower($9))
			AND ($10 = '' OR lower(device COLLATE "default") = lower($10) OR device_id = $10)
			AND ($11 = '' OR lower(host) = lower($11))
			AND ($12 = '' OR state = $12)
			AND ($13::boolean IS NULL OR guarded = $13 AND (counted OR state = 'configured'))
		ORDER BY device, release, id LIMIT $14`, pgx.QueryExecModeCacheDescribe,
		f.Org, after.Device, after.Release, after.ID, f.Since, orNull(f.Before), f.Subjects, f.Release, f.Person, f.Device, f.Host, f.State, f.Guarded, limit)
}

// Uses returns each use that an organisation's devices were seen with since a time.
func (q Queries) Uses(ctx context.Context, org string, since time.Time) ([]trust.Use, error) {
	return collect(ctx, q, func(row pgx.Row) (u trust.Use, err error) {
		err = row.Scan(&u.Endpoint, &u.Package, &u.Command, &u.ServerID, optionalDigest{&u.Digest})
		return u, err
	}, "SELECT DISTINCT endpoint, package, command, server_id, digest FROM sightings WHERE org = $1 AND last_seen >= $2", org, since)
}

// GuardedCount is a number of things, in two parts.
type GuardedCount struct{ Guarded, Unguarded int }

// HostCoverage counts one host's servers.
type HostCoverage struct {
	Host string
	GuardedCount
}

const countedSightings = " FROM sightings WHERE org = $1 AND last_seen >= $2 AND counted "

// HostCoverage returns the counts of each host, the largest first.
func (q Queries) HostCoverage(ctx context.Context, org string, since time.Time) ([]HostCoverage, error) {
	return collect(ctx, q, func(row pgx.Row) (h HostCoverage, err error) {
		err = row.Scan(&h.Host, &h.Guarded, &h.Unguarded)
		return h, err
	}, "SELECT host, count(*) FILTER (WHERE guarded), count(*) FILTER (WHERE NOT guarded)"+countedSightings+"GROUP BY host ORDER BY count(*) DESC, host", org, since)
}

// DeviceCoverage counts the devices whose servers are all guarded, and the others.
func (q Queries) DeviceCoverage(ctx context.Context, org string, since time.Time) (c GuardedCount, err error) {
	err = q.db.QueryRow(ctx, `
		SELECT count(*) FILTER (WHERE guarded), count(*) FILTER (WHERE NOT guarded)
		FROM (SELECT bool_and(guarded) AS guarded`+countedSightings+"GROUP BY device_id) devices", org, since).Scan(&c.Guarded, &c.Unguarded)
	return c, err
}

// Usage asks who uses the subjects of one item, which are as in [SightingFilter].
type Usage struct {
	Subjects []string
	// AskedSince is the time from which a refusal, or a use without a guard, counts as asking.
	AskedSince time.Time
}

// Users are the devices that asked for an item, or those that depend on it.
type Users struct {
	// Item is an index into the usages.
	Item            int
	Asked           bool
	Devices, People int
	Latest          []Witness
}

// Users returns, for each usage, those that asked and those that ran it or have it configured, if there are any.
func (q Queries) Users(ctx context.Context, org string, since time.Time, usages []Usage, named int) ([]Users, error) {
	var items []int
	var subjects []string
	var askedSince []time.Time
	for i, usage := range usages {
		for _, subject := range usage.Subjects {
			items, subjects, askedSince = append(items, i), append(subjects, subject), append(askedSince, usage.AskedSince)
		}
	}
	return collect(ctx, q, func(row pgx.Row) (u Users, err error) {
		err = row.Scan(&u.Item, &u.Asked, &u.Devices, &u.People, &u.Latest)
		return u, err
	}, `
		SELECT item, asked, count(*), count(DISTINCT nullif(person, '') COLLATE "C"),
			jsonb_agg(jsonb_build_object('DeviceID', device_id, 'Device', device, 'Person', person, 'Verified', verified) ORDER BY rank) FILTER (WHERE rank <= $6)
		FROM (
			SELECT item, asked, device_id, max(device) AS device, max(person) AS person, bool_and(verified) AS verified,
				row_number() OVER (PARTITION BY item, asked ORDER BY max(last_seen) DESC, device_id) AS rank
			FROM unnest($3::int[], $4::text[], $5::timestamptz[]) usage (item, subject, asked_since)
			JOIN sightings s USING (subject), (VALUES (true), (false)) kind (asked)
			WHERE org = $1 AND last_seen >= $2 AND CASE WHEN asked
				THEN refused_at >= asked_since OR NOT guarded AND state <> 'removed' AND last_seen >= asked_since
				ELSE last_ran IS NOT NULL OR state = 'configured' END
			GROUP BY item, asked, device_id) devices
		GROUP BY item, asked`, org, since, items, subjects, askedSince, named)
}
