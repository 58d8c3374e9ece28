// Package once lets a request that is sent several times, to any replicas, act only once.
package once

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha512"
	"errors"
	"log/slog"
	"time"

	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/store"
)

const (
	// Patience bounds an act. It is above the time that a crawl may take.
	Patience = 5 * time.Minute
	// pollInterval is how often a repeat looks for the first request's answer.
	pollInterval = 50 * time.Millisecond
)

var errAnswerLost = failure.New(failure.Conflict, "this was sent before, and its answer was lost: see whether it was done before you repeat it")

// Answers keeps what came of requests, for a day.
type Answers struct {
	// queries are the urgent ones, since the act may be a revocation.
	queries store.Queries
	log     *slog.Logger
}

// New returns the answers in a database.
func New(db *store.Store, log *slog.Logger) *Answers { return &Answers{db.Urgent(), log} }

// Do calls act, unless the same request has come before. Then it waits for that one's answer, and
// returns it. If act returns nil it has changed nothing, and the request may act when it comes again.
//
// An answer may hold a secret, so it is encrypted with a key that only the request gives. The
// request must therefore have a part that nobody can guess.
func (a *Answers) Do(ctx context.Context, request string, act func() []byte) (earlier []byte, err error) {
	sum := sha512.Sum512([]byte(request))
	id, key := sum[:32], sum[32:]
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	for {
		first, err := a.queries.ClaimAnswer(ctx, id)
		if err != nil {
			return nil, err
		} else if first {
			a.keep(ctx, id, aead, act())
			return nil, nil
		}
		switch kept, err := a.queries.Answer(ctx, id); {
		case errors.Is(err, store.ErrNotFound): // the first changed nothing
		case err != nil:
			return nil, err
		case kept.Sealed != nil:
			return aead.Open(nil, nil, kept.Sealed, nil)
		case kept.Age > Patience:
			return nil, errAnswerLost
		default:
			wait.Sleep(ctx, pollInterval)
		}
	}
}

// keep only logs a failure, because the act is done and its sender must hear that.
func (a *Answers) keep(ctx context.Context, id []byte, aead cipher.AEAD, answer []byte) {
	var err error
	if answer == nil {
		err = a.queries.DeleteAnswer(ctx, id)
	} else {
		err = a.queries.PutAnswer(ctx, id, aead.Seal(nil, nil, answer, nil))
	}
	if err != nil {
		a.log.Warn("cannot keep the answer to a form", "error", err)
	}
}
