package registry

import (
	"cmp"
	"crypto/sha256"
	"reflect"
	"slices"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

type secretHash = [sha256.Size]byte

// state is the part of the database that is kept in memory.
type state struct {
	open          Openness
	catalog       trust.Catalog
	organizations map[string]*Organization
	orgsByBaseKey map[secretHash]string
	tokens        map[string]*Token
	tokensByHash  map[secretHash]*Token
	// published holds the origins that a publisher has submitted.
	published map[string]bool
	keys      []store.SigningKey

	// revision counts, from the start of the process, the changes that hosts care about.
	revision      int64
	sequenceFloor int64
	// revoked and approved say, by organisation, when its lists last changed. What
	// concerns all of them is under [everyone].
	revoked, approved map[string]mark
	// history holds each revocation, and again each lifting, in the order of their commits.
	history []*trust.Revocation
}

// mark dates a change: by this replica's count, which misses none, and by the
// sequence number, on which all replicas agree.
type mark struct{ revision, sequence int64 }

func latest(marks ...mark) (m mark) {
	for _, other := range marks {
		m = mark{max(m.revision, other.revision), max(m.sequence, other.sequence)}
	}
	return m
}

func (s *state) revocationMark(org string) mark { return latest(s.revoked[everyone], s.revoked[org]) }

func (s *state) allowlistMark(org string) mark {
	return latest(s.revocationMark(org), s.approved[everyone], s.approved[org])
}

func (s *state) touch(marks map[string]mark, org string, sequence int64) {
	s.revision++
	marks[org] = latest(marks[org], mark{s.revision, sequence})
}

func newState(open Openness, revision int64) *state {
	return &state{
		open: open, revision: revision,
		organizations: map[string]*Organization{}, orgsByBaseKey: map[secretHash]string{},
		tokens: map[string]*Token{}, tokensByHash: map[secretHash]*Token{}, published: map[string]bool{},
		revoked: map[string]mark{}, approved: map[string]mark{},
	}
}

func (s *state) apply(changes store.Changes) {
	if changes.SequenceFloor != s.sequenceFloor {
		s.sequenceFloor = changes.SequenceFloor
		s.touch(s.revoked, everyone, s.sequenceFloor)
	}
	s.keys = changes.Keys
	for _, org := range changes.Organizations {
		s.putOrganization(&org)
	}
	for _, token := range changes.Tokens {
		s.putToken(&token)
	}
	for _, server := range changes.Servers {
		s.putServer(server)
	}
	slices.SortFunc(changes.Revocations, func(a, b *trust.Revocation) int { return cmp.Compare(a.Recorded, b.Recorded) })
	for _, revocation := range changes.Revocations {
		s.putRevocation(revocation)
	}
}

func (s *state) putOrganization(org *Organization) {
	if old := s.organizations[org.Name]; old != nil {
		delete(s.orgsByBaseKey, old.BaseKeyHash)
	}
	if s.organizations[org.Name] = org; org.HasBasePath {
		s.orgsByBaseKey[org.BaseKeyHash] = org.Name
	}
	s.catalog.SetPolicy(org.Name, compilePolicy(*org))
	s.touch(s.approved, org.Name, org.Sequence)
}

func (s *state) putToken(token *Token) {
	if old := s.tokens[token.ID]; old != nil {
		delete(s.tokensByHash, old.Hash)
		if old.Hash != token.Hash || !token.RevokedAt.IsZero() {
			s.revision++ // so that its streams end
		}
	}
	s.tokens[token.ID], s.tokensByHash[token.Hash] = token, token
	if token.OriginID != "" {
		s.published[token.OriginID] = true
	}
}

func (s *state) putServer(server *trust.Server) {
	old := s.catalog.Server(server.ID)
	s.catalog.PutServer(server)
	if old != nil && old.Sequence == server.Sequence {
		return // it was only seen again, which lists pick up when they are next signed
	}
	// Replicas load in different batches, so not all pass here: no sequence may depend on it.
	if old != nil {
		s.touchRevoking(old)
	}
	s.touchRevoking(server)
	for _, consent := range server.Consents {
		s.touch(s.approved, consent.Org, server.Sequence)
	}
	for _, rejection := range server.Rejections {
		s.touch(s.approved, rejection.Org, server.Sequence)
	}
}

// touchRevoking marks the allowlists that hold a server because it is revoked.
func (s *state) touchRevoking(server *trust.Server) {
	for _, revocation := range s.catalog.Revoking(server) {
		s.touch(s.approved, revocation.Org, 0)
	}
}

func (s *state) putRevocation(revocation *trust.Revocation) {
	old := s.catalog.Revocation(revocation.ID)
	if reflect.DeepEqual(revocation, old) {
		return
	}
	s.catalog.PutRevocation(revocation)
	s.touch(s.revoked, revocation.Org, revocation.Sequence)
	if old == nil || old.Recorded != revocation.Recorded {
		s.history = append(s.history, revocation)
	}
}
