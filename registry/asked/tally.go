package asked

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Tally is what one organisation's hosts asked for in vain.
type Tally struct {
	org string
	// servers is by id, and unknown by subject.
	servers, unknown map[string]store.Asked
	// oldest is the earliest of the last questions about the unknown subjects.
	oldest time.Time
}

// All returns an organisation's whole tally.
func (c *Counter) All(ctx context.Context, org string) (*Tally, error) {
	if err := c.Flush(ctx); err != nil {
		return nil, err
	}
	counts, err := c.store.Asked(ctx, org, c.view.Now())
	if err != nil {
		return nil, err
	}
	return c.tally(org, counts)
}

// About returns the part of the tally that bears on one server. It writes nothing, and reads
// only the subjects that could stand for the server.
func (c *Counter) About(ctx context.Context, org string, server *trust.Server) (*Tally, error) {
	subjects, parts := subjectsFor(server)
	c.flushing.RLock()
	defer c.flushing.RUnlock()
	counts, err := c.store.AskedAbout(ctx, org, c.view.Now(), subjects, parts)
	if err != nil {
		return nil, err
	}
	return c.tally(org, append(counts, c.unstoredAbout(org, subjects, parts)...))
}

func (c *Counter) unstoredAbout(org string, subjects, parts []string) (counts []store.Asked) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k, count := range c.unstored {
		inSubject := func(part string) bool { return strings.Contains(k.subject, part) }
		if k.org == org && (slices.Contains(subjects, k.subject) || slices.ContainsFunc(parts, inSubject)) {
			counts = append(counts, count)
		}
	}
	return counts
}

// tally gives what was unknown, and is listed now, to its server.
func (c *Counter) tally(org string, counts []store.Asked) (*Tally, error) {
	now := c.view.Now()
	t := &Tally{org: org, servers: map[string]store.Asked{}, unknown: map[string]store.Asked{}, oldest: now}
	return t, c.view.Read(now, func(s *view.State) error {
		for _, count := range counts {
			if locator, wasUnknown := LocatorOf(count.Subject); wasUnknown {
				if locator.Concealed() != locator {
					continue // a replica of an earlier release stored it, with a key
				}
				question, _ := locator.Askable().Question() // one that cannot be read stays unknown
				decision := s.Catalog.WithoutHold().Decide(org, question, now)
				if decision.Has(trust.ReasonUnknown) {
					t.addUnknown(count)
				}
				count.Subject, count.Unmet = decision.ServerID, cmp.Or(count.Unmet, unmetByShape(question, decision))
			}
			if server := s.Catalog.Server(count.Subject); server != nil && !answered(count, server.Baseline(org)) {
				t.addServer(count)
			}
		}
		return nil
	})
}

// unmetByShape keeps a refused launch in the queue even where its shape is allowed.
func unmetByShape(q trust.Question, d trust.Decision) string {
	if q.Shape() == "" {
		return ""
	}
	return cmp.Or(UnmetBy(d), trust.ReasonNotApproved)
}

// answered reports whether an approval came after the last question.
func answered(count store.Asked, baseline *trust.Baseline) bool {
	return baseline != nil && count.LastAt.Before(baseline.At)
}

func (t *Tally) addUnknown(count store.Asked) {
	count.Count += t.unknown[count.Subject].Count
	t.unknown[count.Subject] = count
	if count.LastAt.Before(t.oldest) {
		t.oldest = count.LastAt
	}
}

func (t *Tally) addServer(count store.Asked) {
	earlier := t.servers[count.Subject]
	if earlier.LastAt.After(count.LastAt) {
		count, earlier = earlier, count
	}
	count.Count += earlier.Count
	t.servers[count.Subject] = count
}

// Claim returns the count for a server, and drops from [Tally.Unknown] what the
// server's approval has answered. A subject omits possible secrets, so it may stay
// unknown although the host's own question is now allowed. It is therefore matched
// with the subjects that the server's locators would get.
func (t *Tally) Claim(server *trust.Server) store.Asked {
	if baseline := server.Baseline(t.org); baseline != nil && t.oldest.Before(baseline.At) {
		for _, subject := range lookalikes(server) {
			if answered(t.unknown[subject], baseline) {
				delete(t.unknown, subject)
			}
		}
	}
	count := t.servers[server.ID]
	count.Subject = server.ID
	return count
}

// lookalikes returns the subjects that may stand for a server's locators with something
// left out. One that is a command of the server, word for word, is decided as it is.
func lookalikes(server *trust.Server) []string {
	subjects, _ := subjectsFor(server)
	return slices.DeleteFunc(subjects, func(subject string) bool {
		_, shape := Wanted(subject)
		return slices.Contains(server.Commands, shape)
	})
}

// Shapes returns the unknown launches of a server's packages, the most wanted first. It
// leaves out those that look like the server's own, which its approval answers.
func (t *Tally) Shapes(server *trust.Server) (shapes []string) {
	own := lookalikes(server)
	packages := packagesOf(server)
	for _, count := range slices.SortedFunc(t.Unknown(), func(a, b store.Asked) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Subject, b.Subject))
	}) {
		wanted, shape := Wanted(count.Subject)
		pkg, _ := launch.ParsePackage(wanted.Package) // what is no package matches none
		if shape != "" && !slices.Contains(own, count.Subject) && slices.ContainsFunc(packages, func(p launch.Package) bool { return p.Name() == pkg.Name() }) {
			shapes = append(shapes, shape)
		}
	}
	return shapes
}

// Unknown yields the counts for what no server has claimed, in no order.
func (t *Tally) Unknown() iter.Seq[store.Asked] { return maps.Values(t.unknown) }
