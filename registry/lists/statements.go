package lists

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

// Advisor looks up advisories.
type Advisor interface {
	// LookUp returns once this replica decides by the advisories of packages that a host may start.
	LookUp(ctx context.Context, org string, packages []launch.Package)
}

// Statements signs the lists as they are cut to one subject, and pushes them to its hosts.
type Statements struct {
	lists   *Lists
	streams *Streams
	advisor Advisor

	mu sync.Mutex
	// subjects are those that some request or stream is using.
	subjects map[subjectID]*subject
}

// NewStatements returns statements that are signed like the lists, and count among the streams.
func NewStatements(l *Lists, streams *Streams, advisor Advisor) *Statements {
	return &Statements{lists: l, streams: streams, advisor: advisor, subjects: map[subjectID]*subject{}}
}

type subjectID struct{ org, keys string }

// subject keeps the last statement, so that it is signed once for all of its hosts.
type subject struct {
	org  string
	keys trust.SubjectKeys
	// users is guarded by the lock of [Statements].
	users int

	mu   sync.Mutex
	last statement
}

// statement is one as it is served, with what tells whether it still may be.
type statement struct {
	signature
	sequence int64
	// watch ends when what it says may have changed.
	watch *view.Watch
}

// Get returns an organisation's statement about a subject.
func (ss *Statements) Get(ctx context.Context, actor access.Actor, org string, request v1.StatementRequest) (List, error) {
	if err := ss.prepare(ctx, actor, org, request); err != nil {
		return List{}, err
	}
	subject, release := ss.use(org, request.Subject)
	defer release()
	current, err := ss.current(subject, true)
	return current.List, err
}

// prepare checks a request, and brings the view up to all that the answer must hold.
func (ss *Statements) prepare(ctx context.Context, actor access.Actor, org string, request v1.StatementRequest) error {
	if err := ss.lists.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return err
	}
	packages := make([]launch.Package, len(request.Packages))
	for i, purl := range request.Packages {
		var err error
		if packages[i], err = launch.ParsePackage(purl); err != nil {
			return failure.BadInput(fmt.Errorf("packages: %w", err))
		}
	}
	ss.advisor.LookUp(ctx, org, packages)
	// The host may just have had a newer statement from another replica.
	if err := ss.lists.view.CatchUp(ctx); err != nil {
		return errors.Join(errInDoubt, err)
	}
	return nil
}

func (ss *Statements) use(org string, keys trust.SubjectKeys) (s *subject, release func()) {
	keys = keys.With()
	id := subjectID{org, fmt.Sprint(keys)}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s = ss.subjects[id]; s == nil {
		s = &subject{org: org, keys: keys}
		ss.subjects[id] = s
	}
	s.users++
	return s, func() {
		ss.mu.Lock()
		defer ss.mu.Unlock()
		if s.users--; s.users == 0 {
			delete(ss.subjects, id)
			s.last.watch.Stop()
		}
	}
}

// current returns a subject's statement, and signs one if need be. A host that asks anew
// may have seen the organisation's latest sequence elsewhere, so it gets no lower one.
func (ss *Statements) current(s *subject, asksAnew bool) (statement, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := ss.lists
	now := l.view.Now()
	claims := l.claims(s.org, now)
	var signer signed.Key
	var payload *signed.Statement
	var watch *view.Watch
	err := l.view.Read(now, func(state *view.State) (err error) {
		if signer, err = l.signingKey(state, now); err != nil {
			return err
		}
		claims.Sequence = state.AllowlistMark(s.org).Sequence
		if l.mayServe(s.last.signature, signer, now) && !s.last.watch.HasEnded() && (!asksAnew || s.last.sequence == claims.Sequence) {
			return nil
		}
		extract, revocations, read := state.Subjects.Cut(&state.Catalog, s.org, s.keys, time.Unix(claims.ExpiresAt, 0))
		payload = signed.NewStatement(extract, revocations)
		payload.RevocationSequence, payload.ApprovalSequence = state.RevocationMark(s.org).Sequence, state.ApprovalSequence(s.org)
		payload.Claims = claims
		watch = l.view.Watch(s.org, paging.Map(read, func(key trust.SubjectKey) view.Topic { return view.Topic{Key: key} })...)
		return nil
	})
	if payload == nil {
		return s.last, err
	}
	signature, err := sign(signer, payload, now)
	if err != nil {
		watch.Stop()
		return statement{}, err
	}
	// Streams send whatever follows a watch that has ended, so one that has not goes on. It
	// still fits, since only a change that ends it can alter what the statement reads.
	if s.last.watch != nil && !s.last.watch.HasEnded() {
		watch, s.last.watch = s.last.watch, watch
	}
	s.last.watch.Stop()
	s.last = statement{signature, claims.Sequence, watch}
	return s.last, nil
}
