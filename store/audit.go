package store

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"
)

// AuditEntry records one act: who did what to which thing, when and why.
type AuditEntry struct {
	ID string
	At time.Time
	// Org is empty for an act on the instance.
	Org     string
	Actor   string
	TokenID string
	Action  string
	// Subject is the id or name of what was acted on.
	Subject string
	Note    string
	Detail  []byte
}

// Audit appends to the audit trail, in the transaction of the act itself.
func (t *Tx) Audit(e AuditEntry) {
	t.journaled = true
	t.batch.Queue("INSERT INTO audit (id, at, org, actor, token_id, action, subject, note, detail) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
		e.ID, e.At, orNull(e.Org), e.Actor, e.TokenID, e.Action, e.Subject, e.Note, e.Detail)
}

// AuditFilter selects entries. Its zero value selects all.
type AuditFilter struct {
	// Org also selects the revocations that hold for every organisation.
	Org string
	// Action is a whole action, or the part before its dot.
	Action string
	// Actor is a whole name, and Who a part of one. Their letter case does not count.
	Actor, Who string
	// Subject is exact. About is a part of the subject, or of the first name or address in the
	// detail. Each also selects the subjects in the list beside it.
	Subject, About      string
	OrSubjects, OrAbout []string
	Since, Until        time.Time
}

// auditOfOrg selects the entries that the organisation in $1 may read.
const auditOfOrg = "($1 = '' OR org = $1 OR org IS NULL AND action LIKE 'revocation.%')"

// AuditEntries returns the entries before the one with an id, newest first. The id
// of another organisation's entry selects nothing, as an unknown one does. A revocation's
// detail is never searched, since it may hold what the reader is not shown.
func (q Queries) AuditEntries(ctx context.Context, f AuditFilter, before string, limit int) ([]AuditEntry, error) {
	return collect(ctx, q, func(row pgx.Row) (e AuditEntry, err error) {
		err = row.Scan(&e.ID, &e.At, &e.Org, &e.Actor, &e.TokenID, &e.Action, &e.Subject, &e.Note, &e.Detail)
		return e, err
	}, `
		SELECT id, at, coalesce(org, ''), actor, token_id, action, subject, note, detail FROM audit
		WHERE `+auditOfOrg+`
			AND ($2 = '' OR $2 IN (action, split_part(action, '.', 1)))
			AND ($3 = '' OR actor ~ ('^' || $3 || '$')) AND ($9 = '' OR actor ~ $9)
			AND ($4 = '' OR subject = $4 OR subject = ANY ($10))
			AND ($11 = '' OR subject = ANY ($12) OR subject ~ $11 OR NOT starts_with(action, 'revocation.') AND
				substring(convert_from(detail, 'UTF8') FROM '"(?:name|url|site)":"([^"]*)"') ~ $11)
			AND ($5::timestamptz IS NULL OR at >= $5) AND ($6::timestamptz IS NULL OR at < $6)
			AND ($7 = '' OR position < (SELECT position FROM audit WHERE id = $7 AND `+auditOfOrg+`))
		ORDER BY position DESC LIMIT $8`,
		planEachTime, f.Org, f.Action, inAnyCase(f.Actor), f.Subject, orNull(f.Since), orNull(f.Until), before, limit, inAnyCase(f.Who), f.OrSubjects, inAnyCase(f.About), f.OrAbout)
}

// inAnyCase returns a regular expression for a text in any letter case. The database's own
// lower() and ILIKE know only ASCII under the C locale.
func inAnyCase(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		fmt.Fprintf(&pattern, `[\U%08x`, r)
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			fmt.Fprintf(&pattern, `\U%08x`, other)
		}
		pattern.WriteByte(']')
	}
	return pattern.String()
}

// planEachTime, as a query's first argument, has it planned for its arguments.
// A plan kept for all of them could use no index for an optional filter.
const planEachTime = pgx.QueryExecModeCacheDescribe
