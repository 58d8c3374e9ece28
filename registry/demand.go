package registry

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// maxSubjectBytes keeps a subject within what PostgreSQL can index.
const maxSubjectBytes = 1000

// subjectOf gives something unknown a key that no server's id can have.
func subjectOf(way trust.Way) string {
	switch {
	case len(way.String()) > maxSubjectBytes || checkNote("", way.String(), true) != nil:
		return ""
	case way.Endpoint != "":
		return "endpoint " + way.Endpoint
	case way.Package != "":
		return "package " + way.Package
	}
	return "command " + way.Command
}

// wayOf undoes subjectOf. It reports false for a server's id.
func wayOf(subject string) (trust.Way, bool) {
	kind, text, found := strings.Cut(subject, " ")
	return map[string]trust.Way{"endpoint": {Endpoint: text}, "package": {Package: text}, "command": {Command: text}}[kind], found
}

// unmetBy returns the reason for which a question can be refused while its server
// is allowed: it has a value, an address or a version that the approval lacks.
func unmetBy(d trust.Decision) string {
	codes := []string{trust.ReasonValueNotApproved, trust.ReasonNotApproved, trust.ReasonUnpinned}
	if i := slices.IndexFunc(codes, d.Has); i >= 0 {
		return codes[i]
	}
	return ""
}

// demand is what an organisation's hosts asked for in vain, by subject.
type demand struct {
	servers, unknown map[string]store.Demand
	// stalest is the earliest of the last questions about the unknown subjects.
	stalest time.Time
}

// demand loads an organisation's. What was unknown and is listed now counts for
// its server.
func (r *Registry) demand(ctx context.Context, org string) (demand, error) {
	if err := r.flushUsage(ctx); err != nil {
		return demand{}, err
	}
	now := r.now()
	stored, err := r.store.Demand(ctx, org, now)
	if err != nil {
		return demand{}, err
	}
	all := demand{map[string]store.Demand{}, map[string]store.Demand{}, now}
	err = r.view.read(now, func(s *state) error {
		for _, d := range stored {
			if way, unknown := wayOf(d.Subject); unknown {
				question, _ := way.Question() // one that cannot be read is unknown
				decision := s.catalog.Decide(org, question, now)
				if decision.Has(trust.ReasonUnknown) {
					if all.unknown[d.Subject] = d; d.LastAt.Before(all.stalest) {
						all.stalest = d.LastAt
					}
				}
				d.Subject = decision.ServerID
			}
			if server := s.catalog.Server(d.Subject); server != nil && !answered(d, server.Consent(org)) {
				all.add(d)
			}
		}
		return nil
	})
	return all, err
}

// answered reports whether an approval came after the last question.
func answered(d store.Demand, consent *trust.Consent) bool {
	return consent != nil && d.LastAt.Before(consent.ApprovedAt)
}

func (all demand) add(d store.Demand) {
	earlier := all.servers[d.Subject]
	if earlier.LastAt.After(d.LastAt) {
		d, earlier = earlier, d
	}
	d.Count += earlier.Count
	all.servers[d.Subject] = d
}

// claim returns the demand for a server, and drops the unknown subjects that its
// approval has answered. A subject leaves out too much to be decided itself, so
// the server's ways are put in the same words. If hosts go on asking, it is back.
func (all demand) claim(org string, server *trust.Server) store.Demand {
	if consent := server.Consent(org); consent != nil && all.stalest.Before(consent.ApprovedAt) {
		for _, way := range server.Ways() {
			question, _ := way.Question() // a template asks about nothing
			if subject := subjectOf(question.Wanted()); answered(all.unknown[subject], consent) {
				delete(all.unknown, subject)
			}
		}
	}
	d := all.servers[server.ID]
	d.Subject = server.ID
	return d
}

// DismissalRequest turns down something unknown that hosts asked for.
type DismissalRequest struct {
	trust.Way
	Note string `json:"note"`
}

// Dismiss takes something wanted out of the queue. Hosts are denied it as before.
func (r *Registry) Dismiss(ctx context.Context, actor Actor, org string, request DismissalRequest) error {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return err
	}
	if err := checkNote("note", request.Note, true); err != nil {
		return err
	}
	if err := r.flushUsage(ctx); err != nil { // the question may be only seconds old
		return err
	}
	subject := subjectOf(request.Way)
	way, _ := wayOf(subject)
	return r.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.DismissDemand(ctx, org, subject); err != nil {
			return missing(err, "item in the queue")
		}
		return record(r, tx, actor, act{org, "demand.dismissed", way.String(), request.Note}, way)
	})
}
