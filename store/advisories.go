package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/carded-mcp/carded/card/advisory"
)

// FiledAdvisory is a record, and the file within its source that holds it.
type FiledAdvisory struct {
	advisory.Record
	File string
}

// PutAdvisoryRecords stores what a source says now. A record does not replace a later one,
// unless that is a withdrawal, and one that was read in part does not replace a whole one.
// One that names no package is kept only where it could take back another.
func (t *Tx) PutAdvisoryRecords(source string, records []FiledAdvisory) {
	// In one order, so that replicas cannot deadlock.
	slices.SortStableFunc(records, func(a, b FiledAdvisory) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.File, b.File)) })
	for i := range records {
		r := &records[i]
		t.batch.Queue(`
			INSERT INTO advisory_records AS old (id, source, file, modified, withdrawn, partial, packages, record)
			SELECT $1, $2, $3, $4, $5::boolean, $6, $7::text[], $8
			WHERE cardinality($7::text[]) > 0 OR $5::boolean OR EXISTS (SELECT FROM advisory_records WHERE id = $1)
			ON CONFLICT (id, source, file) DO UPDATE
			SET modified = $4, withdrawn = $5, partial = $6, packages = $7, record = $8, stored_at = clock_timestamp()
			WHERE old.record <> $8 AND (old.withdrawn OR old.modified <= $4 AND (old.partial OR NOT $6))`,
			r.ID, source, r.File, r.Modified, r.Withdrawn, r.Partial, slices.AppendSeq([]string{}, maps.Keys(r.Packages)), jsonOf(&r.Record))
	}
}

func scanAdvisoryRecord(row pgx.Row) (r advisory.Record, err error) {
	err = row.Scan(jsonOf(&r))
	return r, err
}

// AdvisoryRecords returns, in the order of their ids, the records that count for the advisories
// which name or once named some packages. Of each id that is the latest whole one in any source.
func (q Queries) AdvisoryRecords(ctx context.Context, names []string) ([]advisory.Record, error) {
	return collect(ctx, q, scanAdvisoryRecord, `
		SELECT DISTINCT ON (id) record FROM advisory_records
		WHERE id IN (SELECT id FROM advisory_records WHERE packages && $1)
		ORDER BY id, partial, modified DESC, stored_at DESC`, planEachTime, names)
}

// SourceAdvisoryRecords returns what one source has said of some packages.
func (q Queries) SourceAdvisoryRecords(ctx context.Context, source string, names []string) ([]advisory.Record, error) {
	return collect(ctx, q, scanAdvisoryRecord, "SELECT record FROM advisory_records WHERE packages && $1 AND source = $2 ORDER BY id", planEachTime, names, source)
}

// AdvisedPackages returns, sorted, those of some packages that have or had an advisory.
func (q Queries) AdvisedPackages(ctx context.Context, names []string) ([]string, error) {
	return collect(ctx, q, scanString, `
		SELECT name FROM advisory_records, unnest(packages) name WHERE packages && $1 AND name = ANY($1)
		UNION SELECT package FROM package_advisories WHERE package = ANY($1) ORDER BY 1`, planEachTime, names)
}

// PackageAdvisories are the advisories in force about a package that the registry knows of.
type PackageAdvisories struct {
	Package    string
	Advisories advisory.List
	// Sequence grows when they change.
	Sequence int64
}

const selectPackageAdvisories = "SELECT package, advisories, sequence FROM package_advisories "

func scanPackageAdvisories(row pgx.Row) (p PackageAdvisories, err error) {
	err = row.Scan(&p.Package, jsonOf(&p.Advisories), &p.Sequence)
	return p, err
}

// PackagesWithAdvisories returns the packages that [Tx.PutPackageAdvisories] was last given any for.
func (q Queries) PackagesWithAdvisories(ctx context.Context) ([]string, error) {
	return collect(ctx, q, scanString, "SELECT package FROM package_advisories WHERE advisories <> '[]'")
}

// advisoriesLock is an arbitrary key for [Tx.LockAdvisories].
const advisoriesLock = 0x6164766973

// LockAdvisories lets one transaction at a time act on the records, so that none acts on older ones than the last did.
func (t *Tx) LockAdvisories(ctx context.Context) error {
	_, err := t.db.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", advisoriesLock)
	return err
}

// PutPackageAdvisories gives replicas a package's advisories. It changes nothing if they have them.
func (t *Tx) PutPackageAdvisories(name string, list advisory.List) {
	t.batch.Queue(`
		INSERT INTO package_advisories AS old (package, advisories, sequence) VALUES ($1, $2, next_sequence(0))
		ON CONFLICT (package) DO UPDATE SET advisories = $2, sequence = next_sequence(old.sequence) WHERE old.advisories <> $2`, name, jsonOf(&list))
	t.announce = true
}

// NoteAdvisoryAlert records an advisory's id and aliases for a release, and reports whether
// the organisation had been told of none of them.
func (t *Tx) NoteAdvisoryAlert(ctx context.Context, org, release string, names []string) (bool, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	added, err := t.db.Exec(ctx, "INSERT INTO advisory_alerts SELECT $1, $2, unnest($3::text[]) ON CONFLICT DO NOTHING", org, release, names)
	return added.RowsAffected() == int64(len(names)), err
}

// AdvisorySourceState returns the JSON that was last stored for a source, or ErrNotFound.
func (q Queries) AdvisorySourceState(ctx context.Context, name string) (state jsontext.Value, err error) {
	err = q.db.QueryRow(ctx, "SELECT state FROM advisory_sources WHERE name = $1", name).Scan((*[]byte)(&state))
	return state, notFound(err)
}

// PutAdvisorySourceState stores what a restart must not forget of a source.
func (t *Tx) PutAdvisorySourceState(name string, state jsontext.Value) {
	t.batch.Queue("INSERT INTO advisory_sources VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET state = $2", name, []byte(state))
}
