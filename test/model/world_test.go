package model_test

import (
	"maps"
	"slices"
	"strings"
)

// This file, rules_test.go and carry_test.go are the model. They follow docs/trust-model.md, and import
// nothing of the product.

// The verdicts, from the mildest.
type verdict int

const (
	allow verdict = iota
	review
	deny
)

func (v verdict) String() string { return [...]string{"allow", "review", "deny"}[v] }

// everyone stands in place of an organisation for what is public, or holds for all.
const everyone = ""

var orgs = []string{"acme", "globex"}

// Sites share one package, and organisations one command, so that listings compete.
const (
	sharedPackage = "pkg:npm/shared-package@1.0.0"
	sharedCommand = "npx -y shared-command@1.0.0"
	ourRepository = "acme/issues"
)

func isAddress(locator string) bool { return strings.HasPrefix(locator, "http") }

func isOn(site, locator string) bool { return site != "" && strings.HasPrefix(locator, site+"/") }

// edition is what a server offers at one time. A site serves it as a card, perhaps
// signed, and an unsigned second one.
type edition struct {
	name string
	// own is on the server's site, and foreign on another. launch is a package or a command.
	own, foreign, launch string
	major                int
	// writes is a scope, deletes a tool in the card, and extra a tool in the second card.
	writes, deletes, extra bool
	// paired means that the second card was read.
	paired bool
	// repository is empty for an unsigned card.
	repository     string
	tagged, broken bool
	signedAt       int
}

func (e edition) locators() []string {
	return slices.DeleteFunc([]string{e.own, e.foreign, e.launch}, func(l string) bool { return l == "" })
}

// signer is empty unless the signature is valid.
func (e edition) signer() string {
	if e.broken {
		return ""
	}
	return e.repository
}

func (e edition) isTrusted() bool { return strings.HasPrefix(e.signer(), "acme/") }

// surface is equal for editions with the same digest, which also says whether a fact
// stands both in a signed and in an unsigned card.
func (e edition) surface() edition {
	e.paired = e.paired && e.signer() != ""
	if !e.paired && e.foreign != "" { // a digest does not say which site served the card
		e.own, e.foreign = min(e.own, e.foreign), max(e.own, e.foreign)
	}
	e.repository, e.tagged, e.broken, e.signedAt = e.signer(), false, false, 0
	return e
}

func (e edition) tools() []string {
	return slices.DeleteFunc([]string{"delete", "extra", "search"}, func(tool string) bool {
		return e.own == "" || tool == "delete" && !e.deletes || tool == "extra" && !e.extra
	})
}

func (e edition) continues(earlier edition) bool {
	return e.signer() == earlier.signer() && (e.signer() == "" || e.signedAt >= earlier.signedAt)
}

// approval is the baseline of one organisation.
type approval struct {
	edition
	// version is its place in the server's history.
	version int
	// covers are the locators that it allows, and reported the tools that hosts added.
	covers, reported []string
}

func (a *approval) tools() []string { return slices.Concat(a.edition.tools(), a.reported) }

func (a *approval) holds(e edition) bool {
	return e.continues(a.edition) && e.major == a.major && (!e.writes || a.writes) &&
		isSubset(e.tools(), a.tools()) && isSubset(e.locators(), a.locators())
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}

// rulings is what one organisation last said of a server. Each ruling replaces it.
type rulings struct {
	approval *approval
	// refused means that the last was a rejection or a withdrawal.
	refused bool
}

type outcome int

const (
	approved outcome = iota
	rejected
	withdrawn
)

// act is one ruling. Only an approval has more than its outcome.
type act struct {
	org     string
	outcome outcome
	*approval
}

type server struct {
	id, owner string
	// originID, origin and site are empty for a server that an admin added by its command.
	originID, origin, site string
	// history has an edition for each version. The last is the current one.
	history []edition
	rulings map[string]rulings
	// acts are all the rulings, in their order.
	acts []act
}

func (s *server) current() edition { return s.history[len(s.history)-1] }

func (s *server) isVisibleTo(org string) bool { return s.owner == everyone || s.owner == org }

func (s *server) everListed(locator string) bool {
	return slices.ContainsFunc(s.history, func(e edition) bool { return slices.Contains(e.locators(), locator) })
}

func (s *server) record(e edition) {
	if len(s.history) > 0 && s.current().surface() == e.surface() {
		s.history = s.history[:len(s.history)-1]
	}
	s.history = append(s.history, e)
}

func (s *server) approve(org string, covers, reported []string) {
	if earlier := s.rulings[org].approval; earlier != nil {
		reported = slices.Concat(earlier.reported, reported)
	}
	s.rulings[org] = rulings{approval: &approval{s.current(), len(s.history) - 1, covers, reported}}
	s.acts = append(s.acts, act{org, approved, s.rulings[org].approval})
}

// refuse rejects the current version, which leaves the approval in force, or withdraws that.
func (s *server) refuse(org string, how outcome) {
	left := s.rulings[org].approval
	if how == withdrawn {
		left = nil
	}
	s.rulings[org], s.acts = rulings{approval: left, refused: true}, append(s.acts, act{org: org, outcome: how})
}

type policy struct{ monitor, automatic, needsSigner, noDeleting bool }

// revocation is equal for the same thing revoked by the same maker.
type revocation struct {
	// org is the only organisation that it holds for. publisher is the id of its maker's origin.
	org, publisher string
	// Exactly one of these is its target.
	locator, serverID, site, signer string
	surface                         edition
}

func (r revocation) holdsFor(org string) bool { return r.org == everyone || r.org == org }

// world is all that the registry should know.
type world struct {
	servers     []*server
	policies    map[string]policy
	revocations []revocation
	carried     map[revocation]reach
	// borrowed has, by organisation, the addresses on other sites that each denied when it was made.
	borrowed map[revocation]map[string][]string
}

func (w *world) clone() *world {
	clone := &world{policies: maps.Clone(w.policies), revocations: slices.Clone(w.revocations), carried: maps.Clone(w.carried), borrowed: maps.Clone(w.borrowed)}
	for _, s := range w.servers {
		copied := *s
		copied.history, copied.rulings, copied.acts = slices.Clone(s.history), maps.Clone(s.rulings), slices.Clone(s.acts)
		clone.servers = append(clone.servers, &copied)
	}
	return clone
}

func (w *world) server(id string) *server {
	if i := slices.IndexFunc(w.servers, func(s *server) bool { return s.id == id }); i >= 0 {
		return w.servers[i]
	}
	return nil
}
