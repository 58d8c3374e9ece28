package store

import (
	"context"
	"errors"
	"time"
)

const (
	// sessionMemory keeps an expired session in the list of ended tokens for a while.
	sessionMemory = 7 * 24 * time.Hour
	// deliveryMemory is far beyond the last attempt at a delivery, so one that is
	// still pending by then has lost its job.
	deliveryMemory = 30 * 24 * time.Hour
	// answerMemory outlasts the session whose form was answered.
	answerMemory = 24 * time.Hour
	// pruneBatch keeps each transaction short.
	pruneBatch = 5000
)

// Prune deletes the rows that have outlived their use. It goes by the database's
// clock, and any number of replicas may call it at once.
func (s *Store) Prune(ctx context.Context) error {
	return errors.Join(
		s.prune(ctx, "tokens", "starts_with(id, 'ses_') AND expires_at", sessionMemory),
		s.prune(ctx, "sign_in_codes", "expires_at", 0),
		s.prune(ctx, "server_sign_ins", "expires_at", 0),
		s.prune(ctx, "answers", "sent_at", answerMemory),
		s.prune(ctx, "deliveries", "created_at", deliveryMemory),
		s.prune(ctx, "demand", "last_at", askedMemory),
	)
}

// prune deletes the rows whose time, with which the condition ends, is further back than age.
func (s *Store) prune(ctx context.Context, table, condition string, age time.Duration) error {
	for {
		tag, err := s.pool.Exec(ctx, "DELETE FROM "+table+" WHERE ctid = ANY (ARRAY(SELECT ctid FROM "+table+
			" WHERE "+condition+" < now() - $1::interval LIMIT $2 FOR UPDATE SKIP LOCKED))", age, pruneBatch)
		if err != nil || tag.RowsAffected() < pruneBatch {
			return err
		}
	}
}
