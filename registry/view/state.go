package view

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Everyone stands in place of an organisation for what concerns the instance.
const Everyone = ""

// State is the part of the database that is kept in memory. Only the view changes it.
type State struct {
	Catalog trust.Catalog
	// Subjects finds the part of the catalog that a statement needs.
	Subjects      trust.SubjectIndex
	Organizations map[string]*store.Organization
	OrgsByBaseKey map[ids.SecretHash]string
	Tokens        map[string]*store.Token
	TokensByHash  map[ids.SecretHash]*store.Token
	// Published holds the origins that a publisher has submitted.
	Published map[string]bool
	Keys      []store.SigningKey

	// Edits moves on whenever a server changes or is ruled on.
	Edits int64

	// revision counts, from the start of the process, the changes that hosts care about.
	revision      int64
	SequenceFloor int64
	// revoked and approved say, by organisation, when its lists last changed. What
	// concerns all of them is under [Everyone].
	revoked, approved map[string]Mark
	// History holds each revocation, and again each lifting, in the order of their commits.
	History []*trust.Revocation
	// stirred are the changes that watches have yet to be told of.
	stirred []stirring
}

// Mark dates a change: by this replica's count, which misses none, and by the
// sequence number, on which all replicas agree.
type Mark struct{ Revision, Sequence int64 }

func latest(marks ...Mark) (m Mark) {
	for _, other := range marks {
		m = Mark{max(m.Revision, other.Revision), max(m.Sequence, other.Sequence)}
	}
	return m
}

// RevocationMark dates the last change to an organisation's revocation list.
func (s *State) RevocationMark(org string) Mark { return latest(s.revoked[Everyone], s.revoked[org]) }

// AllowlistMark dates the last change to an organisation's allowlist.
func (s *State) AllowlistMark(org string) Mark {
	return latest(s.RevocationMark(org), s.approved[Everyone], s.approved[org])
}

// ApprovalSequence dates the last change to an organisation's approvals and policy alone.
func (s *State) ApprovalSequence(org string) int64 {
	return max(s.SequenceFloor, s.approved[Everyone].Sequence, s.approved[org].Sequence)
}

func (s *State) touch(marks map[string]Mark, org string, sequence int64) {
	s.revision++
	marks[org] = latest(marks[org], Mark{s.revision, sequence})
}

func newState() *State {
	return &State{
		Organizations: map[string]*store.Organization{}, OrgsByBaseKey: map[ids.SecretHash]string{},
		Tokens: map[string]*store.Token{}, TokensByHash: map[ids.SecretHash]*store.Token{}, Published: map[string]bool{},
		revoked: map[string]Mark{}, approved: map[string]Mark{},
	}
}

// follow makes a new state's revisions later than all of the state that it replaces.
func (s *State) follow(old *State) {
	s.revision += old.revision
	s.Edits += old.Edits + 1
	s.stirred = nil
	s.stirAll(Everyone)
	for _, marks := range [...]map[string]Mark{s.revoked, s.approved} {
		for org, mark := range marks {
			marks[org] = Mark{mark.Revision + old.revision, mark.Sequence}
		}
	}
}

func (s *State) applyUrgent(changes store.UrgentChanges) {
	if changes.SequenceFloor != s.SequenceFloor || changes.Held != s.Catalog.Held() {
		s.stirAll(Everyone)
	}
	if changes.SequenceFloor != s.SequenceFloor {
		s.SequenceFloor = changes.SequenceFloor
		s.touch(s.revoked, Everyone, s.SequenceFloor)
	}
	s.Keys = changes.Keys
	s.Catalog.SetHeld(changes.Held)
	for _, token := range changes.Tokens {
		s.putToken(&token)
	}
	slices.SortFunc(changes.Revocations, func(a, b *trust.Revocation) int { return cmp.Compare(a.Recorded, b.Recorded) })
	for _, revocation := range changes.Revocations {
		s.putRevocation(revocation)
	}
}

func (s *State) applyCatalog(organizations []compiledOrganization, servers []serverUpdate) {
	for _, org := range organizations {
		s.putOrganization(org)
	}
	for _, server := range servers {
		s.putServer(server)
	}
}

func (s *State) putOrganization(org compiledOrganization) {
	if old := s.Organizations[org.Name]; old != nil {
		delete(s.OrgsByBaseKey, old.BaseKeyHash)
	}
	s.Organizations[org.Name] = org.Organization
	if org.HasBasePath {
		s.OrgsByBaseKey[org.BaseKeyHash] = org.Name
	}
	s.Catalog.SetPolicy(org.Name, org.policy)
	s.touch(s.approved, org.Name, org.Sequence)
	s.stirAll(org.Name)
}

func (s *State) putToken(token *store.Token) {
	if old := s.Tokens[token.ID]; old != nil {
		delete(s.TokensByHash, old.Hash)
		if old.Hash != token.Hash || !token.RevokedAt.IsZero() {
			s.revision++ // so that its streams end
			s.stirred = append(s.stirred, stirring{Topic: Topic{Token: token.ID}})
		}
	}
	s.Tokens[token.ID], s.TokensByHash[token.Hash] = token, token
	if token.OriginID != "" {
		s.Published[token.OriginID] = true
	}
}

// putServer marks no list for a server that was only seen again, which lists pick up
// when they are next signed.
func (s *State) putServer(update serverUpdate) {
	old := s.Catalog.Server(update.ID)
	s.Catalog.PutServer(update.Server)
	if !update.edited && len(update.ruled) == 0 {
		return
	}
	s.Edits++
	keys := s.Subjects.PutServer(old, update.Server)
	for _, org := range update.ruled {
		s.touch(s.approved, org, update.SequenceFor(org))
		s.stir(org, keys)
	}
	if !update.edited {
		return
	}
	s.stir(update.Owner, keys)
	// These marks carry no sequence number. Replicas load changes in different batches,
	// so another may never see this step, and all must agree on the numbers.
	if old != nil {
		s.touchRevoking(old)
		s.stir(old.Owner, keys)
	}
	s.touchRevoking(update.Server)
}

// touchRevoking marks the allowlists that hold a server because it is revoked, and those that
// hold a revoked listing in whose place it decides.
func (s *State) touchRevoking(server *trust.Server) {
	for _, revocation := range slices.Concat(s.Catalog.Revoking(server), s.Catalog.YieldingTo(server)) {
		s.touch(s.approved, revocation.Org, 0)
	}
}

func (s *State) putRevocation(revocation *trust.Revocation) {
	old := s.Catalog.Revocation(revocation.ID)
	if reflect.DeepEqual(revocation, old) {
		return
	}
	s.Catalog.PutRevocation(revocation)
	s.stir(revocation.Org, s.Subjects.PutRevocation(revocation))
	s.touch(s.revoked, revocation.Org, revocation.Sequence)
	if old == nil || old.Recorded != revocation.Recorded {
		s.History = append(s.History, revocation)
	}
}

// Revocations returns those that concern an organisation, as it may see them.
func (s *State) Revocations(org string) (shown []*trust.Revocation) {
	for _, r := range s.Catalog.Revocations(org) {
		if r := r.ShownTo(org); r != nil {
			shown = append(shown, r)
		}
	}
	return shown
}
