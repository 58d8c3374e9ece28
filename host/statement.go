package host

import (
	"slices"
	"time"

	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

// takeStatement puts a statement in place of both lists, unless it is refused.
func (l *lists) takeStatement(jws string, now time.Time) error {
	statement, err := l.openStatement(jws, now)
	if err != nil {
		return err
	}
	// A replica that is behind on rulings can still be the first to tell of a revocation.
	if l.isAheadOf(statement) && statement.RevocationSequence <= l.revocations.Sequence {
		return signed.ErrOlder
	}
	l.mergeStatement(jws, statement)
	return nil
}

func (l *lists) openStatement(jws string, now time.Time) (*signed.Statement, error) {
	var statement signed.Statement
	if err := l.open(jws, &statement, 0, now); err != nil {
		return nil, err
	}
	if !statement.Subject.Includes(l.subject) {
		return nil, signed.ErrForeign
	}
	return &statement, nil
}

func (l *lists) isAheadOf(s *signed.Statement) bool {
	return s.Sequence < l.allowlist.Sequence || s.RevocationSequence < l.revocations.Sequence ||
		l.statement != nil && s.ApprovalSequence < l.statement.ApprovalSequence
}

// mergeStatement is [lists.mergeRevocations] for a statement. Of whole lists that it
// replaces, it keeps only the revocations that concern it.
func (l *lists) mergeStatement(jws string, s *signed.Statement) {
	before := l.inForce()
	if !l.isAheadOf(s) && (l.statement == nil || supersedes(s.Claims, l.allowlist.Claims)) {
		if l.statement == nil {
			before, l.Kept = s.Concerning(l.Org, before), nil
		}
		l.Statement, l.statement, l.Allowlist, l.Revocations = jws, s, "", ""
		l.allowlist, l.revocations = s.Lists()
		l.retireKeys()
	}
	l.keep(slices.Concat(s.Revocations, before))
}

// adopt keeps the revocations that were held for other subjects, if they concern this one.
func (l *lists) adopt(revocations []*trust.Revocation) {
	if l.statement != nil {
		revocations = l.statement.Concerning(l.Org, revocations)
	}
	l.keep(revocations)
}

// covers reports whether the lists say all that bears on a question.
func (l *lists) covers(q trust.Question) bool {
	return l.statement == nil || l.statement.Subject.Includes(q.Keys())
}
