package store

import (
	"context"
	"time"
)

// Answer is what came of a request that may act only once.
type Answer struct {
	// Age is by the database's clock.
	Age time.Duration
	// Sealed is nil while the request acts.
	Sealed []byte
}

// ClaimAnswer reports whether this is the first request with an id. Of all that try at once, one is.
func (q Queries) ClaimAnswer(ctx context.Context, id []byte) (bool, error) {
	tag, err := q.db.Exec(ctx, "INSERT INTO answers (id) VALUES ($1) ON CONFLICT DO NOTHING", id)
	return tag.RowsAffected() > 0, err
}

// Answer returns what is kept of the first request with an id.
func (q Queries) Answer(ctx context.Context, id []byte) (answer Answer, err error) {
	err = q.db.QueryRow(ctx, "SELECT now() - sent_at, sealed FROM answers WHERE id = $1", id).Scan(&answer.Age, &answer.Sealed)
	return answer, notFound(err)
}

// PutAnswer completes a claim.
func (q Queries) PutAnswer(ctx context.Context, id, sealed []byte) error {
	_, err := q.db.Exec(ctx, "UPDATE answers SET sealed = $2 WHERE id = $1", id, sealed)
	return err
}

// DeleteAnswer gives up a claim.
func (q Queries) DeleteAnswer(ctx context.Context, id []byte) error {
	_, err := q.db.Exec(ctx, "DELETE FROM answers WHERE id = $1", id)
	return err
}
